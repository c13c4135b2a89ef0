package bolts

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/headgate/expression"
	"example.com/headgate/internal/engine"
	"example.com/headgate/pipeline"
)

// Filter emits the tuples for which the condition Where is true.
type Filter struct {
	_ pipeline.About `label:"Filter" help:"Passes on the tuples that meet a condition." in:"any tuples" out:"the tuples that meet the condition" pure:"true"`

	Where string `json:"where" validate:"required" help:"The condition that a tuple must meet."`
}

// Declare implements [pipeline.Bolt].
func (f Filter) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	where, err := expression.Condition(f.Where, d.Inputs...)
	engine.DeclarePassThrough(d)
	return pipeline.Auto(func(_ context.Context, t *pipeline.Tuple, out *pipeline.Output) error {
		matches, err := where.Test(t)
		if matches {
			out.Emit(t)
		}
		return err
	}), err
}

// Switch sends each tuple to the stream of the first case that is true, or to the bolt's own stream if none is.
type Switch struct {
	_ pipeline.About `label:"Switch" help:"Sends each tuple to a named stream, by conditions." in:"any tuples" out:"the tuples that meet no case; CASE: the tuples that meet that case" pure:"true"`

	Cases pipeline.Pairs[string] `json:"cases" validate:"required,min=1" help:"Each stream's name and its condition, in order. Other bolts read it as BOLT.NAME."`
	All   bool                   `json:"all,omitempty" help:"Send a tuple to every case that holds, not only to the first."`
}

// Declare implements [pipeline.Bolt].
func (s Switch) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	engine.DeclarePassThrough(d)
	conditions, errs := make([]*expression.Expression, len(s.Cases)), make([]error, len(s.Cases))
	for i, c := range s.Cases {
		if conditions[i], errs[i] = expression.Condition(c.Value, d.Inputs...); c.Name == "" || strings.ContainsAny(c.Name, ".\x00") {
			errs[i] = fmt.Errorf("case name %q is not a valid stream name: use a non-empty name without dots", c.Name)
		}
		d.Emits(pipeline.Schema{Name: c.Name, Fields: d.Fields()})
	}
	return pipeline.Auto(func(_ context.Context, t *pipeline.Tuple, out *pipeline.Output) error {
		sent := false
		for i := 0; i < len(conditions) && (s.All || !sent); i++ {
			if matches, err := conditions[i].Test(t); err != nil {
				return err
			} else if matches {
				out.EmitTo(s.Cases[i].Name, t)
				sent = true
			}
		}
		if !sent {
			out.Emit(t)
		}
		return nil
	}), errors.Join(errs...)
}
