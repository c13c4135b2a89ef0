// Package bolts holds the ready bolts. Each is a struct whose fields are its properties under `with:` in YAML.
package bolts

import (
	"context"

	"example.com/headgate/internal/engine"
	"example.com/headgate/pipeline"
)

// Discard acks each tuple and does nothing with it.
type Discard struct {
	_ pipeline.About `label:"Discard" help:"Acks each tuple and does nothing with it." in:"any tuples" pure:"true"`
}

// Declare implements [pipeline.Bolt].
func (Discard) Declare(*pipeline.Declaration) (pipeline.Executor, error) {
	return pipeline.Batch(func(context.Context, []*pipeline.Tuple, *pipeline.Output) error { return nil }), nil
}

// Log writes each tuple to the process's log, and passes it on.
type Log struct {
	_ pipeline.About `label:"Log" help:"Writes each tuple to the process's log." in:"any tuples" out:"the same tuples"`
}

// Declare implements [pipeline.Bolt].
func (Log) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	engine.DeclarePassThrough(d)
	return pipeline.Open(func(task *pipeline.Task) (pipeline.Executor, error) {
		logger := task.Logger()
		return pipeline.Auto(func(_ context.Context, t *pipeline.Tuple, out *pipeline.Output) error {
			value, err := t.JSON()
			logger.Info("tuple", "stream", t.Schema().Name, "entry", t.EntryID(), "value", string(value), engine.GetTraceAttr(t))
			out.Emit(t)
			return err
		}), nil
	}), nil
}
