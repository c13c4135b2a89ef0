package testserver

import (
	"context"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// tokens divide the ring into three equal ranges.
var tokens = []int64{-9223372036854775808, -3074457345618258603, 3074457345618258602}

// Cluster is three nodes of Cassandra on 127.0.0.1 to 127.0.0.3. Each tells clients to reach it
// through a relay of ours, on 127.0.0.11 to 127.0.0.13, so that their connections can be cut.
type Cluster struct {
	Nodes []*Cassandra

	relays  []net.Listener
	clients sync.Map // each net.Conn that is being relayed
}

// StartCluster starts the nodes one after another, with their files under dir.
func StartCluster(ctx context.Context, dir string) (*Cluster, error) {
	ports, err := FindFreePorts(2)
	if err != nil {
		return nil, err
	}
	c := &Cluster{}
	for i, token := range tokens {
		relayHost := fmt.Sprint("127.0.0.", 11+i)
		relay, err := net.Listen("tcp", net.JoinHostPort(relayHost, strconv.Itoa(ports[0])))
		if err != nil {
			c.Close()
			return nil, err
		}
		c.relays = append(c.relays, relay)
		node, err := StartCassandra(ctx, CassandraConfig{Dir: filepath.Join(dir, fmt.Sprint("node", i+1)), Port: ports[0], FastStart: true, member: clusterMember{
			host: fmt.Sprint("127.0.0.", 1+i), storagePort: ports[1],
			settings: fmt.Sprintf("auto_bootstrap: false\ninitial_token: %d\nbroadcast_rpc_address: %s\n", token, relayHost),
			options:  []string{"-Xms768m", "-Xmx768m", "-Dcassandra.ring_delay_ms=5000"},
		}})
		if err != nil {
			c.Close()
			return nil, err
		}
		c.Nodes = append(c.Nodes, node)
		go c.relay(relay, node.Addr())
	}
	return c, nil
}

func (c *Cluster) relay(listener net.Listener, to string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			node, err := net.Dial("tcp", to)
			if err != nil {
				return
			}
			c.clients.Store(client, nil)
			defer c.clients.Delete(client)
			go func() {
				_, _ = io.Copy(node, client)
				node.Close()
			}()
			_, _ = io.Copy(client, node)
		}()
	}
}

// CloseConnections closes every client connection, even with requests in flight, and returns their count.
func (c *Cluster) CloseConnections() (n int) {
	for client := range c.clients.Range {
		client.(net.Conn).Close()
		n++
	}
	return n
}

// URL names a keyspace of the cluster as a store.
func (c *Cluster) URL(keyspace string) string {
	var hosts []string
	for _, relay := range c.relays {
		hosts = append(hosts, relay.Addr().String())
	}
	return "cassandra://" + strings.Join(hosts, ",") + "/" + keyspace
}

// Close kills the nodes.
func (c *Cluster) Close() {
	for _, relay := range c.relays {
		relay.Close()
	}
	for _, node := range c.Nodes {
		node.Kill()
	}
}
