package consumers

import (
	"fmt"
	"math/rand/v2"
	"time"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/retry"
	"example.com/headgate/pipeline"
)

const (
	// maxBatchBytes limits a batch's size. The last entry may exceed the limit.
	maxBatchBytes = 4 << 20
	// The delay before a failed entry can be leased again, which doubles with each attempt.
	minRetryDelay, maxRetryDelay = 100 * time.Millisecond, 5 * time.Second
)

// entry is an unacked tuple. It is available, leased (pending), or waiting for its retry delay.
type entry struct {
	Entry
	tuple   *pipeline.Tuple // nil once the entry is acked or a dead letter
	lease   *lease          // nil unless the entry is leased
	history retry.AttemptHistory
	// ackedBytesAtFirstLease is leaseTable.ackedBytes when the entry was first leased.
	ackedBytesAtFirstLease int64
}

func newEntry(t *pipeline.Tuple) (*entry, error) {
	payload, err := engine.EncodeWithDefaults(t)
	e := &entry{tuple: t, ID: t.EntryID().String(), Stream: t.Schema().Name, Received: t.Received(), Payload: payload}
	if meta := engine.GetRequestMetadata(t); meta != "" {
		e.Meta = []byte(meta)
	}
	return e, err
}

// lease is one batch of entries that a client has received.
type lease struct {
	client       string
	entries      []*entry
	pendingCount int // how many of entries are still leased
	timer        *time.Timer
}

// outcome is a tuple's final result: an ack if cause is nil, and otherwise a dead letter.
type outcome struct {
	tuple *pipeline.Tuple
	cause error
}

// leaseTable tracks the unacked entries of one run of a consumer's topology. The topology bounds their number and size.
// queue.mu guards the table.
type leaseTable struct {
	Options
	task     *pipeline.Task
	schedule func(*leaseTable, time.Duration, func()) *time.Timer

	entries map[string]*entry
	leases  map[*lease]bool
	// available holds the leasable entries: [0] those never leased, and [1] those that have failed. Leases alternate
	// between the two lists, so that neither starves.
	available [2][]*entry

	classifier retry.FailureClassifier
	ackedBytes int64 // the total size of all acked entries
	outage     error
	finished   []outcome // outcomes not yet reported to the topology
}

func newLeaseTable(task *pipeline.Task, o Options, schedule func(*leaseTable, time.Duration, func()) *time.Timer) *leaseTable {
	return &leaseTable{Options: o, task: task, schedule: schedule, entries: map[string]*entry{}, leases: map[*lease]bool{}}
}

// close stops the lease timers, so that the entries can be garbage collected before their leases time out.
func (l *leaseTable) close() {
	for s := range l.leases {
		s.timer.Stop()
	}
}

func (l *leaseTable) add(e *entry) { l.entries[e.ID], l.available[0] = e, append(l.available[0], e) }

// nextAvailableList returns the list from which to lease the next entry, or nil if no entry is available.
func (l *leaseTable) nextAvailableList() *[]*entry {
	for i := range uint64(len(l.available)) {
		list := &l.available[(l.classifier.AttemptCount()+i)%uint64(len(l.available))]
		for len(*list) > 0 && (*list)[0].tuple == nil { // acked after its lease ended
			popFront(list)
		}
		if len(*list) > 0 {
			return list
		}
	}
	return nil
}

func popFront(list *[]*entry) (e *entry) {
	e, (*list)[0], *list = (*list)[0], nil, (*list)[1:]
	return e
}

func (l *leaseTable) hasAvailable() bool { return l.nextAvailableList() != nil }

