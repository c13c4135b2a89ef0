# gateway run     serves this file and the topologies beside it, and reloads them when they change
# gateway check   finds mistakes
# gateway test    runs the files in tests/
#
# curl -i localhost:8080/orders.json -d '{"shop":"north","id":1,"product":"spade","total":250}'
# gateway query 'SELECT shop, id, total FROM big_orders'
routes:
  - {path: /orders.json, handler: json, stream: orders}
