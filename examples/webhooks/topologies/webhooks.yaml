bolts:
  save:
    use: write
    from: webhooks
    with: {table: deliveries, key: id, columns: {id: meta.id, received: meta.received}}
