package cassandra

import (
	"crypto/tls"
	"log/slog"
)

// Options configures a [Store]. The zero value suits a single node with no login.
type Options struct {
	User, Password string
	// TLS, if set, encrypts every connection.
	TLS *tls.Config
	// Consistency is one of Cassandra's levels: by default local_quorum.
	Consistency string
	// Datacenter is the data centre to connect to. The default is that of the first host that answers.
	Datacenter string
	// Replication is the replica count by data centre for a keyspace that the store creates. The key "" applies to all
	// data centres. If it is empty, the store creates a keyspace only on a single-node cluster.
	Replication map[string]int
	// NoCreate disables the creation of the keyspace, tables and columns.
	NoCreate bool
	Logger   *slog.Logger
}
