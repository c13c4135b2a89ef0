package shell

import (
	"sync"

	"example.com/headgate/pipeline"
)

// maxIsolatedTuples bounds the entries left by tuples that became dead letters, and so are never acked.
const maxIsolatedTuples = 1 << 18

// crashIsolation finds the tuple that crashes a subprocess, by bisection. Each tuple that was in flight during a crash
// is replayed with a lower in-flight limit, and a crash counts against a tuple only when that limit is 1. The limits
// outlive subprocesses, tasks and topology restarts.
type crashIsolation struct {
	mu          sync.Mutex
	maxInFlight map[pipeline.ID]int
}

// getMaxInFlight returns the subprocess's in-flight limit while tuple id is pending.
func (s *crashIsolation) getMaxInFlight(id pipeline.ID) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit, isLimited := s.maxInFlight[id]; isLimited {
		return limit
	}
	return maxInFlightTuples
}

func (s *crashIsolation) limitInFlight(id pipeline.ID, maxInFlight int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.maxInFlight == nil || len(s.maxInFlight) >= maxIsolatedTuples {
		s.maxInFlight = map[pipeline.ID]int{}
	}
	s.maxInFlight[id] = max(maxInFlight, 1)
}

func (s *crashIsolation) removeLimit(id pipeline.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.maxInFlight, id)
}
