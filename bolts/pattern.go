package bolts

import (
	"time"

	"example.com/headgate/bolts/internal/pattern"
	"example.com/headgate/pipeline"
)

// Pattern finds a sequence of steps among each key's tuples, ignoring tuples in between. For each match it emits the
// key's fields, start, end, and the tuple of each named step. Matches do not overlap: the next starts after the last
// tuple of the previous one.
type Pattern struct {
	_ pipeline.About `label:"Pattern" help:"Finds a sequence of events for a key within a span of time." in:"one or several streams with the key" out:"each match" pure:"true"`

	Key    pipeline.Names `json:"key,omitempty" help:"The fields that must be equal in all tuples of a match."`
	Steps  []Step         `json:"steps" validate:"required,min=1,max=32,dive" help:"What must happen, and what must not, in order."`
	Within time.Duration  `json:"within" validate:"required,gte=1ms" help:"The longest time from the first tuple of a match to its last, or to the end of an absence."`
	Time   string         `json:"time,omitempty" help:"The field or expression that gives a tuple's time; its receive time if not given."`
	Wait   time.Duration  `json:"wait,omitempty" validate:"gte=0" help:"How long tuples are buffered in order to sort them by event time."`
}

// Step is one part of a [Pattern].
type Step struct {
	Name   string `json:"name,omitempty" help:"The field in which a match carries this step's tuple; with times, the last of them."`
	Stream string `json:"stream,omitempty" help:"The stream that the tuple must come on; any if not given."`
	Where  string `json:"where,omitempty" help:"The condition that the tuple must meet."`
	Times  int64  `json:"times,omitempty" validate:"gte=0,lte=1000000" help:"How many matching tuples the step needs; 1 if not given."`
	Absent bool   `json:"absent,omitempty" help:"No such tuple may come between the steps around this one or, if it is last, before the span ends."`
}

// Declare implements [pipeline.Bolt].
func (p Pattern) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	steps := make([]pattern.Step, len(p.Steps))
	for i, step := range p.Steps {
		steps[i] = pattern.Step(step)
	}
	return pattern.Declare(d, pattern.Options{
		Key: p.Key, Steps: steps, Within: p.Within, Time: p.Time, Wait: p.Wait,
	})
}
