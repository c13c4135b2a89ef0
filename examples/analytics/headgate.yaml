routes:
  - path: /v1
    handler: segment
    stream: messages
    auth: {write_key: "${WRITE_KEY}"}
    cors: [http://localhost:3000]
    callers: {"*": {rate: 200}}
    redact: {drop: context.ip, hmac: [traits.email, context.traits.email], key: "${REDACT_KEY}"}
