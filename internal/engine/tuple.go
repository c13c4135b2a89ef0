package engine

import (
	"time"

	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// trackedTuple implements [pipeline.Tuple]. It is one delivery of a value to one task, tracked in its entries' tuple trees.
type trackedTuple struct {
	public pipeline.Tuple
	tupleContent
	stream *stream
	id     pipeline.ID
	path   emissionPath

	root          *root    // of the latest entry that the tuple derives from
	otherRoots    *[]*root // of earlier entries, if the tuple has several anchors
	edge          uint64   // the random value that this delivery XORs into those roots
	emitted       uint32   // how many tuples are anchored to it so far
	size          uint32   // an estimate of its bytes, for the queues
	combinedCount uint32   // how many equal tuples were combined into this one; the sender writes it until the micro-batch has drained
	sender        uint16   // a task's id, or 0 for the log
	retries       uint8
	isEmptyMarker bool // the tuple is a placeholder, so that a query's Gather runs even with no tuples
}

type tupleContent struct {
	value any
	json  []byte
}

// toPublic returns t as bolts see it. Tuples are copied by value on their way, so the link is made only here.
func (t *trackedTuple) toPublic() *pipeline.Tuple {
	if link := handle.Pointer(&t.public); *link != t {
		*link = t
	}
	return &t.public
}

func toPublicTuples(tuples []*trackedTuple) []*pipeline.Tuple {
	public := make([]*pipeline.Tuple, len(tuples))
	for i, t := range tuples {
		public[i] = t.toPublic()
	}
	return public
}

func fromPublic(t *pipeline.Tuple) *trackedTuple { return (*handle.Pointer(t)).(*trackedTuple) }

func (t *trackedTuple) ID() pipeline.ID { return t.id }

func (t *trackedTuple) EntryID() pipeline.ID { return t.root.ID }

func (t *trackedTuple) Received() time.Time { return time.UnixMicro(t.root.Received).UTC() }

func (t *trackedTuple) Version() int64 { return t.root.version }

func (t *trackedTuple) SenderID() int { return max(int(t.sender), logTaskID) }

func (t *trackedTuple) Schema() pipeline.Schema { return t.stream.Schema }

func (t *trackedTuple) JSON() ([]byte, error) {
	if t.json == nil {
		encoded, err := value.AppendJSON(nil, t.value)
		if err != nil {
			return nil, pipeline.Permanent(err)
		}
		t.json = encoded
	}
	return t.json, nil
}
