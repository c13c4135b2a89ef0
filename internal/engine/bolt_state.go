package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"uuid"

	"golang.org/x/sync/errgroup"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// chunkSize limits the tuples, and the timers, that a bolt processes between two checks of its cache size.
const chunkSize = 8192

// boltState is the record that a checkpoint stores for a stateful bolt, apart from its keyed values and timers.
type boltState struct {
	Shape      string      `json:"shape"`
	TextKeys   bool        `json:"text_keys"` // false for state of format 1, until migrateKeys has run
	Writer     pipeline.ID `json:"writer"`
	Watermark  int64       `json:"watermark"`
	Ahead      int64       `json:"ahead,omitzero"`    // microseconds to add to the watermark, from AdvanceWatermark
	Expires    bool        `json:"expires"`           // some value has an expiry
	ReemitFrom []byte      `json:"restate,omitempty"` // the first key whose value is still to be re-emitted
	// CommittedToken is the fencing token last read from the store. PendingToken is written there after this checkpoint
	// commits.
	CommittedToken int64 `json:"marked,omitzero"`
	PendingToken   int64 `json:"marking,omitzero"`

	changed     bool // since the last commit
	node        *node
	sweepCursor string // the key at which deleteExpiredValues resumes
	writeCount  int    // an estimate of the values set since deleteExpiredValues last ran
}

func (t *Topology) loadBoltState(store state.Store, n *node) (*boltState, error) {
	shape := describeShape(*n.state)
	b := &boltState{Shape: shape, Writer: uuid.New(), Watermark: math.MinInt64, node: n}
	if err := state.GetJSON(store, state.BoltKey(n.Name), b); err != nil {
		return nil, err
	}
	if b.Shape != shape {
		return nil, fmt.Errorf("bolt %q saved its state with %s, which cannot carry over to %s; undo the change, rename the bolt, or delete that state with %s",
			n.Name, b.Shape, shape, t.env.DescribeReset(t.spec.Name, n.Name))
	}
	return b, nil
}

// CheckState returns an error if the topology has changed in a way that is incompatible with the state in store.
func (t *Topology) CheckState(store state.Store) error {
	var errs []error
	for _, n := range t.nodes {
		if n.state != nil {
			if _, err := t.loadBoltState(store, n); err != nil {
				errs = append(errs, fmt.Errorf("topology %q: %w", t.spec.Name, err))
			}
		}
	}
	return errors.Join(errs...)
}

// runOnEachTask runs f concurrently on the goroutine of each of n's tasks.
func (g *generation) runOnEachTask(n *node, f func(*keyedOperator) error) error {
	var group errgroup.Group
	for _, t := range g.tasks[n.firstTask : n.firstTask+n.Parallelism] {
		group.Go(func() error {
			var err error
			if !t.runOnTask(func() { err = f(t.operator) }) {
				return context.Cause(g.ctx)
			}
			return err
		})
	}
	return group.Wait()
}

// collectBuffered removes the tuples that n's tasks have buffered, and returns them in log order.
func (g *generation) collectBuffered(n *node) ([]bufferedTuple, error) {
	byTask := make([][]bufferedTuple, n.Parallelism)
	err := g.runOnEachTask(n, func(f *keyedOperator) error {
		byTask[f.task.index], f.buffered = f.buffered, make([]bufferedTuple, 0, len(f.buffered))
		return nil
	})
	if err != nil {
		return nil, err
	}
	all := byTask[0]
	for _, more := range byTask[1:] {
		all = append(all, more...)
	}
	for _, h := range all {
		if h.combinedCount > 0 {
			n.stats.executed.Add(uint64(h.combinedCount))
		}
	}
	slices.SortFunc(all, func(a, b bufferedTuple) int { return compareTuples(a.trackedTuple, b.trackedTuple) })
	return all, nil
}