func (l *leaseTable) leaseBatch(client string, maxEntries int) (batch Batch) {
	s := &lease{client: client}
	for bytes := 0; len(s.entries) < maxEntries && bytes < maxBatchBytes; {
		list := l.nextAvailableList()
		if list == nil {
			break
		}
		// An entry's last attempt is a batch of one, in case another entry in its batches crashed or stalled the
		// client.
		if e := (*list)[0]; e.history.AttributedFailures > 0 && e.history.AttributedFailures == l.Attempts-1 {
			if maxEntries = 1; len(s.entries) > 0 {
				break
			}
		}
		e := popFront(list)
		l.recordLease(e)
		e.Attempt++
		e.lease, bytes = s, bytes+len(e.Payload)+len(e.Meta)
		s.entries, batch.Entries = append(s.entries, e), append(batch.Entries, e.Entry)
	}
	if s.pendingCount = len(s.entries); s.pendingCount > 0 {
		l.leases[s], batch.Timeout = true, l.Timeout.Seconds()
		s.timer = l.schedule(l, l.Timeout, func() { l.revoke(s, fmt.Errorf("client %q did not ack the entry within %v", client, l.Timeout)) })
	}
	return batch
}

// release removes e from its lease, if any, and ends the lease when no entries remain.
func (l *leaseTable) release(e *entry) {
	s := e.lease
	if e.lease = nil; s == nil {
		return
	}
	if s.pendingCount--; s.pendingCount == 0 {
		s.timer.Stop()
		delete(l.leases, s)
	}
}

func (l *leaseTable) ack(ids []string) (count int) {
	for _, id := range ids {
		if e := l.entries[id]; e != nil {
			l.recordAck(e)
			l.outage, count = nil, count+1
			l.finish(e, nil)
		}
	}
	return count
}

func (l *leaseTable) fail(client string, ids []string, cause error) (count int) {
	for _, id := range ids {
		if e := l.entries[id]; e != nil && e.lease != nil && e.lease.client == client {
			l.retryEntry(e, cause)
			count++
		}
	}
	return count
}

func (l *leaseTable) disconnect(client string) {
	for s := range l.leases {
		if s.client == client {
			l.revoke(s, fmt.Errorf("client %q disconnected before it acked the entry", client))
		}
	}
}

func (l *leaseTable) revoke(s *lease, cause error) {
	for _, e := range s.entries {
		if e.lease == s {
			l.retryEntry(e, cause)
		}
	}
}

// retryEntry makes the leased entry e available again after a delay. It makes e a dead letter instead if cause is
// permanent or e has used all its attempts.
func (l *leaseTable) retryEntry(e *entry, cause error) {
	if pipeline.IsPermanent(cause) {
		l.finish(e, cause)
		return
	}
	if !l.recordFailure(e) {
		if e.Attempt > 1 {
			l.outage = fmt.Errorf("an entry keeps failing, and too few other entries have been acked to rule out an outage: %w", cause)
		}
	} else if e.history.AttributedFailures >= l.Attempts {
		l.finish(e, pipeline.Permanent(fmt.Errorf("failed %d times, last with: %w", e.Attempt, cause)))
		return
	}
	l.release(e)
	l.task.CountFailure(cause)
	l.task.Park(e.tuple) // otherwise a redrive would wait for this tuple and block later entries
	delay := min(minRetryDelay<<min(e.Attempt-1, 16), maxRetryDelay)
	l.schedule(l, delay/2+rand.N(delay/2), func() { l.available[1] = append(l.available[1], e) }) // jitter separates entries that failed together
}

func (l *leaseTable) finish(e *entry, cause error) {
	l.release(e)
	if delete(l.entries, e.ID); len(l.entries) == 0 {
		l.outage = nil
	}
	l.finished = append(l.finished, outcome{e.tuple, cause})
	e.tuple, e.Entry = nil, Entry{} // free the payload, since the lease may still reference e
}

func (l *leaseTable) takeFinished() (finished []outcome) {
	finished, l.finished = l.finished, nil
	return finished
}

// reportOutcomes acks or fails each tuple. It may block on the topology, so the caller must not hold queue.mu.
func (l *leaseTable) reportOutcomes(finished []outcome) {
	for _, o := range finished {
		if l.task.Resume(o.tuple); o.cause == nil {
			l.task.Ack(o.tuple)
		} else {
			l.task.Fail(o.tuple, o.cause)
		}
	}
}
