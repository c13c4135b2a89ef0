package engine

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"

	"example.com/headgate/pipeline"
)

// maxEmissions limits a bolt's emissions for one tuple. Beyond it, the tuple is a dead letter.
const maxEmissions = 1_000_000

// outputBuffer implements [pipeline.Output]. It holds a call's emissions until the call has succeeded.
type outputBuffer struct {
	public    pipeline.Output
	node      *node
	parent    *trackedTuple
	limit     int
	emissions []emission
}

type emission struct {
	tupleContent
	stream *stream
	parent *trackedTuple // nil for the whole batch
	direct int
}

func (o *outputBuffer) Emit(task int, stream string, value any) {
	if len(o.emissions) >= o.limit {
		panic(pipeline.Permanent(fmt.Errorf("the bolt emitted more than %d tuples for this one", maxEmissions)))
	}
	o.emissions = append(o.emissions, emission{newContent(value), o.node.findOutput(stream, task), o.parent, task})
}

func (o *outputBuffer) SetAnchor(tuple *pipeline.Tuple) { o.parent = fromPublic(tuple) }

// begin prepares for one call of the bolt.
func (o *outputBuffer) begin(tuples []*trackedTuple) {
	o.parent, o.limit = nil, len(o.emissions)+maxEmissions
	if len(tuples) == 1 {
		o.parent = tuples[0]
	}
}

func (o *outputBuffer) clear() {
	clear(o.emissions)
	o.emissions = o.emissions[:0]
}

// discardFailed removes the emissions from index start on whose parent failed.
func (o *outputBuffer) discardFailed(start int, failed func(parent *trackedTuple) bool) {
	kept := slices.DeleteFunc(o.emissions[start:], func(e emission) bool { return failed(e.parent) })
	o.emissions = o.emissions[:start+len(kept)]
}

// findOutput finds the stream of an emission, and checks that it can be delivered.
func (n *node) findOutput(name string, direct int) *stream {
	s := n.outputs[name]
	if s == nil {
		panic(pipeline.Permanent(fmt.Errorf("the bolt emitted on stream %q, which it did not declare", name)))
	}
	takes := func(to *subscription) bool { return to.Kind == pipeline.Direct && to.node.hasTask(direct) }
	if direct != 0 && !slices.ContainsFunc(s.subscribers, takes) {
		panic(pipeline.Permanent(fmt.Errorf("task %d does not read stream %q with the direct grouping", direct, s.Name)))
	}
	if direct == 0 && s.direct {
		panic(pipeline.Permanent(fmt.Errorf("stream %q is read with the direct grouping, so an emission must name a task", s.Name)))
	}
	return s
}

func newContent(value any) tupleContent {
	switch v := value.(type) {
	case *pipeline.Tuple:
		t := fromPublic(v)
		if t.stream.defaultedField != "" {
			return tupleContent{value: v.Record()} // the output stream may not declare the default
		}
		return t.tupleContent
	case jsontext.Value:
		if !v.IsValid() {
			panic(pipeline.Permanent(fmt.Errorf("the bolt emitted invalid JSON: %.80q", []byte(v))))
		}
		return tupleContent{json: v}
	}
	return tupleContent{value: value}
}

// emit sends one emission, anchored to parents. share estimates the size of a value that is not yet JSON.
func (r *router) emit(from *boltTask, e emission, parents []*trackedTuple, share int) {
	t := newChildTuple(parents, from.node.salt)
	t.tupleContent, t.stream, t.sender = e.tupleContent, e.stream, uint16(from.ID())
	if t.size = uint32(len(e.json) + tupleOverhead); e.json == nil {
		t.size = uint32(max(share, tupleOverhead))
	}
	from.node.stats.emitted.Add(1)
	r.send(&t, e.direct)
}
