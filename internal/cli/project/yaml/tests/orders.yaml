topology: orders
events:
  - {stream: orders, value: {shop: north, id: 1, product: spade, total: 250}}
  - {stream: orders, value: {shop: north, id: 2, product: spade, total: 40}}
expect:
  tables:
    big_orders: [{id: 1, total: 250}]
    sales: [{key: north, name: spade, value: 2}]
