cluster_name: headgate
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
num_tokens: 1
commitlog_sync: batch # sync before each acknowledgement; the stock setting syncs every 10 s
auto_snapshot: false
listen_address: ${host}
rpc_address: ${host}
native_transport_port: ${port}
storage_port: ${storage_port}
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters: [{seeds: "${seed}:${storage_port}"}]
