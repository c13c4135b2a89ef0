package shell

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"example.com/headgate/internal/multilang"
	"example.com/headgate/pipeline"
)

// The limits on unacked tuples in one subprocess. A batching bolt needs room for all tuples between two batches.
const (
	maxInFlightTuples = 16384
	maxInFlightBytes  = multilang.MaxMessage
)

// inFlightTuple is a tuple that is about to be sent to the subprocess, or was sent and is not yet acked or failed.
type inFlightTuple struct {
	tuple       *pipeline.Tuple
	values      jsontext.Value
	id          uint64        // the tuple's id in the multilang protocol
	maxInFlight int           // the subprocess's in-flight limit while this tuple is pending
	readAt      time.Duration // the session clock when a heartbeat confirmed that the subprocess read the tuple, or 0
}

// shellSession is the state of one subprocess of a shell task. Only one goroutine uses it.
//
// At most one heartbeat is outstanding. The subprocess reads in order, so its reply confirms that it has read every
// tuple sent before that heartbeat. A tuple's timeout starts at that confirmation.
type shellSession struct {
	*shellTask
	child *multilang.Child
	ready bool // the subprocess has answered a heartbeat, so it has finished initializing

	next          *inFlightTuple // received from the task, and waiting for in-flight capacity
	inFlight      map[uint64]*inFlightTuple
	inFlightBytes int
	maxInFlight   int // the lowest limit of any tuple sent since inFlight was last empty
	lastID        uint64

	// clock starts above zero, and does not advance while an emission is blocked by backpressure.
	clock                 time.Duration
	lastMessageAt         time.Duration
	heartbeatSentAt       time.Duration // 0 if no heartbeat is outstanding
	lastIDBeforeHeartbeat uint64
	reportedErr           error // the error that the subprocess has reported since its last ack
	hasPrimeSuspect       bool  // a tuple has been selected to run alone because of the crash or reportedErr
	lastIDBeforeReport    uint64
}

// run starts the subprocess, serves it until it ends, fails its in-flight tuples, and returns the reason that it ended.
func (s *shellSession) run() (err error) {
	if s.child, err = s.program.start(s.Context(), s); err == nil {
		err = s.exchangeMessages()
	}
	err = fmt.Errorf("program %q: %w", s.program.name, err)
	if s.Context().Err() != nil && s.reportedErr == nil {
		return err // the topology is stopping, or restarting from its checkpoint for an unrelated cause
	}
	for _, id := range slices.Sorted(maps.Keys(s.inFlight)) {
		s.failAfterCrash(s.inFlight[id], err)
	}
	return err
}

// childMessage is a message from the subprocess, with the error report, if any, that preceded it.
type childMessage struct {
	*multilang.Message
	errorReport string
}

// exchangeMessages sends tuples, ticks and heartbeats, and handles replies, until the subprocess ends or must be
// stopped.
func (s *shellSession) exchangeMessages() error {
	messages, receiveErr := make(chan childMessage, 64), error(nil)
	go func() {
		defer close(messages)
		defer s.child.Close()
		for {
			var m *multilang.Message
			if m, receiveErr = s.child.Receive(); receiveErr != nil {
				return
			}
			messages <- childMessage{m, s.child.TakeError()}
		}
	}()
	defer func() {
		s.child.Dismiss()
		for range messages { // drain until the subprocess has exited
			continue
		}
	}()
	interval := min(time.Second, s.Timeout()/4)
	heartbeats, ticks := time.Tick(interval), time.Tick(s.tick)
	s.clock, s.lastMessageAt = interval, interval
	for s.sendHeartbeat(); ; s.sendTuple() {
		incoming := s.incoming
		if s.next != nil {
			incoming = nil
		}
		select {
		case s.next = <-incoming:
		case m, ok := <-messages:
			if !ok {
				return receiveErr
			} else if err := s.handleMessage(m); err != nil {
				return err
			}
		case <-heartbeats:
			if s.clock += interval; s.clock-s.lastMessageAt > s.Timeout() {
				s.child.KillAsHung()
			}
			s.sendHeartbeat()
		case <-ticks:
			if s.ready {
				s.child.Post(multilang.Tick(s.tick))
			}
		case <-s.Context().Done():
			return s.Context().Err()
		}
	}
}

// sendTuple sends s.next to the subprocess, if the in-flight limits allow.
func (s *shellSession) sendTuple() {
	sent := s.next
	if sent == nil || !s.ready {
		return
	} else if len(s.inFlight) == 0 {
		s.maxInFlight = maxInFlightTuples
	} else if len(s.inFlight) >= min(s.maxInFlight, sent.maxInFlight) || s.inFlightBytes+len(sent.values) > maxInFlightBytes {
		return
	}
	s.lastID++
	sent.id = s.lastID
	s.inFlight[s.lastID], s.inFlightBytes, s.maxInFlight, s.next = sent, s.inFlightBytes+len(sent.values), min(s.maxInFlight, sent.maxInFlight), nil
	source, stream := toStormNames(sent.tuple.Schema().Name)
	s.child.Post(multilang.Tuple{ID: strconv.FormatUint(s.lastID, 10), Source: source, Stream: stream, Task: sent.tuple.Task(), Values: sent.values})
}

