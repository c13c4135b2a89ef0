package engine

import (
	"fmt"
	"sync"

	"example.com/headgate/internal/retry"
)

// ticksPerTimeout is the number of watchdog ticks in one timeout. Counting ticks avoids reading the clock for each
// tuple.
const ticksPerTimeout = 10

// callMonitor shows the watchdog which tuples a task's current call is processing.
type callMonitor struct {
	mu     sync.Mutex
	tuples []*trackedTuple
	ticks  int
	outage errorState
}

func (w *callMonitor) begin(tuples []*trackedTuple) {
	w.mu.Lock()
	w.tuples, w.ticks = tuples, 0
	w.mu.Unlock()
}

func (w *callMonitor) end() { w.begin(nil) }

// runWatchdog times out the tuples that bolts hold, until the generation ends.
func (g *generation) runWatchdog() {
	for retry.Sleep(g.ctx, g.timeout/ticksPerTimeout) {
		for _, t := range g.tasks {
			if !t.node.timeoutDisabled && !t.unacked.blocked.Load() {
				t.checkTimeouts()
			}
		}
	}
}

func (t *boltTask) checkTimeouts() {
	timedOut := fmt.Errorf("bolt %q held the tuple for more than %v", t.node.Name, t.g.timeout)
	if t.checkHungCall(timedOut) {
		// A goroutine cannot be killed, so abandon it together with its generation.
		t.g.cancel(timedOut)
	} else if !t.monitor.outage.isActive() {
		for _, tuple := range t.unacked.advanceClock() {
			t.failTuple(tuple, timedOut)
		}
	}
}

// checkHungCall reports whether the bolt's current call has exceeded the timeout, and if so counts a failure for each
// of its tuples.
func (t *boltTask) checkHungCall(cause error) bool {
	t.monitor.mu.Lock()
	defer t.monitor.mu.Unlock()
	if t.monitor.ticks++; t.monitor.tuples == nil || t.monitor.ticks <= ticksPerTimeout {
		return false
	}
	for _, tuple := range t.monitor.tuples {
		t.node.stats.recordFailure(cause)
		t.g.failureCounts.increment(t.node, tuple, cause)
	}
	return true
}
