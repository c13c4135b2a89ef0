// Package pattern implements the pattern bolt, which finds sequences of events for each key.
package pattern

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/bolts/internal/tuplefields"
	"example.com/headgate/expression"
	"example.com/headgate/pipeline"
)

// Options holds the properties of [example.com/headgate/bolts.Pattern], which documents each field.
type Options struct {
	Key    pipeline.Names
	Steps  []Step
	Within time.Duration
	Time   string
	Wait   time.Duration
}

// Step holds the properties of [example.com/headgate/bolts.Step], which documents each field.
type Step struct {
	Name   string
	Stream string
	Where  string
	Times  int64
	Absent bool
}

// Declare validates p against d, declares the output streams, and returns the executor.
func Declare(d *pipeline.Declaration, p Options) (pipeline.Executor, error) {
	keys, keyErr := tuplefields.Check(d, p.Key)
	getEventTime, timeErr := keyedstate.CompileEventTime(d, p.Time)
	errs := []error{keyErr, timeErr}
	m := &matcher{within: p.Within.Microseconds(), wait: p.Wait.Microseconds(), eventTime: getEventTime != nil}
	fields := []pipeline.Field{{Name: "start", Type: pipeline.Time}, {Name: "end", Type: pipeline.Time}}
	var shape []string
	for i, s := range p.Steps {
		compiled, err := s.compile(d, i == 0)
		if err != nil {
			errs = append(errs, fmt.Errorf("step %d: %w", i+1, err))
		}
		if m.steps = append(m.steps, compiled); !s.Absent {
			m.lastPositiveStep = i
		}
		if s.Name != "" {
			fields = append(fields, pipeline.Field{Name: s.Name, Type: pipeline.JSON})
		}
		shape = append(shape, fmt.Sprintf("{name %q, times %d, absent %t}", s.Name, compiled.Times, s.Absent))
	}
	var err error
	m.names, err = tuplefields.DeclareOutput(d, keys, fields)
	return pipeline.Stateful{
		Key: p.Key, Time: getEventTime, Tuple: m.handleTuple, Timer: m.handleTimer,
		Shape: fmt.Sprintf("within %v, wait %v, time %q, steps %v", p.Within, p.Wait, p.Time, shape),
	}, errors.Join(append(errs, err)...)
}

// step is a compiled [Step], whose Stream is a full name.
type step struct {
	Step
	where *expression.Expression
}

func (s Step) compile(d *pipeline.Declaration, first bool) (_ step, err error) {
	compiled, inputs := step{Step: s}, d.Inputs
	switch {
	case s.Absent && first:
		return compiled, errors.New("an absence needs a preceding step, which starts its time interval")
	case s.Absent && (s.Name != "" || s.Times > 0):
		return compiled, errors.New(`an absent step matches no tuple; remove "name" and "times"`)
	case s.Stream != "":
		i, err := tuplefields.FindInput(d, s.Stream)
		if err != nil {
			return compiled, err
		}
		compiled.Stream, inputs = inputs[i].Name, inputs[i:i+1]
	}
	compiled.Times = max(s.Times, 1)
	compiled.where, err = expression.Condition(cmp.Or(s.Where, "true"), inputs...)
	return compiled, err
}

func (s step) matches(t *pipeline.Tuple) (bool, error) {
	if s.Stream != "" && s.Stream != t.Schema().Name {
		return false, nil
	}
	return s.where.Test(t)
}
