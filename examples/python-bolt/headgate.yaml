routes:
  - {path: /lines, handler: json, stream: lines, fields: [text]}
components: [framework.yml]
