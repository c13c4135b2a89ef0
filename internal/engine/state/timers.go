package state

import (
	"container/heap"

	"example.com/headgate/internal/value"
)

// Timers holds one task's timers during one chunk of a micro-batch. A timer is identified by its key in the store.
type Timers struct {
	limit       string // timers with lower keys are due in this chunk, and are all in due
	due         timerHeap
	changed     map[string]timerChange // the latest change of each timer; one that has fired is not set
	uncommitted []timerChange          // by the current call
}

type timerChange struct {
	key   string
	types value.KeyTypes // of the state key, as the call that set the timer had it
	set   bool
}

// Change sets or cancels the timer with this key, once the current call commits.
func (t *Timers) Change(key string, types value.KeyTypes, set bool) {
	t.uncommitted = append(t.uncommitted, timerChange{key, types, set})
}

// Begin starts a chunk, in which the timers with keys before limit are due. [Timers.AddDue] then adds those in the store.
func (t *Timers) Begin(limit string) {
	if t.limit = limit; t.changed == nil {
		t.changed = map[string]timerChange{}
	}
}

// AddDue adds a stored timer. Calls must be in key order, which keeps the heap valid.
func (t *Timers) AddDue(timer KeyValue) {
	t.due = append(t.due, timerChange{timer.Key, readKeyTypes(timer.Value), true})
}

// HasDue reports whether any timer of this chunk has yet to fire.
func (t *Timers) HasDue() bool { return len(t.due) > 0 }

// CommitCall keeps the changes of the current call, which succeeded.
func (t *Timers) CommitCall() {
	for _, c := range t.uncommitted {
		if t.changed[c.key] = c; c.set && c.key < t.limit {
			heap.Push(&t.due, c)
		}
	}
	t.RollbackCall()
}

// RollbackCall discards the changes of the current call.
func (t *Timers) RollbackCall() { t.uncommitted = t.uncommitted[:0] }

// PopDue removes and returns the earliest timer at or before until. offset is the position of the time in a timer's
// key.
func (t *Timers) PopDue(offset int, until int64) (key string, types value.KeyTypes, ok bool) {
	for len(t.due) > 0 && ReadOrdered(t.due[0].key[offset:]) <= until {
		timer := heap.Pop(&t.due).(timerChange)
		if latest, changed := t.changed[timer.key]; changed {
			timer = latest
		}
		if timer.set {
			t.changed[timer.key] = timerChange{}
			return timer.key, timer.types, true
		}
	}
	return "", 0, false
}

// TakeChanges returns the changed timers as writes for the store, and ends the chunk. The caller has already deleted
// all timers before the chunk's limit from the store.
func (t *Timers) TakeChanges() (items []KeyValue) {
	for key, timer := range t.changed {
		if key >= t.limit && timer.set {
			items = append(items, KeyValue{Key: key, Value: MarshalTimer(timer.types)})
		} else if key >= t.limit {
			items = append(items, KeyValue{Key: key})
		}
	}
	clear(t.changed)
	t.limit = ""
	return items
}

// MarshalTimer returns the stored value of a timer whose state key has these types.
func MarshalTimer(types value.KeyTypes) []byte { return appendKeyTypes([]byte{}, types) }

type timerHeap []timerChange

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].key < h[j].key }
func (h timerHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *timerHeap) Push(timer any)    { *h = append(*h, timer.(timerChange)) }

func (h *timerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// HasTimers reports whether store may hold timers, such as those of open windows. It returns true after a read error.
func HasTimers(store Store) bool {
	first, err := store.Scan(timersPrefix, timersEnd, 1)
	return err != nil || len(first) > 0
}
