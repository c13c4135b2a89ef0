package engine

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"uuid"

	"example.com/headgate/internal/retry"
	"example.com/headgate/pipeline"
)

// unackedTuples tracks the tuples that a manual bolt has received and not yet acked or failed.
type unackedTuples struct {
	mu         sync.Mutex
	receivedAt map[*trackedTuple]int // the value of clock when each tuple was received
	clock      int                   // counts watchdog ticks, except during back-pressure or an outage

	sendMu  sync.Mutex
	blocked atomic.Bool
	router  *router
}

func (h *unackedTuples) addTuple(t *trackedTuple) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.receivedAt == nil {
		h.receivedAt = map[*trackedTuple]int{}
	}
	h.receivedAt[t] = h.clock
}

// removeTuple removes t, and reports whether it was present. It is absent if it timed out or was already acked or
// failed.
func (h *unackedTuples) removeTuple(t *trackedTuple) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, found := h.receivedAt[t]
	delete(h.receivedAt, t)
	return found
}

// advanceClock counts one watchdog tick, and returns the tuples that have timed out.
func (h *unackedTuples) advanceClock() (expired []*trackedTuple) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clock++
	for t, taken := range h.receivedAt {
		if h.clock-taken > ticksPerTimeout {
			expired = append(expired, t)
		}
	}
	return expired
}

func (t *boltTask) Ack(tuple *pipeline.Tuple) { t.ackTuple(fromPublic(tuple)) }

func (t *boltTask) Fail(tuple *pipeline.Tuple, cause error) { t.failTuple(fromPublic(tuple), cause) }

func (t *boltTask) ackTuple(tuple *trackedTuple) {
	if t.unacked.removeTuple(tuple) {
		t.g.ack(tuple)
		t.g.acked.notify()
	}
}

func (t *boltTask) failTuple(tuple *trackedTuple, cause error) {
	if !t.unacked.removeTuple(tuple) {
		return
	}
	if cause == nil {
		cause = errors.New("the bolt failed the tuple")
	}
	t.node.stats.recordFailure(cause)
	switch {
	case pipeline.IsPermanent(cause) || tuple.root.unanchored:
		t.g.sendToDeadLetters(t.node.Name, tuple, cause)
		t.g.ack(tuple)
		t.g.acked.notify()
	case pipeline.IsOutage(cause):
		t.g.replayEntries(tuple, cause, retry.Backoff(maxFailures))
	default:
		t.g.replayEntries(tuple, cause, retry.Backoff(t.g.failureCounts.increment(t.node, tuple, cause)-1))
	}
}

func (t *boltTask) CountFailure(cause error) { t.node.stats.recordFailure(cause) }

func (t *boltTask) SetOutage(cause error) {
	if cause != nil {
		t.monitor.outage.report(t.logger, "outage: waiting, nothing is lost", cause)
	} else if t.monitor.outage.clear() {
		t.logger.Info("the outage is over")
	}
}

func (t *boltTask) Send(s pipeline.EmitOptions) (tasks []int, err error) {
	anchors := make([]*trackedTuple, len(s.Anchors))
	for i, anchor := range s.Anchors {
		anchors[i] = fromPublic(anchor)
	}
	h := &t.unacked
	h.sendMu.Lock()
	defer h.sendMu.Unlock()
	h.blocked.Store(true)
	defer h.blocked.Store(false)
	guard, ok := h.newGuardTuple(anchors)
	if !ok {
		return nil, errors.New("an emission is anchored to a tuple that the bolt no longer holds: it was acked, failed or timed out")
	}
	if len(anchors) == 0 {
		anchors = []*trackedTuple{guard}
	}
	defer h.router.flush()
	defer t.g.ack(guard)
	err = recoverPanic(func() error {
		e := emission{tupleContent: newContent(s.Value), stream: t.node.findOutput(s.Stream, s.Task), direct: s.Task}
		h.router.emit(t, e, anchors, int(anchors[0].size))
		for _, index := range h.router.chosen {
			tasks = append(tasks, firstTaskID+index)
		}
		return nil
	})
	return tasks, err
}

// newGuardTuple returns a tuple that keeps the anchors' trees open until it is acked, in case another goroutine acks an
// anchor during an emission. It returns false if an anchor is already acked.
func (h *unackedTuples) newGuardTuple(anchors []*trackedTuple) (*trackedTuple, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, a := range anchors {
		if _, found := h.receivedAt[a]; !found {
			return nil, false
		}
	}
	guard := new(trackedTuple)
	switch len(anchors) {
	case 0:
		guard.id = uuid.NewV7()
		guard.root = newUnanchoredRoot(guard.id, time.Now().UnixMicro())
	case 1:
		guard.root, guard.otherRoots = anchors[0].root, anchors[0].otherRoots
	default:
		guard.root, guard.otherRoots = anchors[0].root, collectOtherRoots(anchors, anchors[0].root)
	}
	guard.addToTrees()
	return guard, true
}
