routes:
  - {path: /orders, handler: json, stream: orders}
consumers:
  storm: {from: orders, token: "${HEADGATE_CONSUMER_TOKEN}"}
