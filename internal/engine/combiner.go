package engine

import "encoding/binary"

// combiner lets a router send only the first of a micro-batch's tuples that are equal under [pipeline.Stateful.Alike].
// The others are counted in that tuple, and need no queue or ack: their parents' acks keep the micro-batch open.
type combiner struct {
	first      map[string]*trackedTuple // by combine key
	bytes      int
	combineKey []byte
	tuple      trackedTuple // a copy of the current tuple, which would otherwise escape to the heap
}

// copyOrCombine returns a copy of sent for the bolt to, or nil if sent was counted in an earlier tuple.
func (r *router) copyOrCombine(sent *trackedTuple, to *node) *trackedTuple {
	c := &r.combiner
	// Do not combine a tuple that is unanchored (no micro-batch waits for it), that will be deferred through the
	// outbox, or that may become a dead letter for repeated failures.
	if to.state == nil || to.state.Alike == nil || sent.root.unanchored || sent.root.stateDepth < to.stateDepth || r.g.failureCounts.isActive() || !c.computeKey(sent, to) {
		return r.copyTuple(sent)
	}
	if first := c.first[string(c.combineKey)]; first != nil {
		first.combinedCount++
		return nil
	}
	t := r.copyTuple(sent)
	checkKey := func() error { return encodeStateKey(to.state, &r.key, t) }
	if c.bytes < microBatchBytes && recoverPanic(checkKey) == nil {
		if c.first == nil {
			c.first = map[string]*trackedTuple{}
		}
		c.first[string(c.combineKey)], c.bytes = t, c.bytes+len(c.combineKey)
	}
	return t
}

// computeKey sets c.combineKey for t. It returns false if t cannot be combined; any error then recurs in the bolt's
// task.
func (c *combiner) computeKey(t *trackedTuple, to *node) (ok bool) {
	c.tuple = *t
	_ = recoverPanic(func() error {
		c.combineKey, ok = to.state.Alike(binary.AppendUvarint(c.combineKey[:0], uint64(to.index)), c.tuple.toPublic())
		return nil
	})
	return ok
}

func (c *combiner) reset() {
	clear(c.first)
	c.bytes, c.tuple = 0, trackedTuple{}
}

// clearCombiners resets every combiner. Call it only after the micro-batch has drained, when no router is using one.
func (r *microBatchRunner) clearCombiners() {
	r.intake.router.combiner.reset()
	for _, t := range r.tasks {
		t.router.combiner.reset()
		t.unacked.router.combiner.reset()
	}
}
