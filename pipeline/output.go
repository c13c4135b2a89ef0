package pipeline

import "example.com/headgate/internal/handle"

// Output collects the emissions of one call of a bolt. They are sent only for tuples that succeed.
//
// A value is a struct, a [Record], a map, or anything else that encodes as JSON. A *[Tuple] emits that tuple's value.
type Output struct{ outputHandle }

type outputHandle = handle.Handle[outputRuntime]

// outputRuntime is implemented by the engine.
type outputRuntime interface {
	Emit(task int, stream string, value any)
	SetAnchor(tuple *Tuple)
}

// Emit emits value on the bolt's own stream.
func (o *Output) Emit(value any) { o.EmitDirect(0, "", value) }

// EmitTo emits value on a stream that the bolt declared with [Declaration.Emits].
func (o *Output) EmitTo(stream string, value any) { o.EmitDirect(0, stream, value) }

// EmitDirect emits value to task, one of [Task.Subscribers], which must read stream with the direct grouping.
func (o *Output) EmitDirect(task int, stream string, value any) {
	handle.Get(&o.outputHandle).Emit(task, stream, value)
}

// For anchors the next emissions to one tuple of a batch. Until it is called they are anchored to the whole batch, and
// so get other ids when a replay forms other batches.
func (o *Output) For(tuple *Tuple) *Output {
	handle.Get(&o.outputHandle).SetAnchor(tuple)
	return o
}
