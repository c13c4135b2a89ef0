package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"example.com/headgate/pipeline"
)

// watchers holds the functions that observe each tuple that a topology sends.
type watchers struct {
	mu  sync.Mutex
	all atomic.Pointer[[]*func(*pipeline.Tuple)] // nil when there are none
}

// Watch calls f with each tuple that is sent, until stop is called. f runs on the sender's goroutine, so it must not
// block or retain the tuple.
func (t *Topology) Watch(f func(*pipeline.Tuple)) (stop func()) {
	t.watchers.update(func(all []*func(*pipeline.Tuple)) []*func(*pipeline.Tuple) { return append(all, &f) })
	return func() {
		t.watchers.update(func(all []*func(*pipeline.Tuple)) []*func(*pipeline.Tuple) {
			return slices.DeleteFunc(all, func(other *func(*pipeline.Tuple)) bool { return other == &f })
		})
	}
}

func (w *watchers) update(f func([]*func(*pipeline.Tuple)) []*func(*pipeline.Tuple)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var all []*func(*pipeline.Tuple)
	if before := w.all.Swap(nil); before != nil {
		all = slices.Clone(*before)
	}
	if all = f(all); len(all) > 0 {
		w.all.Store(&all)
	}
}

// isTracingTuples reports whether debug logging is on, or a client has subscribed to this topology's tuples.
func (g *generation) isTracingTuples() bool {
	return g.debug || g.sharedTopology.watchers.all.Load() != nil
}

// notifyWatchers logs t at debug level and passes it to the watchers. It takes a copy, so that unwatched tuples do not
// escape to the heap.
func (g *generation) notifyWatchers(t trackedTuple) {
	if g.debug {
		payload, _ := t.JSON()
		g.log.Debug("tuple", "stream", t.stream.Name, "id", t.id, "entry", t.EntryID(), "value", string(payload), GetTraceAttr(t.toPublic()))
	}
	if all := g.sharedTopology.watchers.all.Load(); all != nil {
		for _, f := range *all {
			(*f)(t.toPublic())
		}
	}
}
