package pipeline

import (
	"reflect"

	"example.com/headgate/internal/value"
)

// Describer is a [Stream] of any type, or a [Schema].
type Describer interface {
	Describe() Schema
}

// Stream is a named stream whose tuples hold a T. Given to a bolt, it is one of that bolt's inputs.
type Stream[T any] struct {
	name     string
	grouping Grouping
}

// NewStream names a stream of T. When T is a struct, its JSON fields are the stream's fields.
func NewStream[T any](name string) Stream[T] { return Stream[T]{name: name} }

// From names a stream of any type: a route's, a bolt's own, or "bolt.stream".
func From(name string) Stream[any] { return NewStream[any](name) }

// Describe returns the stream's name and fields.
func (s Stream[T]) Describe() Schema {
	return value.NewSchema(s.name, reflect.TypeFor[T]())
}

// Emit makes an emission of value on s.
func (s Stream[T]) Emit(value T) Emission { return Emission{Stream: s.name, Value: value} }

// Shuffle spreads the stream's tuples evenly over a bolt's tasks. It is the default.
func (s Stream[T]) Shuffle() Stream[T] { return s.grouped(Grouping{Kind: Shuffle}) }

// Fields sends tuples that agree on these fields to the same task, in order.
func (s Stream[T]) Fields(fields ...string) Stream[T] {
	return s.grouped(Grouping{Kind: Fields, Fields: fields})
}

// PartialKey is [Stream.Fields] with two tasks for each key, so that a hot key does not overload one task.
func (s Stream[T]) PartialKey(fields ...string) Stream[T] {
	return s.grouped(Grouping{Kind: PartialKey, Fields: fields})
}

// All sends each tuple to every task.
func (s Stream[T]) All() Stream[T] { return s.grouped(Grouping{Kind: All}) }

// Global sends every tuple to the first task.
func (s Stream[T]) Global() Stream[T] { return s.grouped(Grouping{Kind: Global}) }

// Direct lets the sender pick the task, with [Output.EmitDirect] or [EmitOptions].Task.
func (s Stream[T]) Direct() Stream[T] { return s.grouped(Grouping{Kind: Direct}) }

// Custom sends a tuple to the tasks that choose returns, by index from 0. It must be safe for concurrent use.
func (s Stream[T]) Custom(choose func(tuple *Tuple, tasks int) []int) Stream[T] {
	return s.grouped(Grouping{Kind: Custom, Choose: choose})
}

func (s Stream[T]) grouped(g Grouping) Stream[T] { return Stream[T]{s.name, g} }

func (s Stream[T]) apply(b *BoltSpec) {
	b.From = append(b.From, Input{Stream: s.Describe(), Grouping: s.grouping})
}

// Emission is a value to emit on a stream. In the log it becomes an entry.
type Emission struct {
	Stream string
	Value  any
}
