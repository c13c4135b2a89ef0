package engine

import (
	"sync"
	"sync/atomic"
	"time"

	"example.com/headgate/pipeline"
)

// failureCounts counts the failures and timeouts of each tuple at each bolt. It persists across generations.
type failureCounts struct {
	size   atomic.Int64
	mu     sync.Mutex
	counts map[failureKey]failureCount
}

type failureKey struct {
	node  *node
	tuple pipeline.ID
}

type failureCount struct {
	count       int
	cause       error
	seq         uint64
	lastFailure time.Time
}

func (s *failureCounts) isActive() bool { return s.size.Load() > 0 }

func (s *failureCounts) get(n *node, t *trackedTuple) failureCount {
	if !s.isActive() {
		return failureCount{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[failureKey{n, t.id}]
}

// increment counts one failure of t at n, and returns the new count.
func (s *failureCounts) increment(n *node, t *trackedTuple, cause error) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts == nil {
		s.counts = map[failureKey]failureCount{}
	}
	key := failureKey{n, t.id}
	s.counts[key] = failureCount{s.counts[key].count + 1, cause, t.root.Seq, time.Now()}
	s.size.Store(int64(len(s.counts)))
	return s.counts[key].count
}

// prune deletes the counts of entries before cursor. It keeps those younger than minAge, which may belong to timers or
// outbox tuples.
func (s *failureCounts) prune(cursor uint64, minAge time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, count := range s.counts {
		if count.seq < cursor && time.Since(count.lastFailure) > minAge {
			delete(s.counts, key)
		}
	}
	s.size.Store(int64(len(s.counts)))
}
