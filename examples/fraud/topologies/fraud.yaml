bolts:
  # Three failed logins and then a success, within five minutes.
  breakins:
    use: pattern
    from: logins
    with:
      key: user
      within: 5m
      steps:
        - {where: not ok, times: 3}
        - {where: ok, name: login}

  # Each large payment within half an hour of one.
  large: {use: filter, from: payments, with: {where: amount >= 500}}
  suspect: {use: join, from: [large, breakins], with: {key: user, within: 30m}}

  alerts:
    use: map
    from: suspect
    with:
      fields: {user: user, payment: left.id, amount: left.amount, country: right.login.country}
  save: {use: write, from: alerts, with: {table: alerts, key: [user, payment]}}
