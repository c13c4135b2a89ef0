package engine

import (
	"errors"
	"fmt"
	"math"
	"time"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// updateCheckpoint atomically applies change to the checkpoint of a stopped topology.
func (t *Topology) updateCheckpoint(store state.Store, change func(*state.Checkpoint) error) error {
	t.staging.Lock()
	defer t.staging.Unlock()
	cursor, err := store.Load()
	c := state.Checkpoint{Cursor: cursor}
	if err == nil {
		err = change(&c)
	}
	if err == nil {
		t.progress.publishCommit(0) // unknown until the next run has loaded the outbox
		return store.Commit(c)
	}
	_, undoErr := store.Load()
	return errors.Join(err, undoErr)
}

// ResetBolt deletes one bolt's state and timers in a stopped topology. The bolt may have been removed from the spec.
func (t *Topology) ResetBolt(store state.Store, bolt string) error {
	return t.updateCheckpoint(store, func(*state.Checkpoint) error {
		if encoded, err := store.Get(state.BoltKey(bolt)); err != nil {
			return err
		} else if encoded == nil {
			return pipeline.Permanent(fmt.Errorf("topology %q has saved no state for a bolt %q", t.spec.Name, bolt))
		}
		values, timers := state.ValuePrefix(bolt), state.TimerPrefix(bolt)
		return errors.Join(store.DeleteRange(values, state.PrefixEnd(values)), store.DeleteRange(timers, state.PrefixEnd(timers)),
			store.WriteBatch([]state.KeyValue{{Key: state.BoltKey(bolt)}}))
	})
}

// AdvanceWatermark advances a stateful bolt's watermark when the topology next runs. Dry runs use it to close windows.
func (t *Topology) AdvanceWatermark(store state.Store, bolt string, by time.Duration) error {
	return t.updateBoltStates(store, func(b *boltState) {
		if b.node.Name == bolt && b.Watermark != math.MinInt64 {
			b.Ahead = by.Microseconds()
		}
	})
}

// updateBoltStates applies change to the stored record of each stateful bolt.
func (t *Topology) updateBoltStates(store state.Store, change func(*boltState)) error {
	return t.updateCheckpoint(store, func(*state.Checkpoint) error {
		var items []state.KeyValue
		for _, n := range t.nodes {
			if n.state == nil {
				continue
			}
			b, err := t.loadBoltState(store, n)
			if err != nil {
				return err
			}
			change(b)
			items = append(items, state.KeyValue{Key: state.BoltKey(n.Name), Value: value.MustEncode(b)})
		}
		return store.WriteBatch(items)
	})
}
