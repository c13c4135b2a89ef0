package engine

import (
	"encoding/binary"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// stageBytes is how many bytes of outbox tuples a task buffers before it writes them to the store.
const stageBytes = 2 << 20

// keyedOperator runs one task of a stateful bolt. It buffers tuples during a micro-batch, and then calls the bolt for
// them.
type keyedOperator struct {
	task              *boltTask
	buffered          []bufferedTuple
	keyEncoder        value.KeyEncoder
	cache             state.Cache
	timers            state.Timers
	timerPrefixLength int
	publicKey         pipeline.Key // refers to key

	// Valid during one chunk:
	bolt          *boltState
	watermark     int64
	position      outboxPosition
	key           keyContext
	action        func(*trackedTuple) error
	current       [1]*trackedTuple
	outbox        []state.KeyValue
	unstagedBytes int
	emitted       uint64
	reporting     bool // Changed is being called; order then matters only within each key
}

// batchChunk is the range tuples[start:end] of a micro-batch, with every timer that becomes due in it.
type batchChunk struct {
	bolt             *boltState
	batchID          int64
	tuples           []bufferedTuple // the whole micro-batch
	start, end       int
	dueTimers        []state.KeyValue
	timerLimit       string // every stored timer with a lower key is in dueTimers
	watermark        int64  // at the end of the chunk
	beforeCheckpoint bool   // a checkpoint follows
}

func newKeyedOperator(t *boltTask) *keyedOperator {
	op := &keyedOperator{task: t, cache: state.NewCache(t.g.store, t.node.Name, t.g.cancel), timerPrefixLength: len(state.TimerPrefix(t.node.Name))}
	*handle.Pointer(&op.publicKey) = &op.key
	return op
}

// processBatch calls the bolt for the tuples and timers of s whose keys belong to this task. Every task iterates over
// all tuples, so each knows the watermark at each step, and results do not depend on the number of tasks.
func (op *keyedOperator) processBatch(s batchChunk) (err error) {
	t, n := op.task, op.task.node
	t.call = op.applyAction
	defer n.stats.addBusyTime(time.Now())
	defer func() { t.call = op.bufferTuple }()
	op.bolt, op.watermark = s.bolt, s.bolt.Watermark
	op.timers.Begin(s.timerLimit)
	op.position = outboxPosition{batchID: s.batchID, node: n.index}
	for _, timer := range s.dueTimers {
		if _, key, _ := state.ParseTimerKey(timer.Key[op.timerPrefixLength:]); findTaskIndex(key, n.Parallelism) == t.index {
			op.timers.AddDue(timer)
		}
	}
	onTuple := func(tuple *trackedTuple) error {
		return n.state.Tuple(t.ctx, tuple.toPublic(), &op.publicKey, &t.out.public)
	}
	for i := s.start; i < s.end && t.ctx.Err() == nil; i++ {
		h := &s.tuples[i]
		op.position.cause, op.position.step = h.root.order, 2*i
		op.fireTimers(h.watermark, h.trackedTuple)
		if op.position.step++; h.task == t.index {
			op.callBolt(h.trackedTuple, h.key, h.time, onTuple)
			op.fireTimers(h.watermark, h.trackedTuple)
		}
	}
	var next *trackedTuple
	if op.position.cause, op.position.step = state.NoExpiry, 2*s.end; s.end < len(s.tuples) {
		next = s.tuples[s.end].trackedTuple
		op.position.cause = next.root.order
	}
	op.fireTimers(s.watermark, next)
	items := op.timers.TakeChanges()
	if limit := t.g.cacheLimit() / n.Parallelism; s.beforeCheckpoint || op.cache.Bytes > limit {
		err = op.reportChanges()
		items = append(items, op.cache.TakeChanges(op.watermark, limit)...)
	}
	return errors.Join(err, t.g.writeBatch(items), op.stageOutbox())
}

// fireTimers fires the timers up to until, and advances the watermark to it. cause is the tuple that advances it, or
// nil.
func (op *keyedOperator) fireTimers(until int64, cause *trackedTuple) {
	for t := op.task; op.timers.HasDue() && t.ctx.Err() == nil; {
		name, types, ok := op.timers.PopDue(op.timerPrefixLength, until)
		if !ok {
			break
		}
		at, text, tag := state.ParseTimerKey(name[op.timerPrefixLength:])
		key := storedKey{text, types}
		op.watermark = max(op.watermark, at)
		timer := pipeline.Timer{At: time.UnixMicro(at).UTC(), Tag: tag}
		op.callBolt(op.newSyntheticTuple("timer", name, key, at, cause), key, at, func(*trackedTuple) error {
			if t.node.state.Timer == nil {
				return pipeline.Permanent(errors.New("the bolt set a timer but has no Timer function"))
			}
			return t.node.state.Timer(t.ctx, timer, &op.publicKey, &t.out.public)
		})
	}
	op.watermark = until
}

// reportChanges calls the bolt's Changed function for each state value that changed since the last checkpoint.
func (op *keyedOperator) reportChanges() error {
	t := op.task
	if t.node.state.Changed == nil {
		return nil
	} else if err := op.stageOutbox(); err != nil {
		return err
	}
	op.reporting = true
	defer func() { op.reporting = false }()
	unique := string(state.AppendOrdered(binary.AppendUvarint(nil, uint64(op.position.step)), op.position.batchID))
	for fullName, types := range op.cache.DirtyNames {
		text, name, _ := strings.Cut(fullName, "\x00")
		key := storedKey{text, types}
		op.callBolt(op.newSyntheticTuple("change", fullName+unique, key, time.Now().UnixMicro(), nil), key, op.watermark, func(*trackedTuple) error {
			defer op.rollbackCall()
			return t.node.state.Changed(t.ctx, name, &op.publicKey, &t.out.public)
		})
	}
	return op.stageOutbox()
}

// newSyntheticTuple returns a tuple for a Timer or Changed call. It is the parent of the call's emissions, and the dead
// letter if the call fails.
func (op *keyedOperator) newSyntheticTuple(kind, name string, key storedKey, micros int64, cause *trackedTuple) *trackedTuple {
	seed, received := xxhash.Sum64String(name)^op.task.node.salt, time.Now().UnixMicro()
	if cause != nil {
		seed, received = seed^hashID(cause.id), cause.root.Received
	}
	var id pipeline.ID
	binary.BigEndian.PutUint64(id[:], uint64(max(micros, 0))/1000<<16|7<<12)
	root := newUnanchoredRoot(deriveID(id, seed), received)
	root.stateDepth = op.task.node.stateDepth
	return &trackedTuple{value: syntheticValue{kind, key}, stream: noStream, id: root.ID, root: root}
}

// syntheticValue is the value of a synthetic tuple. Its JSON is {"KIND":[KEY]}.
type syntheticValue struct {
	kind string
	key  storedKey
}

var noStream = new(stream)

func (s syntheticValue) AppendJSON(dst []byte) []byte {
	return append(append(append(dst, `{"`+s.kind+`":`...), s.key.formatJSON()...), '}')
}

// callBolt runs action for one tuple and key, with retries, and adds its emissions to the outbox.
func (op *keyedOperator) callBolt(tuple *trackedTuple, key storedKey, at int64, action func(*trackedTuple) error) {
	t := op.task
	op.key, op.action, op.current[0] = keyContext{key, op, at}, action, tuple
	if !t.executeWithRetries(op.current[:]) || len(t.out.emissions) == 0 {
		return
	}
	sortKey := key.text
	if op.reporting {
		sortKey = strconv.Itoa(t.index)
	}
	for _, e := range t.out.emissions {
		sent := newChildTuple(op.current[:], t.node.salt)
		sent.tupleContent, sent.stream = e.tupleContent, e.stream
		if op.emitted++; len(e.stream.subscribers) > 0 {
			item := state.KeyValue{Key: op.position.encodeKey(op.watermark, sortKey, op.emitted), Value: marshalOutbox(&sent, t.node.stateDepth+1, "")}
			op.outbox, op.unstagedBytes = append(op.outbox, item), op.unstagedBytes+len(item.Key)+len(item.Value)
		} else if t.g.isTracingTuples() { // with no subscriber, no router will notify the watchers
			t.g.notifyWatchers(sent)
		}
	}
	t.node.stats.emitted.Add(uint64(len(t.out.emissions)))
	t.out.clear()
	if op.unstagedBytes > stageBytes {
		if err := op.stageOutbox(); err != nil {
			t.g.cancel(err)
		}
	}
}

// applyAction runs the current action atomically: its state and timer changes are kept only if it succeeds.
func (op *keyedOperator) applyAction(tuples []*trackedTuple) error {
	defer op.rollbackCall()
	if err := op.action(tuples[0]); err != nil {
		return err
	}
	for i := range op.task.out.emissions {
		if e := &op.task.out.emissions[i]; e.json == nil {
			e.tupleContent = tupleContent{json: value.MustEncode(e.value)}
		}
	}
	op.cache.CommitCall()
	op.timers.CommitCall()
	return nil
}

func (op *keyedOperator) rollbackCall() {
	op.cache.RollbackCall()
	op.timers.RollbackCall()
}

func (op *keyedOperator) stageOutbox() error {
	defer func() { op.outbox, op.unstagedBytes = nil, 0 }()
	if g := op.task.g; op.reporting || g.statefulTaskCount == 1 { // no other task's tuple sorts between these, so they can be packed
		return g.writeBatch(state.Pack(op.outbox, g.maxPending))
	}
	return op.task.g.writeBatch(op.outbox)
}
