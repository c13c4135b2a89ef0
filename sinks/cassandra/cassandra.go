// Package cassandra is a [sinks.Store] in one keyspace of an Apache Cassandra cluster.
package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"

	"example.com/headgate/internal/cassandraconfig"
	"example.com/headgate/internal/retry"
	"example.com/headgate/sinks"
)

const (
	// requestTimeout limits one request. It exceeds the server's timeouts, whose errors are more informative.
	requestTimeout = 12 * time.Second
	connectTimeout = 5 * time.Second
	// retryInterval is the pause between attempts to reach a cluster, or a node, that is down.
	retryInterval = 500 * time.Millisecond
	// connectionWaitTimeout is how long any call but Query waits for a connection before it reports an outage.
	connectionWaitTimeout = 2 * time.Second
	// schemaAgreementTimeout limits the wait for all nodes to apply a schema change, which a node that is down never
	// does.
	schemaAgreementTimeout = 10 * time.Second
	closeTimeout           = 2 * time.Second
)

// Store is a keyspace. It connects in the background, and again whenever it loses the whole cluster.
type Store struct {
	address     cassandraconfig.Address
	options     Options
	consistency gocql.Consistency
	logger      *slog.Logger
	stop        context.CancelFunc
	stopped     chan struct{}
	// schemaMu serializes schema changes, which Cassandra does not handle safely when they are concurrent.
	schemaMu sync.Mutex

	mu      sync.Mutex
	current *connection   // nil while disconnected
	cause   error         // why current is nil
	changed chan struct{} // closed and replaced when current or cause changes
}

var _ sinks.Store = (*Store)(nil)

// connection is a session of the driver, bound to the keyspace.
type connection struct {
	*gocql.Session
	keyspace   string // in the cluster's letter case
	noCreate   bool   // see Options.NoCreate
	router     *router
	invalidate context.CancelCauseFunc
	// firstClosedAt is when a request first met a closed connection.
	firstClosedAt atomic.Pointer[time.Time]
}

var (
	errClosed     = errors.New("the store is closed")
	errNoKeyspace = errors.New("no such keyspace")
	errDatacenter = errors.New("wrong data centre")
)

// Open returns a store for a URL of the form cassandra://HOST:9042,HOST2:9042/KEYSPACE. It does not wait for a
// connection.
func Open(url string, options Options) (*Store, error) {
	address, urlErr := cassandraconfig.ParseURL(url)
	consistency, err := cassandraconfig.ParseConsistency(options.Consistency)
	if err := errors.Join(urlErr, err); err != nil {
		return nil, err
	}
	logger := cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	ctx, stop := context.WithCancel(context.Background())
	s := &Store{
		address:     address,
		options:     options,
		consistency: consistency,
		logger:      logger.With("hosts", strings.Join(address.Hosts, ","), "keyspace", address.Keyspace),
		stop:        stop,
		stopped:     make(chan struct{}),
		cause:       errors.New("no answer yet"),
		changed:     make(chan struct{}),
	}
	go s.maintainConnection(ctx)
	return s, nil
}

// Close fails the calls in flight and disconnects.
func (s *Store) Close() error {
	s.stop()
	s.setConnection(nil, errClosed)
	select {
	case <-s.stopped:
	case <-time.After(closeTimeout): // the driver cannot be interrupted while it connects; it ends by itself
	}
	return nil
}

// digitsPattern matches the ports and addresses to ignore when two connection errors are compared.
var digitsPattern = regexp.MustCompile(`\d+`)

// maintainConnection opens a new session whenever the cluster is lost, until ctx ends. The driver's own reconnection
// uses only the addresses and keyspace that it already knew, and both may have changed.
func (s *Store) maintainConnection(ctx context.Context) {
	defer close(s.stopped)
	for lastWarning := ""; ctx.Err() == nil; {
		c, err := s.connect(ctx)
		if err == nil {
			s.logger.Info("connected to Cassandra")
			connectionCtx, invalidate := context.WithCancelCause(ctx)
			c.invalidate, c.noCreate = invalidate, s.options.NoCreate
			s.setConnection(c, nil)
			<-connectionCtx.Done()
			err, lastWarning = context.Cause(connectionCtx), ""
		}
		s.setConnection(nil, err)
		if c != nil {
			c.Close()
		}
		// Log each new cause: a node that was down may come up and reject the password.
		if cause := digitsPattern.ReplaceAllString(err.Error(), ""); cause != lastWarning && ctx.Err() == nil {
			s.logger.Warn("Cassandra is not available; trying again until it is", "error", err)
			lastWarning = cause
		}
		retry.Sleep(ctx, retryInterval)
	}
}

func (s *Store) setConnection(c *connection, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(s.cause, errClosed) {
		return
	}
	s.current, s.cause = c, cause
	close(s.changed)
	s.changed = make(chan struct{})
}

// waitForConnection blocks until there is a connection or ctx ends. It fails at once if the store is closed, or the
// keyspace or data centre does not exist.
func (s *Store) waitForConnection(ctx context.Context) (*connection, error) {
	for {
		s.mu.Lock()
		c, cause, changed := s.current, s.cause, s.changed
		s.mu.Unlock()
		if c != nil || errors.Is(cause, errClosed) || errors.Is(cause, errNoKeyspace) || errors.Is(cause, errDatacenter) {
			return c, cause
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, fmt.Errorf("no connection to Cassandra at %s: %w", strings.Join(s.address.Hosts, ","), cause)
		}
	}
}

// withConnection calls work with the connection, after waiting up to connectionWaitTimeout for one.
func (s *Store) withConnection(ctx context.Context, work func(*connection) error) error {
	ctx, cancel := context.WithTimeout(ctx, connectionWaitTimeout)
	defer cancel()
	c, err := s.waitForConnection(ctx)
	if err != nil {
		return err
	}
	return c.invalidateIfBroken(work(c))
}

// invalidateIfBroken returns err, and triggers a reconnection if err shows that the session cannot recover.
func (c *connection) invalidateIfBroken(err error) error {
	// The driver has no error value for "no connection available".
	if errors.Is(err, gocql.ErrNoConnections) || err != nil && strings.HasSuffix(err.Error(), "no connection available") {
		c.invalidate(err)
	}
	// The driver can keep a closed connection in its pool forever. Errors that persist past failoverTimeout indicate
	// that.
	if errors.Is(err, gocql.ErrConnectionClosed) {
		now := time.Now()
		if c.firstClosedAt.CompareAndSwap(nil, &now); now.Sub(*c.firstClosedAt.Load()) > failoverTimeout {
			c.invalidate(err)
		}
	}
	return err
}
