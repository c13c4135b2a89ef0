package pipeline

import (
	"fmt"
	"iter"
	"reflect"
	"time"
	"uuid"

	"example.com/headgate/internal/handle"
)

// ID identifies an entry or a tuple. It is a time-ordered UUID that is the same on every replay.
type ID = uuid.UUID

// Tuple is one delivery of a value to one bolt. It holds a Go value, or JSON that is decoded on demand. Other bolts may
// share that value, so a bolt must not change it. A Tuple is not safe for concurrent use.
type Tuple struct{ tupleHandle }

type tupleHandle = handle.Handle[tupleRuntime]

// tupleRuntime is implemented by the engine.
type tupleRuntime interface {
	ID() ID
	EntryID() ID
	Received() time.Time
	Version() int64
	SenderID() int
	Schema() Schema
	JSON() ([]byte, error)
	Field(path string) (any, bool)
	Fields() iter.Seq2[string, any]
	Record() Record
	Trace() (parent, state string)
	// GoValue returns the emitted Go value, or nil if the tuple is only JSON.
	GoValue() any
	// Decode unmarshals the tuple's JSON into the pointer target.
	Decode(target any) error
}

func (t *Tuple) runtime() tupleRuntime { return handle.Get(&t.tupleHandle) }

// ID returns the tuple's own id, the field meta.tuple. A tuple straight from the log has its entry's id.
func (t *Tuple) ID() ID { return t.runtime().ID() }

// EntryID returns the id of the log entry that the tuple derives from, the field meta.id.
func (t *Tuple) EntryID() ID { return t.runtime().EntryID() }

// Received returns when the tuple's entry was logged, the field meta.received.
func (t *Tuple) Received() time.Time { return t.runtime().Received() }

// Version returns the tuple's write timestamp in microseconds. It is the same on a replay, and higher for a later entry.
func (t *Tuple) Version() int64 { return t.runtime().Version() }

// Task returns the id of the task that emitted the tuple.
func (t *Tuple) Task() int { return t.runtime().SenderID() }

// Schema describes the stream that the tuple arrived on. Its name is the field meta.stream.
func (t *Tuple) Schema() Schema { return t.runtime().Schema() }

// JSON returns the tuple's value as JSON, which the caller must not change.
func (t *Tuple) JSON() ([]byte, error) { return t.runtime().JSON() }

// Field returns a field by name, by a dotted path into nested values, or a meta field. [Type] lists the Go types that
// it returns.
func (t *Tuple) Field(path string) (value any, present bool) { return t.runtime().Field(path) }

// Fields yields the tuple's fields, in order.
func (t *Tuple) Fields() iter.Seq2[string, any] { return t.runtime().Fields() }

// Record returns a copy of the tuple's fields, which the caller may change and emit.
func (t *Tuple) Record() Record { return t.runtime().Record() }

// Trace returns the W3C traceparent and tracestate headers of the entry's request, or empty strings.
func (t *Tuple) Trace() (parent, state string) { return t.runtime().Trace() }

// Value returns the tuple's value as a T, and decodes it if it is not one already. Its error is [Permanent].
func Value[T any](t *Tuple) (T, error) {
	if emitted, ok := t.runtime().GoValue().(T); ok {
		return emitted, nil
	}
	var decoded T
	if err := t.runtime().Decode(&decoded); err != nil {
		return decoded, Permanent(fmt.Errorf("the tuple is not a %v: %w", reflect.TypeFor[T](), err))
	}
	return decoded, nil
}
