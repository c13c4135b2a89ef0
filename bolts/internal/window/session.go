package window

import (
	"context"
	"slices"
	"strconv"
	"time"

	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/pipeline"
)

// cleanupBatchSize is how many of an expired session's distinct values one call deletes.
const cleanupBatchSize = 1000

// sessionWindows groups tuples that are each less than gap from the next. Time is divided into cells of length gap, so
// a cell belongs to at most one session, and a tuple need only check its own cell and the two adjacent cells. A
// session's id is the cell in which it began. A late tuple may merge two sessions; the smaller then points to the
// larger.
type sessionWindows struct {
	windowBase
	gap int64
}

// session is the stored state of one session. The field names are stored.
type session struct {
	ID          int64 // after a merge, the id of the session that absorbed this one
	Start, Last int64
	Tuples      int64
	Armed       bool // a timer is set, possibly for an earlier time than the session now ends
	Shown       bool // a window with this start has been emitted
}

// member is one of a session's distinct values. The field names are stored.
type member struct {
	Slot int
	Name string
}

var (
	sessionOfCell       = pipeline.NewState[int64]("c")
	sessionByID         = pipeline.NewState[session]("s")
	sessionAccumulators = pipeline.NewState[keyedstate.RawJSON]("t")
	// A session has no maximum length, so its distinct values cannot have an expiry. They are kept in a list as well as
	// a set, so that they can be moved by a merge and deleted after the session expires.
	sessionMemberSet = pipeline.NewState[bool]("h")
	sessionMembers   = pipeline.NewState[member]("m")
	memberCount      = pipeline.NewState[int64]("n")
)

func (w sessionWindows) getCloseTime(last int64) int64 { return last + w.gap + w.wait }

// getExpiry returns the time after which no acceptable tuple can join a session whose latest tuple is at last.
func (w sessionWindows) getExpiry(last int64) int64 {
	return w.getCloseTime(last+w.gap) + w.allowedLateness
}

// handleTuple adds t to a new or adjacent session. If t is adjacent to two sessions, it merges them.
func (w sessionWindows) handleTuple(_ context.Context, t *pipeline.Tuple, key *pipeline.Key, out *pipeline.Output) error {
	at := key.Time().UnixMicro()
	if w.getCloseTime(at)+w.allowedLateness <= key.Now().UnixMicro() {
		return keyedstate.NewLateError(key, "keep")
	}
	single, distinctValues, err := w.Lift(t, at, at)
	if err != nil {
		return err
	}
	cell := keyedstate.FloorDiv(at, w.gap)
	parts := w.findAdjacentSessions(key, cell, at)
	s := session{ID: cell, Start: at, Last: at, Tuples: 1}
	for i, part := range parts {
		if i == 0 {
			s.ID, s.Armed = part.ID, part.Armed
		}
		s.Start, s.Last, s.Tuples = min(s.Start, part.Start), max(s.Last, part.Last), s.Tuples+part.Tuples
	}
	for _, part := range parts {
		if part.Shown && part.Start != s.Start { // retract the window with the old start by emitting it empty
			w.emit(key, out, part.Start, part.Start, w.NewAccumulator())
		}
		s.Shown = s.Shown || part.Shown && part.Start == s.Start
		if part.ID != s.ID {
			if err := w.mergeSessions(key, s, part); err != nil {
				return err
			}
		}
	}
	for _, seen := range distinctValues {
		single.Slots[seen.SlotIndex].N = addMember(key, s.ID, member{seen.SlotIndex, seen.Encoding})
	}
	if id, ok := sessionOfCell.At(keyedstate.Suffix(cell)).Get(key); !ok || id != s.ID {
		sessionOfCell.At(keyedstate.Suffix(cell)).SetUntil(key, s.ID, keyedstate.FromMicros(w.getExpiry((cell+1)*w.gap)))
	}
	if !s.Armed {
		s.Armed = true
		key.SetTimer(keyedstate.FromMicros(w.getCloseTime(s.Last)), strconv.FormatInt(s.ID, 10))
	}
	w.saveSession(key, s.ID, s)
	_, err = w.MergeIntoState(sessionAccumulators.At(keyedstate.Suffix(s.ID)), key, single, w.getExpiry(s.Last))
	return err
}

