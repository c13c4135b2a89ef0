# A Flux file. Run it with --env-filter, which fills in one ENV- variable on each line.
name: orders
config:
  topology.max.spout.pending: 1000
  topology.enable.message.timeouts: true # local mode turns them off
spouts:
  - id: headgate
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    parallelism: 2
    constructorArgs:
      # The token comes from the worker's HEADGATE_CONSUMER_TOKEN, or from a --token-file on its machine.
      - [gateway, storm-spout, "${ENV-CONSUMER_URL}"]
      - [id, stream, received, payload]
bolts:
  - id: record
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs:
      - - python3
        - ${ENV-EXAMPLE}/record.py
        - ${ENV-RESULTS}
streams:
  - {from: headgate, to: record, grouping: {type: SHUFFLE}}
