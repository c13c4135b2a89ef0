routes:
  - {path: /logins, handler: json, stream: logins, fields: [user, ok, country]}
  - {path: /payments, handler: json, stream: payments, fields: [id, user, amount]}
