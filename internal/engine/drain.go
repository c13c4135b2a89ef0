package engine

import (
	"context"
	"slices"
)

// drain waits until every tuple tree is acked. Meanwhile it calls the OnFlush hooks of manual bolts.
func (g *generation) drain() error {
	if g.pending.unacked.Load() > 0 {
		g.draining.Store(true)
		defer g.draining.Store(false)
		for _, t := range g.tasks {
			t.draining.notify()
		}
	}
	for g.pending.unacked.Load() > 0 && g.ctx.Err() == nil {
		select {
		case <-g.acked:
		case <-g.ctx.Done():
		}
	}
	return context.Cause(g.ctx)
}

// drainAndLockParking drains, and then blocks Resume until the next micro-batch starts.
func (r *microBatchRunner) drainAndLockParking() error {
	for r.drain() == nil && r.parking.lock(r.ctx) && r.pending.unacked.Load() > 0 {
		r.parking.unlock()
	}
	return context.Cause(r.ctx)
}

// flushToStatefulBolts empties the queues of the stateful bolts and of their upstream bolts, in graph order. It reports
// whether no more tuples can reach a stateful bolt, in which case those bolts may run while the sinks are still
// writing. It returns false if an upstream bolt is manual or gathers, because such a bolt may emit later.
func (g *generation) flushToStatefulBolts() bool {
	for _, t := range g.tasks {
		if t.node.leadsToState {
			if t.node.gathers || !t.runOnTask(func() { t.processTuples(t.queue.take(nil)) }) || t.manual {
				return false
			}
		}
	}
	return true
}

// markPathsToState sets leadsToState on each stateful bolt and on every bolt upstream of one.
func (t *Topology) markPathsToState() {
	for _, n := range slices.Backward(t.nodes) {
		n.leadsToState = n.leadsToState || n.state != nil
		for _, s := range n.inputs {
			if s.producer != nil && n.leadsToState {
				s.producer.leadsToState = true
			}
		}
	}
}