func (w sessionWindows) saveSession(key *pipeline.Key, id int64, s session) {
	sessionByID.At(keyedstate.Suffix(id)).SetUntil(key, s, keyedstate.FromMicros(w.getExpiry(s.Last)))
}

// findAdjacentSessions returns the sessions within gap of time at, ordered by descending tuple count.
func (w sessionWindows) findAdjacentSessions(key *pipeline.Key, cell, at int64) (found []session) {
	for c := cell - 1; c <= cell+1; c++ {
		id, ok := sessionOfCell.At(keyedstate.Suffix(c)).Get(key)
		var s session
		for ok {
			if s, ok = sessionByID.At(keyedstate.Suffix(id)).Get(key); s.ID == id {
				break
			}
			id = s.ID
		}
		if ok && s.Start-w.gap < at && at < s.Last+w.gap && !slices.Contains(found, s) {
			found = append(found, s)
		}
	}
	slices.SortStableFunc(found, func(a, b session) int { return int(b.Tuples - a.Tuples) })
	return found
}

// mergeSessions moves the accumulator and distinct values of source into target, and makes source point to target.
func (w sessionWindows) mergeSessions(key *pipeline.Key, target, source session) error {
	t := w.Load(sessionAccumulators.At(keyedstate.Suffix(source.ID)), key)
	for slot := range w.DistinctSlots {
		t.Slots[slot].N = 0
	}
	for m, ok := popMember(key, source.ID); ok; m, ok = popMember(key, source.ID) {
		t.Slots[m.Slot].N += addMember(key, target.ID, m)
	}
	w.saveSession(key, source.ID, session{ID: target.ID, Last: source.Last})
	_, err := w.MergeIntoState(sessionAccumulators.At(keyedstate.Suffix(target.ID)), key, t, w.getExpiry(target.Last))
	return err
}

// handleTimer emits the session whose id is timer.Tag, or sets a later timer if the session has been extended. For an
// expired session it deletes the distinct values, cleanupBatchSize at a time.
func (w sessionWindows) handleTimer(_ context.Context, timer pipeline.Timer, key *pipeline.Key, out *pipeline.Output) error {
	id, err := strconv.ParseInt(timer.Tag, 10, 64)
	s, present := sessionByID.At(keyedstate.Suffix(id)).Get(key)
	switch {
	case !present:
		for range cleanupBatchSize {
			if _, ok := popMember(key, id); !ok {
				return err
			}
		}
		key.SetTimer(timer.At.Add(time.Second), timer.Tag)
	case s.ID != id || !s.Armed:
	case key.Now().UnixMicro() < w.getCloseTime(s.Last):
		key.SetTimer(keyedstate.FromMicros(w.getCloseTime(s.Last)), timer.Tag)
	default:
		w.emit(key, out, s.Start, s.Last+w.gap, w.Load(sessionAccumulators.At(keyedstate.Suffix(id)), key))
		s.Armed, s.Shown = false, true
		if w.saveSession(key, id, s); w.HasDistinct() {
			key.SetTimer(keyedstate.FromMicros(w.getExpiry(s.Last)), timer.Tag)
		}
	}
	return err
}

// addMember returns 1 if the value is new to the session, and otherwise 0.
func addMember(key *pipeline.Key, id int64, m member) int64 {
	has := sessionMemberSet.At(keyedstate.Suffix(id) + m.Name)
	if _, known := has.Get(key); known {
		return 0
	}
	has.Set(key, true)
	n, _ := memberCount.At(keyedstate.Suffix(id)).Get(key)
	memberCount.At(keyedstate.Suffix(id)).Set(key, n+1)
	sessionMembers.At(keyedstate.Suffix(id, n)).Set(key, m)
	return 1
}

// popMember removes one of a session's distinct values, if it has any.
func popMember(key *pipeline.Key, id int64) (m member, ok bool) {
	count := memberCount.At(keyedstate.Suffix(id))
	n, ok := count.Get(key)
	if !ok {
		return m, false
	}
	if count.Set(key, n-1); n == 1 {
		count.Delete(key)
	}
	m, _ = sessionMembers.At(keyedstate.Suffix(id, n-1)).Get(key)
	sessionMembers.At(keyedstate.Suffix(id, n-1)).Delete(key)
	sessionMemberSet.At(keyedstate.Suffix(id) + m.Name).Delete(key)
	return m, true
}
