package engine

import (
	"errors"
	"fmt"
	"slices"

	"example.com/headgate/pipeline"
)

// open prepares the task to call executor.
func (t *boltTask) open(executor pipeline.Executor) error {
	t.batchSize = 1
	switch f := executor.(type) {
	case pipeline.Auto:
		t.call = func(tuples []*trackedTuple) error { return f(t.ctx, tuples[0].toPublic(), &t.out.public) }
	case pipeline.Batch:
		t.batchSize = t.node.batchSize
		t.call = func(tuples []*trackedTuple) error { return f(t.ctx, toPublicTuples(tuples), &t.out.public) }
	case pipeline.Gather:
		t.indivisibleBatch = true
		t.call = func(tuples []*trackedTuple) error { return t.callGather(f, tuples) }
	case pipeline.Manual:
		t.manual = true
		t.call = func(tuples []*trackedTuple) error { return f(t.ctx, tuples[0].toPublic(), &t.public) }
	case pipeline.Stateful:
		if t.node.state == nil {
			return errors.New("a Stateful must be returned by Declare, not by an Open")
		}
		t.operator = newKeyedOperator(t)
		t.call = t.operator.bufferTuple
	case pipeline.Open:
		opened, err := f(&t.public)
		if err != nil {
			return err
		}
		return t.open(opened)
	default:
		return fmt.Errorf("executor of type %T is not an Auto, Batch, Gather, Manual, Stateful or Open", executor)
	}
	return nil
}

func (t *boltTask) callGather(f pipeline.Gather, tuples []*trackedTuple) error {
	if !slices.ContainsFunc(tuples, func(tuple *trackedTuple) bool { return tuple.otherRoots != nil }) {
		t.out.parent = tuples[0] // all tuples are in one tree, so one anchor is enough
	}
	if tuples[0].isEmptyMarker {
		return f(t.ctx, nil, &t.out.public)
	}
	return f(t.ctx, toPublicTuples(tuples), &t.out.public)
}
