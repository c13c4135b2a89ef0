# yaml-language-server: $schema=../topology.schema.json
bolts:
  big: {use: filter, from: orders, with: {where: total > 100}}
  save: {use: write, from: big, with: {table: big_orders, key: [shop, id]}}
  tally: {use: count, from: orders, with: {table: sales, key: shop, names: product}}
