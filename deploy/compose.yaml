# A gateway and one Cassandra node. See docs/install.md.
name: headgate

services:
  gateway:
    build: ..
    environment:
      HEADGATE_TOKEN: ${HEADGATE_TOKEN:?choose the token that senders must have}
      HEADGATE_STORE: cassandra://cassandra:9042/headgate
    ports: ["127.0.0.1:8080:8080"] # it speaks plain HTTP; add tls before you open it wider
    networks: [default, store]
    volumes: ["gateway:/data"]
    depends_on: [cassandra] # it accepts events while the node is still starting
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  cassandra:
    image: cassandra:5.0
    # The stock setting confirms a write up to 10 s before it is on disk, and this node has no replica.
    # The image has no variable for it.
    entrypoint: [sh, -ec]
    command:
      - |
        sed -i -e 's/^commitlog_sync:.*/commitlog_sync: batch/' -e '/^commitlog_sync_period/d' "$$CASSANDRA_CONF/cassandra.yaml"
        grep -qx 'commitlog_sync: batch' "$$CASSANDRA_CONF/cassandra.yaml"
        exec docker-entrypoint.sh cassandra -f
    environment:
      MAX_HEAP_SIZE: 1G
      HEAP_NEWSIZE: 256M
    networks: [store] # it asks for no password, so it has no published port
    volumes: ["cassandra:/var/lib/cassandra"]
    stop_grace_period: 1m
    restart: unless-stopped

networks:
  store: {internal: true}

volumes:
  gateway:
  cassandra:
