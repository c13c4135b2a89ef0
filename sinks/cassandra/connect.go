package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/gocql/gocql"
)

// connect opens a session bound to the keyspace and data centre. It first discovers both through a bootstrap session.
func (s *Store) connect(ctx context.Context) (*connection, error) {
	bootstrap, err := s.openBootstrapSession()
	if err != nil {
		return nil, err
	}
	var keyspace string
	datacenter, nodes, err := s.findDatacenter(ctx, bootstrap)
	if err == nil {
		keyspace, err = s.ensureKeyspace(ctx, bootstrap)
	}
	if bootstrap.Close(); err != nil {
		return nil, err
	}

	r := newRouter(bootstrap, nodes)
	cluster := s.newClusterConfig(s.address.Hosts...)
	cluster.Keyspace = keyspace
	cluster.HostFilter = gocql.DataCentreHostFilter(datacenter)
	cluster.PoolConfig.HostSelectionPolicy = r
	cluster.QueryObserver, cluster.BatchObserver, cluster.ConnectObserver = r, r, r
	session, err := cluster.CreateSession()
	if connectErr := r.lastConnectErr.Load(); errors.Is(err, gocql.ErrNoConnectionsStarted) && connectErr != nil {
		err = *connectErr
	}
	if err != nil {
		return nil, err
	}
	return &connection{Session: session, keyspace: keyspace, router: r}, nil
}

// openBootstrapSession opens a session with just the first host of the URL that answers.
func (s *Store) openBootstrapSession() (*gocql.Session, error) {
	var errs []string
	for _, host := range s.address.Hosts {
		cluster := s.newClusterConfig(host)
		cluster.DisableInitialHostLookup, cluster.NumConns = true, 1
		cluster.Events.DisableTopologyEvents, cluster.Events.DisableNodeStatusEvents = true, true
		session, err := cluster.CreateSession()
		if err == nil {
			return session, nil
		}
		errs = append(errs, host+": "+s.explainConnectError(err))
	}
	return nil, errors.New(strings.Join(errs, "; "))
}

// explainConnectError returns err's message without the driver's prefixes, with a hint at the setting to check. It
// matches text because the driver does not wrap causes.
func (s *Store) explainConnectError(err error) string {
	cause := strings.TrimPrefix(err.Error(), "gocql: unable to create session: ")
	cause = strings.TrimPrefix(cause, "unable to connect to initial hosts: ")
	switch {
	case strings.Contains(cause, "authentication required"):
		return "the node demands a login; give the store a `user` and a `password`"
	case strings.Contains(cause, "remote error: tls"):
		return cause + " (does the node demand a client certificate, and trust the one in `tls`?)"
	case strings.Contains(cause, "EOF") || strings.Contains(cause, "connection reset") || strings.Contains(cause, "protocol"):
		return cause + " (do the node and the store's `tls` agree on encryption and client certificates?)"
	}
	return cause
}

// findDatacenter returns the data centre to talk to, and how many nodes it has.
func (s *Store) findDatacenter(ctx context.Context, bootstrap *gocql.Session) (name string, nodes int, err error) {
	name, sizes := s.options.Datacenter, map[string]int{}
	for _, table := range []string{"local", "peers"} {
		iter := bootstrap.Query("SELECT data_center FROM system." + table).WithContext(ctx).Iter()
		for found := ""; iter.Scan(&found); {
			name = cmp.Or(name, found)
			sizes[found]++
		}
		if err := iter.Close(); err != nil {
			return "", 0, err
		}
	}
	if sizes[name] == 0 {
		return "", 0, fmt.Errorf("%w: `datacenter` is %q, but the cluster has %q", errDatacenter, name, slices.Sorted(maps.Keys(sizes)))
	}
	return name, sizes[name], nil
}

func (s *Store) newClusterConfig(hosts ...string) *gocql.ClusterConfig {
	cluster := gocql.NewCluster(hosts...)
	cluster.Port = s.address.Port
	cluster.ProtoVersion = 4
	cluster.Consistency = s.consistency
	cluster.Timeout = requestTimeout
	cluster.ConnectTimeout = connectTimeout
	cluster.MaxWaitSchemaAgreement = schemaAgreementTimeout
	cluster.ReconnectInterval = retryInterval
	cluster.ReconnectionPolicy = &gocql.ConstantReconnectionPolicy{MaxRetries: 1}
	if s.options.User != "" {
		cluster.Authenticator = gocql.PasswordAuthenticator{Username: s.options.User, Password: s.options.Password}
	}
	if s.options.TLS != nil {
		cluster.SslOpts = &gocql.SslOptions{Config: s.options.TLS}
	}
	cluster.DisableSkipMetadata = true // else SELECT * misreads a table that has gained a column
	cluster.Logger = slog.NewLogLogger(s.logger.Handler(), slog.LevelDebug)
	return cluster
}
