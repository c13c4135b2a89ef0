package runner

import "math"

// LowestCursor returns the first entry that some topology still needs. It returns 0, which retains the whole log, while a
// cursor is unknown or [Supervisor.RetainLog] is in effect.
func (s *Supervisor) LowestCursor() uint64 {
	lowest := uint64(math.MaxUint64)
	for _, r := range s.LogRunners() {
		if r.CorruptionError() != nil {
			return 0
		}
		lowest = min(lowest, r.File.CommittedCursor())
	}
	if !s.reconciled.Load() || s.retainCount.Load() > 0 {
		return 0
	}
	return lowest
}

// HighestCursor returns the highest committed cursor, which the log must have reached.
func (s *Supervisor) HighestCursor() (highest uint64) {
	for _, r := range s.LogRunners() {
		if r.File != nil {
			highest = max(highest, r.File.CommittedCursor())
		}
	}
	return highest
}

// RetainLog prevents the deletion of log segments until release is called.
func (s *Supervisor) RetainLog() (release func()) {
	s.retainCount.Add(1)
	return func() { s.retainCount.Add(-1) }
}
