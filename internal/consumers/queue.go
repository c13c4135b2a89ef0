package consumers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"example.com/headgate/internal/httpserver"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

const (
	defaultBatchSize = 100
	// maxWaitingRequests limits one consumer's long polls, so that they cannot use up the server's connections.
	maxWaitingRequests = 1024
	// noClientTimeout is how long entries may be available, with no lease and no poll, before an outage is reported.
	noClientTimeout = 5 * time.Second
)

var errNoClient = errors.New("no client is asking for its entries")

// queue connects a consumer's HTTP handlers to its topology. It outlives topology restarts, so long polls do too.
type queue struct {
	mu             sync.Mutex
	table          *leaseTable   // nil unless the topology runs
	entryAvailable chan struct{} // closed when an entry becomes available; nil while no request waits
	waiting        int
	lastPollAt     time.Time
}

func (q *queue) attachTask(task *pipeline.Task, o Options) *leaseTable {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.table, q.lastPollAt = newLeaseTable(task, o, q.schedule), time.Now()
	return q.table
}

func (q *queue) detachTask(l *leaseTable) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if l.close(); q.table == l {
		q.table = nil
	}
}

// update calls f with the lease table under q.mu, then wakes waiting requests and reports finished entries to the
// topology. It does nothing while the topology is stopped.
func (q *queue) update(f func(*leaseTable)) {
	q.mu.Lock()
	l := q.table
	if l == nil {
		q.mu.Unlock()
		return
	}
	f(l)
	if q.entryAvailable != nil && l.hasAvailable() {
		close(q.entryAvailable)
		q.entryAvailable = nil
	}
	finished := l.takeFinished()
	q.mu.Unlock()
	l.reportOutcomes(finished)
}

// updateIfCurrent is like update, but calls f only if expected is still the queue's lease table.
func (q *queue) updateIfCurrent(expected *leaseTable, f func()) {
	q.update(func(l *leaseTable) {
		if l == expected {
			f()
		}
	})
}

func (q *queue) schedule(l *leaseTable, d time.Duration, f func()) *time.Timer {
	return time.AfterFunc(d, func() { q.updateIfCurrent(l, f) })
}

func (q *queue) add(l *leaseTable, t *pipeline.Tuple) error {
	e, err := newEntry(t)
	if err == nil {
		q.updateIfCurrent(l, func() { l.add(e) })
	}
	return err
}

// getOutage returns the reason that the consumer is making no progress, or nil.
func (q *queue) getOutage(l *leaseTable) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if l.hasAvailable() && len(l.leases) == 0 && time.Since(q.lastPollAt) > noClientTimeout {
		return errNoClient
	}
	return l.outage
}

func (q *queue) open(ctx context.Context, request Open) (batch Batch, err error) {
	deadline := time.Now().Add(secondsToDuration(request.Wait))
	for shouldPoll := true; shouldPoll && err == nil; {
		q.mu.Lock()
		if q.lastPollAt = time.Now(); q.entryAvailable == nil {
			q.entryAvailable = make(chan struct{})
		}
		entryAvailable := q.entryAvailable
		q.mu.Unlock()
		q.update(func(l *leaseTable) { batch = l.leaseBatch(request.Client, cmp.Or(request.Max, defaultBatchSize)) })
		if shouldPoll = len(batch.Entries) == 0 && time.Now().Before(deadline); shouldPoll {
			shouldPoll, err = q.waitForEntry(ctx, request.Client, time.Until(deadline), entryAvailable)
		}
	}
	return batch, err
}

func (q *queue) watch(ctx context.Context, request Watch) (struct{}, error) {
	_, err := q.waitForEntry(ctx, request.Client, cmp.Or(secondsToDuration(request.Wait), MaxWait), nil)
	return struct{}{}, err
}

// waitForEntry reports whether entryAvailable was closed within timeout. If the client disconnects first, its leases
// are revoked.
func (q *queue) waitForEntry(ctx context.Context, client string, timeout time.Duration, entryAvailable <-chan struct{}) (bool, error) {
	defer q.addWaiting(-1)
	if q.addWaiting(1) > maxWaitingRequests {
		return false, routes.Error(http.StatusServiceUnavailable, fmt.Sprintf("the consumer is at its limit of %d requests that wait", maxWaitingRequests))
	}
	select {
	case <-time.After(timeout):
		return false, nil
	case <-entryAvailable:
	case <-ctx.Done():
	}
	switch cause := context.Cause(ctx); {
	case cause == nil:
		return true, nil
	case errors.Is(cause, httpserver.ErrShutdown):
		return false, routes.Error(http.StatusServiceUnavailable, cause.Error())
	}
	q.update(func(l *leaseTable) { l.disconnect(client) })
	return false, nil
}

func (q *queue) addWaiting(n int) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting += n
	return q.waiting
}

func (q *queue) ack(_ context.Context, request Ack) (s Settled, _ error) {
	q.update(func(l *leaseTable) { s.Count = l.ack(request.IDs) })
	return s, nil
}

func (q *queue) fail(_ context.Context, request Fail) (s Settled, _ error) {
	cause := fmt.Errorf("client %q failed the entry: %.1000s", request.Client, cmp.Or(request.Error, "no reason given"))
	if request.Permanent {
		cause = pipeline.Permanent(cause)
	}
	q.update(func(l *leaseTable) { s.Count = l.fail(request.Client, request.IDs, cause) })
	return s, nil
}