// processMicroBatch runs bolt b on tuples, and fires the timers that become due. With no tuples, it advances the
// watermark by idle. last is true if a checkpoint follows. It reports whether it called the bolt.
func (g *generation) processMicroBatch(b *boltState, batchID int64, tuples []bufferedTuple, idle time.Duration, last bool) (called bool, err error) {
	until, prefix := b.Watermark, state.TimerPrefix(b.node.Name)
	for i := range tuples {
		until = max(until, min(tuples[i].time, tuples[i].root.Received))
		tuples[i].watermark = until
	}
	if len(tuples) == 0 {
		// Advance an idle watermark only if a timer is pending, so that a paused backfill's tuples do not become late.
		if next, err := g.store.Scan(prefix, state.PrefixEnd(prefix), 1); err != nil {
			return false, err
		} else if len(next) > 0 {
			until = max(until, min(until+idle.Microseconds(), time.Now().UnixMicro()))
		}
	}
	until, b.Ahead = until+b.Ahead, 0
	s := batchChunk{bolt: b, batchID: batchID, tuples: tuples}
	for done := false; !done; s.start = s.end {
		if s.end, s.watermark = min(s.start+chunkSize, len(tuples)), until; s.end < len(tuples) {
			s.watermark = tuples[s.end-1].watermark
		}
		s.timerLimit = state.TimerKey(b.node.Name, s.watermark+1, "")
		if s.dueTimers, err = g.store.Scan(prefix, s.timerLimit, chunkSize); err != nil {
			return false, err
		}
		if done = s.end == len(tuples); len(s.dueTimers) == chunkSize {
			// More timers may be due. End the chunk at the last one read, and before any tuple whose watermark reaches
			// it.
			final := s.dueTimers[chunkSize-1].Key
			s.timerLimit, s.watermark, done = final+"\x00", max(b.Watermark, state.ReadOrdered(final[len(prefix):])), false
			for s.end > s.start && tuples[s.end-1].watermark >= s.watermark {
				s.end--
			}
		}
		if len(s.dueTimers) > 0 {
			err = g.store.DeleteRange(prefix, s.timerLimit)
		}
		s.beforeCheckpoint = last && done
		if err = errors.Join(err, g.runOnEachTask(b.node, func(f *keyedOperator) error { return f.processBatch(s) })); err != nil {
			return false, err
		}
		b.Watermark, b.writeCount = s.watermark, b.writeCount+s.end-s.start+len(s.dueTimers)
		called = called || s.end > s.start || len(s.dueTimers) > 0
	}
	return called, nil
}

// stageBoltState stages the bolt's record after its last micro-batch before a checkpoint.
func (g *generation) stageBoltState(b *boltState) error {
	for _, t := range g.tasks[b.node.firstTask : b.node.firstTask+b.node.Parallelism] {
		b.Expires = b.Expires || t.operator.cache.HasExpiry
	}
	return errors.Join(g.deleteExpiredValues(b), g.writeBatch([]state.KeyValue{{Key: state.BoltKey(b.node.Name), Value: value.MustEncode(b)}}))
}

// deleteExpiredValues scans twice as many values as were set since its last run, wrapping around, and deletes the
// expired ones. So expired values never accumulate, and need no index by time.
func (g *generation) deleteExpiredValues(b *boltState) error {
	prefix := state.ValuePrefix(b.node.Name)
	for remaining := 2 * b.writeCount; b.Expires && remaining > 0; {
		page := min(remaining, chunkSize)
		items, err := g.store.Scan(max(b.sweepCursor, prefix), state.PrefixEnd(prefix), page)
		if err != nil {
			return err
		}
		if b.sweepCursor, remaining = "", remaining-page; len(items) == page {
			b.sweepCursor = items[page-1].Key + "\x00"
		} else {
			remaining = 0
		}
		var expired []state.KeyValue
		for _, item := range items {
			if !state.UnmarshalValue(item.Value).IsPresent(b.Watermark) {
				expired = append(expired, state.KeyValue{Key: item.Key})
			}
		}
		if err := g.writeBatch(expired); err != nil {
			return err
		}
	}
	b.writeCount = 0
	return nil
}
