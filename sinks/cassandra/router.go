package cassandra

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"
)

const (
	// failoverTimeout is how long an idempotent write waits for the first node before it is sent to another.
	failoverTimeout = time.Second
	// hostPenaltyDuration is how long a node is tried last after it failed to answer. The driver would keep using a
	// hung node until six heartbeats had failed, which takes over a minute.
	hostPenaltyDuration = 30 * time.Second
)

// router is a host selection policy that prefers the partition's owner, unless that node recently failed to answer.
type router struct {
	gocql.HostSelectionPolicy
	closedSession  *gocql.Session
	nodeCount      int                   // the number of nodes in the data centre
	lastTimeouts   sync.Map              // by *gocql.HostInfo, when it last failed to answer
	lastConnectErr atomic.Pointer[error] // the last connection error, which the driver does not return
}

func newRouter(closed *gocql.Session, nodes int) *router {
	return &router{HostSelectionPolicy: gocql.TokenAwareHostPolicy(gocql.RoundRobinHostPolicy()), closedSession: closed, nodeCount: nodes}
}

// Init passes a closed session to the token-aware policy, so that the policy loads no keyspace metadata and routes by
// the token ring only. With metadata it panics if any keyspace has all its replicas in another data centre.
func (r *router) Init(*gocql.Session) { r.HostSelectionPolicy.Init(r.closedSession) }

// findOwner returns the first node for query, ignoring penalties, or nil if there is none.
func (r *router) findOwner(query *gocql.Query) *gocql.HostInfo {
	if host := r.HostSelectionPolicy.Pick(query)(); host != nil {
		return host.Info()
	}
	return nil
}

// Pick implements [gocql.HostSelectionPolicy]. Penalized nodes come last, ordered by the time of their last timeout.
func (r *router) Pick(query gocql.ExecutableQuery) gocql.NextHost {
	next := r.HostSelectionPolicy.Pick(query)
	if query != nil && query.Context().Value(schemaChangeKey{}) != nil {
		next = sortByHostID(next)
	}
	var penalized []gocql.SelectedHost
	return func() gocql.SelectedHost {
		for host := next(); host != nil; host = next() {
			if time.Since(r.getLastTimeoutTime(host)) > hostPenaltyDuration {
				return host
			}
			penalized = append(penalized, host)
		}
		if len(penalized) == 0 {
			return nil
		}
		slices.SortFunc(penalized, func(a, b gocql.SelectedHost) int { return r.getLastTimeoutTime(a).Compare(r.getLastTimeoutTime(b)) })
		host := penalized[0]
		penalized = penalized[1:]
		return host
	}
}

// schemaChangeKey marks the context of a schema change, which every gateway sends to the same node. One node serializes
// concurrent changes and rejects the later one. Two nodes would each accept one, and never reach schema agreement.
type schemaChangeKey struct{}

func sortByHostID(next gocql.NextHost) gocql.NextHost {
	var hosts []gocql.SelectedHost
	for host := next(); host != nil; host = next() {
		hosts = append(hosts, host)
	}
	slices.SortFunc(hosts, func(a, b gocql.SelectedHost) int { return strings.Compare(a.Info().HostID(), b.Info().HostID()) })
	return func() (host gocql.SelectedHost) {
		if len(hosts) > 0 {
			host, hosts = hosts[0], hosts[1:]
		}
		return host
	}
}

// canFailOver reports whether a second node is worth trying. If half or more of the nodes are penalized, the cluster is
// overloaded and a retry would only add load.
func (r *router) canFailOver() bool {
	penalized := 0
	for _, at := range r.lastTimeouts.Range {
		if time.Since(at.(time.Time)) <= hostPenaltyDuration {
			penalized++
		}
	}
	return r.nodeCount > 1 && 2*penalized < r.nodeCount
}

func (r *router) getLastTimeoutTime(host gocql.SelectedHost) time.Time {
	value, _ := r.lastTimeouts.Load(host.Info())
	at, _ := value.(time.Time)
	return at
}

func (r *router) recordOutcome(host *gocql.HostInfo, start, end time.Time, err error) {
	// Do not penalize the node if the request's deadline had almost expired when the request was sent.
	if isUnanswered(err) && (end.Sub(start) > failoverTimeout/2 || !errors.Is(err, context.DeadlineExceeded)) {
		r.lastTimeouts.Store(host, end)
	}
}

// isUnanswered reports whether a request timed out or lost its connection.
func isUnanswered(err error) bool {
	_, network := errors.AsType[net.Error](err) // context.DeadlineExceeded also implements net.Error
	return network || errors.Is(err, io.EOF) || errors.Is(err, gocql.ErrConnectionClosed) || errors.Is(err, gocql.ErrTimeoutNoResponse)
}

// ObserveQuery implements [gocql.QueryObserver].
func (r *router) ObserveQuery(_ context.Context, q gocql.ObservedQuery) {
	r.recordOutcome(q.Host, q.Start, q.End, q.Err)
}

// ObserveBatch implements [gocql.BatchObserver].
func (r *router) ObserveBatch(_ context.Context, b gocql.ObservedBatch) {
	r.recordOutcome(b.Host, b.Start, b.End, b.Err)
}

// ObserveConnect implements [gocql.ConnectObserver].
func (r *router) ObserveConnect(c gocql.ObservedConnect) {
	if c.Err != nil {
		err := fmt.Errorf("%s, an address that the cluster gave: %w", c.Host.ConnectAddressAndPort(), c.Err)
		r.lastConnectErr.Store(&err)
	}
}