func (s *shellSession) sendHeartbeat() {
	if s.heartbeatSentAt == 0 {
		s.heartbeatSentAt, s.lastIDBeforeHeartbeat = s.clock, s.lastID
		s.child.Post(multilang.Heartbeat)
	}
}

// handleMessage handles one message from the subprocess. An error ends the session.
func (s *shellSession) handleMessage(m childMessage) error {
	if s.lastMessageAt = s.clock; m.errorReport != "" {
		s.reportedErr, s.lastIDBeforeReport, s.hasPrimeSuspect = fmt.Errorf("program %q: %s", s.program.name, m.errorReport), s.lastID, false
	}
	switch m.Command {
	case "emit":
		s.handleEmit(m.Message)
	case "ack":
		if sent := s.removeInFlight(m.ID); sent != nil {
			s.isolation.removeLimit(sent.tuple.ID())
			s.Ack(sent.tuple)
			s.reportedErr, s.hasPrimeSuspect = nil, false
		}
	case "fail":
		if sent := s.removeInFlight(m.ID); sent != nil && s.reportedErr != nil && sent.id <= s.lastIDBeforeReport {
			s.failAfterCrash(sent, s.reportedErr) // after an exception, a batching bolt fails its whole batch
		} else if sent != nil {
			s.Fail(sent.tuple, fmt.Errorf("program %q failed the tuple", s.program.name))
		}
	case "sync":
		if m.errorReport == "" { // pystorm follows each report with a sync of its own
			return s.checkTimeouts()
		}
	default:
		return fmt.Errorf("sent the unknown command %.80q", m.Command)
	}
	return nil
}

// handleEmit sends the emission m downstream. If that fails, the emission's anchors fail permanently.
func (s *shellSession) handleEmit(m *multilang.Message) {
	var anchors []*pipeline.Tuple
	for _, id := range m.Anchors {
		if sent := s.inFlight[parseTupleID(id)]; sent != nil { // nil for a tick, and for a tuple that is already acked or failed
			anchors = append(anchors, sent.tuple)
		}
	}
	var tasks []int
	stream, value, err := encodeEmission(s, m)
	if err == nil {
		tasks, err = s.Send(pipeline.EmitOptions{Stream: stream, Value: value, Anchors: anchors, Task: m.Task})
	}
	if m.WantsTasks() {
		s.child.Post(tasks)
	}
	if err == nil {
		return
	}
	if err = fmt.Errorf("program %q: %w", s.program.name, err); len(anchors) == 0 {
		s.CountFailure(err)
		s.Logger().Error("an emission with no anchor was lost", "error", err)
	}
	for _, id := range m.Anchors {
		if sent := s.removeInFlight(id); sent != nil {
			s.Fail(sent.tuple, pipeline.Permanent(err))
		}
	}
}

// checkTimeouts handles a heartbeat reply. It starts the timeout of each tuple sent before the heartbeat, and fails the
// tuples whose timeout has expired, in which case it returns an error.
func (s *shellSession) checkTimeouts() (err error) {
	if s.heartbeatSentAt == 0 {
		return nil
	}
	for id, sent := range s.inFlight {
		if sent.readAt == 0 && id <= s.lastIDBeforeHeartbeat {
			sent.readAt = s.clock
		} else if sent.readAt != 0 && s.heartbeatSentAt-sent.readAt > s.Timeout() {
			err = fmt.Errorf("did not ack or fail a tuple within %v (a batching bolt needs `tick`)", s.Timeout())
			s.Fail(sent.tuple, fmt.Errorf("program %q: %w", s.program.name, err))
			delete(s.inFlight, id)
		}
	}
	s.ready, s.heartbeatSentAt = true, 0
	return err
}

// failAfterCrash fails a tuple that was in flight when the subprocess crashed or reported an error. The failure counts
// against the tuple only if its in-flight limit was 1. Otherwise it is replayed with a lower limit: see
// [crashIsolation].
func (s *shellSession) failAfterCrash(sent *inFlightTuple, cause error) {
	switch {
	case s.reportedErr != nil && s.lastIDBeforeReport > 0 && sent.id > s.lastIDBeforeReport: // sent after the error, so not its cause
	case sent.maxInFlight == 1:
		s.Fail(sent.tuple, cause)
		return
	case !s.hasPrimeSuspect: // most programs work in order, so the oldest tuple is the likeliest cause
		s.isolation.limitInFlight(sent.tuple.ID(), 1)
		s.hasPrimeSuspect = true
	default:
		s.isolation.limitInFlight(sent.tuple.ID(), min(sent.maxInFlight, len(s.inFlight))/2)
	}
	s.Fail(sent.tuple, pipeline.Outage(cause))
}

// removeInFlight removes and returns the in-flight tuple with this id. It returns nil for a tick or an unknown id.
func (s *shellSession) removeInFlight(id jsontext.Value) *inFlightTuple {
	number := parseTupleID(id)
	sent := s.inFlight[number]
	if sent != nil {
		delete(s.inFlight, number)
		s.inFlightBytes -= len(sent.values)
	}
	return sent
}

// parseTupleID parses a tuple id from the subprocess. It returns 0 for any other id, such as a tick's.
func parseTupleID(id jsontext.Value) uint64 {
	number, _ := strconv.ParseUint(string(bytes.Trim(id, `"`)), 10, 64)
	return number
}
