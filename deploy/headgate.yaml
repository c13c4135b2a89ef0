# The image's configuration: the stock routes, for senders that have the token.
stock: {auth: {bearer: "${HEADGATE_TOKEN}"}}
