bolts:
  save:
    use: write
    from: messages
    with: {table: messages, key: id, columns: {id: meta.id}}
  tracks: {use: filter, from: messages, with: {where: type == "track"}}
  tally: {use: count, from: tracks, with: {table: event_counts, key: event, names: type}}
