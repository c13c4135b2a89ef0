package pipeline

import (
	"context"

	"example.com/headgate/internal/handle"
)

// Spout is a topology's own source, such as a queue or a file. Its emissions are appended to the log, and are then as
// durable as a request that got a 201. Its properties are declared as a [Bolt]'s are.
type Spout interface {
	// Declare declares the spout's outputs, and returns what runs it.
	Declare(d *Declaration) (Feed, error)
}

// Feed emits until ctx ends or its source is exhausted. After an error or a panic it is called again, with backoff. It
// is also a [Spout] that declares no fields.
type Feed func(ctx context.Context, out *Feeder) error

// Declare implements [Spout].
func (f Feed) Declare(d *Declaration) (Feed, error) { d.Output(); return f, nil }

// SpoutSpec is one spout.
type SpoutSpec struct {
	Name  string
	Spout Spout
	// Fields, Origin and Use are as for a [BoltSpec].
	Fields      []string
	Origin, Use string
}

// Spout adds a spout, and returns its own stream.
func (s *Spec) Spout(name string, spout Spout) Stream[any] {
	s.Spouts = append(s.Spouts, SpoutSpec{Name: name, Spout: spout})
	return From(name)
}

// Feeder appends a spout's emissions to the log. It is safe for concurrent use.
type Feeder struct {
	TaskInfo
	feederHandle
}

type feederHandle = handle.Handle[feederRuntime]

// feederRuntime is implemented by the engine.
type feederRuntime interface {
	Emit(stream string, value any, done func(error))
}

// Emit is [Feeder.EmitTo] on the spout's own stream.
func (f *Feeder) Emit(value any, done func(error)) { f.EmitTo("", value, done) }

// EmitTo queues value for the log, and blocks while the topology is far behind. Unless it is nil, done is then called
// from any goroutine: with nil (the ack) once value is on disk, or with an error (the fail) if it may not be.
func (f *Feeder) EmitTo(stream string, value any, done func(error)) {
	handle.Get(&f.feederHandle).Emit(stream, value, done)
}
