package pattern

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"time"

	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/bolts/internal/tuplefields"
	"example.com/headgate/pipeline"
)

// matcher runs a pattern bolt. For each step it keeps only the partial match that started last, which can be extended
// whenever an earlier one could. The cost of a tuple therefore does not depend on how many tuples preceded it.
type matcher struct {
	steps            []step
	lastPositiveStep int // the index of the last step that is not an absence
	names            []string
	within, wait     int64
	eventTime        bool
}

// event is a tuple that matches at least one step.
type event struct {
	At           int64          `json:"at"`
	MatchedSteps uint32         `json:"fits"`           // bit i is set if the tuple matches step i
	Tuple        jsontext.Value `json:"tuple,omitzero"` // set only if a matched step has a name
}

// partialMatch is a sequence of events that matches a prefix of the steps. The zero value means no match.
type partialMatch struct {
	Start  int64            `json:"s,omitzero"`
	First  int64            `json:"f,omitzero"` // First and Last are event sequence numbers
	Last   int64            `json:"l,omitzero"`
	Tuples []jsontext.Value `json:"t,omitzero"`
}

// matchState is the stored matching state of one key.
type matchState struct {
	At           int64          `json:"at"`    // the time of the latest event
	EventCount   int64          `json:"n"`     // also the sequence number of the latest event
	LastConsumed int64          `json:"u"`     // the sequence number of the last event of the latest emitted match
	BestByStep   []partialMatch `json:"th"`    // for each step, the latest-starting partial match that includes the step
	CountByStep  []int64        `json:"r"`     // for each step, how many events have matched the step
	Pending      [2]int64       `json:"p"`     // the half-open range of indexes in pendingMatches
	HasTimer     bool           `json:"armed"` // a deadlineTimer is set for the oldest pending match
}

var (
	matchStates = pipeline.NewState[matchState]("p")
	// repetitionStarts is a ring buffer for each step with Times > 1. For each recent event of the step it holds the
	// partial match that a repetition starting at that event would extend.
	repetitionStarts = pipeline.NewState[partialMatch]("r")
	// pendingMatches have matched every step except the trailing absences, and wait for their deadline.
	pendingMatches = pipeline.NewState[partialMatch]("m")
	// bufferedEvents holds events by time for the duration of "wait", so that they are processed in time order.
	bufferedEvents = pipeline.NewState[event]("e")
	bufferedCounts = pipeline.NewState[int64]("n")
)

const (
	deadlineTimer = ""
	bufferTimer   = "h"
)

// getDeadline returns the watermark at which no more tuples can arrive for a match that began at start.
func (m *matcher) getDeadline(start int64) int64 { return start + m.within + 1 + m.wait }

// getExpiry returns the time after which no acceptable tuple can be in one match with an event at time at.
func (m *matcher) getExpiry(at int64) time.Time {
	return keyedstate.FromMicros(m.getDeadline(at+m.within) + 1)
}

// handleTuple processes t at once, or buffers it for m.wait if that is set. It ignores a tuple that matches no step.
func (m *matcher) handleTuple(_ context.Context, t *pipeline.Tuple, key *pipeline.Key, out *pipeline.Output) error {
	e, err := m.newEvent(t, key.Time().UnixMicro())
	if err != nil || e.MatchedSteps == 0 {
		return err
	}
	p := m.loadState(key)
	switch {
	case m.getDeadline(e.At) <= key.Now().UnixMicro():
		return keyedstate.NewLateError(key, "wait")
	case p.EventCount > 0 && e.At < p.At && m.eventTime:
		return pipeline.Permanent(fmt.Errorf(`tuple is out of order: event time %s is before the key's latest, %s; increase "wait" to accept such tuples`,
			key.Time().Format(time.RFC3339Nano), keyedstate.FromMicros(p.At).Format(time.RFC3339Nano)))
	case m.wait == 0:
		m.processEvent(key, out, &p, e)
		m.saveState(key, p)
		return nil
	}
	n, _ := bufferedCounts.At(keyedstate.Suffix(e.At)).Get(key)
	bufferedCounts.At(keyedstate.Suffix(e.At)).Set(key, n+1)
	bufferedEvents.At(keyedstate.Suffix(e.At, n)).Set(key, e)
	key.SetTimer(keyedstate.FromMicros(e.At+m.wait), bufferTimer)
	return nil
}

func (m *matcher) newEvent(t *pipeline.Tuple, at int64) (event, error) {
	e := event{At: at}
	for i, s := range m.steps {
		matches, err := s.matches(t)
		if matches {
			if e.MatchedSteps |= 1 << i; s.Name != "" && e.Tuple == nil {
				e.Tuple, err = tuplefields.EncodeTuple(t)
			}
		}
		if err != nil {
			return e, err
		}
	}
	return e, nil
}

// handleTimer emits the pending matches whose deadline has passed, or processes the buffered events that are due.
func (m *matcher) handleTimer(_ context.Context, timer pipeline.Timer, key *pipeline.Key, out *pipeline.Output) error {
	p, at := m.loadState(key), timer.At.UnixMicro()-m.wait
	if timer.Tag == deadlineTimer {
		p.HasTimer = false
		m.emitDueMatches(key, out, &p, at)
	} else {
		n, _ := bufferedCounts.At(keyedstate.Suffix(at)).Get(key)
		bufferedCounts.At(keyedstate.Suffix(at)).Delete(key)
		for i := range n {
			e, _ := bufferedEvents.At(keyedstate.Suffix(at, i)).Get(key)
			bufferedEvents.At(keyedstate.Suffix(at, i)).Delete(key)
			m.processEvent(key, out, &p, e)
		}
	}
	m.saveState(key, p)
	return nil
}

