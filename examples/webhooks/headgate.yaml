routes:
  - {path: /github, handler: webhook, stream: webhooks, auth: {github: "${GITHUB_SECRET}"}}
  - {path: /stripe, handler: webhook, stream: webhooks, auth: {stripe: "${STRIPE_SECRET}"}}
  - {path: /standard, handler: webhook, stream: webhooks, auth: {standard_webhooks: "${STANDARD_SECRET}"}}
