package pipeline

import (
	"context"
	"time"

	"example.com/headgate/internal/handle"
)

// Task is one running instance of a bolt. One goroutine calls its executor; its methods may be called from any.
type Task struct{ taskHandle }

type taskHandle = handle.Handle[taskRuntime]

// taskRuntime is implemented by the engine.
type taskRuntime interface {
	TaskInfo
	Context() context.Context
	OnClose(f func())
	OnTick(interval time.Duration, f func() error)
	OnFlush(f func() error)
	Ack(tuple *Tuple)
	Fail(tuple *Tuple, cause error)
	CountFailure(cause error)
	SetOutage(cause error)
	Send(options EmitOptions) ([]int, error)
	Park(tuple *Tuple)
	Resume(tuple *Tuple)
}

func (t *Task) runtime() taskRuntime { return handle.Get(&t.taskHandle) }

// Context returns a context that ends when the task stops.
func (t *Task) Context() context.Context { return t.runtime().Context() }

// OnClose registers f to be called when the task stops. Call it in an [Open].
func (t *Task) OnClose(f func()) { t.runtime().OnClose(f) }

// OnTick registers f to be called about once per interval, between tuples. Call it in an [Open].
func (t *Task) OnTick(interval time.Duration, f func() error) { t.runtime().OnTick(interval, f) }

// OnFlush registers f to be called when the topology waits for a [Manual] bolt to ack or fail all its tuples: before each
// checkpoint of state, and in a query. f is called again if more tuples arrive during that wait. Call it in an [Open].
func (t *Task) OnFlush(f func() error) { t.runtime().OnFlush(f) }

// Ack reports that a [Manual] bolt has processed tuple. A second call, or one after the timeout, does nothing.
func (t *Task) Ack(tuple *Tuple) { t.runtime().Ack(tuple) }

// Fail reports that a [Manual] bolt could not process tuple, so that its entry is replayed. The fifth failure makes a
// dead letter. A [Permanent] cause makes one at once, and an [Outage] does not count as a failure.
func (t *Task) Fail(tuple *Tuple, cause error) { t.runtime().Fail(tuple, cause) }

// CountFailure adds a failure that the bolt retries by itself to the bolt's metrics and last error.
func (t *Task) CountFailure(cause error) { t.runtime().CountFailure(cause) }

// SetOutage shows in the topology's status that a [Manual] bolt is waiting for an external service, and suspends its
// tuples' timeouts. A nil cause ends the outage.
func (t *Task) SetOutage(cause error) { t.runtime().SetOutage(cause) }

// EmitOptions describes an emission for [Task.Send].
type EmitOptions struct {
	// Stream is one that the bolt declared with [Declaration.Emits], or "" for its own.
	Stream string
	Value  any
	// Anchors are tuples that the bolt has not yet acked or failed. With none the emission is unanchored: no entry waits
	// for it, a crash may lose it, and its first failure makes it a dead letter.
	Anchors []*Tuple
	// Task, if not 0, is the subscriber that gets the emission by the direct grouping.
	Task int
}

// Emit is [Task.Send] on the bolt's own stream.
func (t *Task) Emit(value any, anchors ...*Tuple) error {
	_, err := t.Send(EmitOptions{Value: value, Anchors: anchors})
	return err
}

// Send emits a tuple at once, and returns the ids of the tasks that get it. It blocks while their queues are full.
func (t *Task) Send(options EmitOptions) (tasks []int, err error) { return t.runtime().Send(options) }

// Park lets a stateful topology checkpoint without waiting for a tuple that a [Manual] bolt cannot ack yet. The
// checkpoint stores the tuple instead. The bolt must call [Task.Resume] before it anchors to, acks or fails the tuple.
// Emissions anchored to it may then reach stateful bolts out of log order. Park does nothing in a stateless topology, or
// while 32 MiB are parked.
func (t *Task) Park(tuple *Tuple) { t.runtime().Park(tuple) }

// Resume undoes [Task.Park], and does nothing for a tuple that is not parked. It blocks while a micro-batch is finishing.
func (t *Task) Resume(tuple *Tuple) { t.runtime().Resume(tuple) }