func (m *matcher) loadState(key *pipeline.Key) matchState {
	if p, ok := matchStates.Get(key); ok {
		return p
	}
	return matchState{BestByStep: make([]partialMatch, len(m.steps)), CountByStep: make([]int64, len(m.steps))}
}

// saveState stores p, after setting a deadline timer if a pending match has none.
func (m *matcher) saveState(key *pipeline.Key, p matchState) {
	if !p.HasTimer && p.Pending[0] < p.Pending[1] {
		oldest, _ := pendingMatches.At(keyedstate.Suffix(p.Pending[0])).Get(key)
		key.SetTimer(keyedstate.FromMicros(m.getDeadline(oldest.Start)), deadlineTimer)
		p.HasTimer = true
	}
	matchStates.SetUntil(key, p, m.getExpiry(p.At))
}

// processEvent applies the key's next event e to p. Steps are visited in reverse, so that e extends each partial match
// at most once.
func (m *matcher) processEvent(key *pipeline.Key, out *pipeline.Output, p *matchState, e event) {
	if p.EventCount > 0 {
		e.At = max(e.At, p.At)
	}
	m.emitDueMatches(key, out, p, e.At)
	p.At, p.EventCount = e.At, p.EventCount+1
	for i, s := range slices.Backward(m.steps) {
		switch {
		case e.MatchedSteps&(1<<i) == 0:
		case s.Absent && i > m.lastPositiveStep:
			for p.Pending[0] < p.Pending[1] {
				p.dropPending(key)
			}
		case s.Absent:
			p.BestByStep[m.findPreviousStep(i)] = partialMatch{}
		default:
			a := m.matchStep(key, p, i, e)
			switch {
			case !m.isLive(p, a):
			case i < m.lastPositiveStep:
				p.BestByStep[i] = a
			case i == len(m.steps)-1:
				m.emitMatch(key, out, p, a, e.At)
			default:
				pendingMatches.At(keyedstate.Suffix(p.Pending[1])).Set(key, a)
				p.Pending[1]++
			}
		}
	}
}

// findPreviousStep returns the index of the last step before i that is not an absence.
func (m *matcher) findPreviousStep(i int) int {
	for m.steps[i-1].Absent {
		i--
	}
	return i - 1
}

// isLive reports whether a can still complete: it overlaps no emitted match, and started within the time limit.
func (m *matcher) isLive(p *matchState, a partialMatch) bool {
	return a.First > p.LastConsumed && p.At <= a.Start+m.within
}

// matchStep returns the latest-starting partial match that completes step i with event e, or the zero value.
func (m *matcher) matchStep(key *pipeline.Key, p *matchState, i int, e event) partialMatch {
	a, s := partialMatch{Start: e.At, First: p.EventCount}, m.steps[i]
	if i > 0 {
		a = p.BestByStep[m.findPreviousStep(i)]
	}
	if s.Times > 1 {
		n := p.CountByStep[i]
		ring := func(n int64) pipeline.State[partialMatch] {
			return repetitionStarts.At(keyedstate.Suffix(int64(i), n%s.Times))
		}
		if !m.isLive(p, a) && n > 0 { // an absence prevents a new repetition, but does not cancel one in progress
			a, _ = ring(n - 1).Get(key)
		}
		ring(n).SetUntil(key, a, m.getExpiry(e.At))
		if p.CountByStep[i]++; n+1 < s.Times {
			return partialMatch{}
		}
		a, _ = ring(n + 1).Get(key)
	}
	if a.Last = p.EventCount; s.Name != "" {
		a.Tuples = append(slices.Clip(a.Tuples), e.Tuple)
	}
	return a
}

// emitDueMatches emits the pending matches whose interval ended before time at.
func (m *matcher) emitDueMatches(key *pipeline.Key, out *pipeline.Output, p *matchState, at int64) {
	for ; p.Pending[0] < p.Pending[1]; p.dropPending(key) {
		a, _ := pendingMatches.At(keyedstate.Suffix(p.Pending[0])).Get(key)
		if at <= a.Start+m.within {
			return
		} else if a.First > p.LastConsumed {
			m.emitMatch(key, out, p, a, a.Start+m.within)
		}
	}
}

func (p *matchState) dropPending(key *pipeline.Key) {
	pendingMatches.At(keyedstate.Suffix(p.Pending[0])).Delete(key)
	p.Pending[0]++
}

func (m *matcher) emitMatch(key *pipeline.Key, out *pipeline.Output, p *matchState, a partialMatch, end int64) {
	values := append(key.Values(), keyedstate.FromMicros(a.Start), keyedstate.FromMicros(end))
	for _, tuple := range a.Tuples {
		values = append(values, keyedstate.RawJSON(tuple))
	}
	out.Emit(pipeline.Record{Names: m.names, Values: values})
	p.LastConsumed = a.Last
}
