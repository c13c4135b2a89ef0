package engine

import (
	"errors"
	"fmt"
	"slices"

	"example.com/headgate/internal/retry"
	"example.com/headgate/pipeline"
)

const (
	maxRetries  = 5 // in place, for an error that is neither an outage nor permanent
	maxFailures = 5 // failures or timeouts of one tuple at one bolt, each of which causes a replay
)

// executeWithRetries calls the bolt until each tuple has succeeded or is a dead letter. It returns false if the
// generation ends first.
func (t *boltTask) executeWithRetries(batch []*trackedTuple) bool {
	if s := t.g.failureCounts.get(t.node, batch[0]); s.count >= maxFailures {
		for _, tuple := range batch {
			t.sendToDeadLetters(tuple, fmt.Errorf("failed %d times, last with: %w", s.count, s.cause))
		}
		return true
	}
	tuples := batch
	for attempt := 0; ; attempt++ {
		failed := t.callAndIsolateFailures(tuples, nil)
		if t.ctx.Err() != nil {
			return false
		}
		if tuples = t.selectRetries(tuples, failed); len(tuples) == 0 {
			if attempt > 0 {
				t.SetOutage(nil)
				t.sortEmissions(batch)
			}
			return true
		}
		t.router.flush() // do not delay earlier emissions
		if !retry.Sleep(t.ctx, retry.Backoff(attempt)) {
			return false
		}
	}
}

// callAndIsolateFailures calls the bolt, and adds each failed tuple's error to failed. It bisects a failed batch to
// find the tuples that cause the error.
func (t *boltTask) callAndIsolateFailures(tuples []*trackedTuple, failed map[*trackedTuple]error) map[*trackedTuple]error {
	start := len(t.out.emissions)
	t.out.begin(tuples)
	t.monitor.begin(tuples)
	err := recoverPanic(func() error { return t.call(tuples) })
	t.monitor.end()
	if err == nil {
		return failed
	}
	if failed == nil {
		failed = map[*trackedTuple]error{}
	}
	if some, ok := errors.AsType[pipeline.Failures](err); ok {
		for i, tuple := range tuples {
			if some[i] != nil {
				failed[tuple] = some[i]
			}
		}
		t.out.discardFailed(start, func(parent *trackedTuple) bool { return failed[parent] != nil })
		return failed
	}
	t.out.discardFailed(start, func(*trackedTuple) bool { return true })
	if half := len(tuples) / 2; half > 0 && !t.indivisibleBatch && !pipeline.IsOutage(err) && t.ctx.Err() == nil {
		return t.callAndIsolateFailures(tuples[half:], t.callAndIsolateFailures(tuples[:half], failed))
	}
	for _, tuple := range tuples {
		failed[tuple] = err
	}
	return failed
}

// selectRetries returns the failed tuples to retry, and makes the other failed tuples dead letters.
func (t *boltTask) selectRetries(tuples []*trackedTuple, failed map[*trackedTuple]error) (remaining []*trackedTuple) {
	if len(failed) == 0 {
		return nil
	}
	for _, tuple := range tuples {
		err := failed[tuple]
		if err == nil {
			continue
		}
		t.node.stats.recordFailure(err)
		switch {
		case pipeline.IsOutage(err):
			t.monitor.outage.report(t.logger, "outage: waiting and retrying, nothing is lost", err)
			remaining = append(remaining, tuple)
		case pipeline.IsPermanent(err) || tuple.retries == maxRetries:
			t.sendToDeadLetters(tuple, err)
		default:
			tuple.retries++
			remaining = append(remaining, tuple)
		}
	}
	return remaining
}

// sendToDeadLetters makes tuple a dead letter. For a manual bolt it also acks the tuple, which the bolt has not
// accepted.
func (t *boltTask) sendToDeadLetters(tuple *trackedTuple, cause error) {
	t.g.sendToDeadLetters(t.node.Name, tuple, cause)
	if t.manual {
		t.ackTuple(tuple)
	}
}

// sortEmissions restores the order of emissions to that of their parents in batch, after retries.
func (t *boltTask) sortEmissions(batch []*trackedTuple) {
	indexes := map[*trackedTuple]int{}
	for i, tuple := range batch {
		indexes[tuple] = i
	}
	slices.SortStableFunc(t.out.emissions, func(a, b emission) int { return indexes[a.parent] - indexes[b.parent] })
}
