// Package window implements the window bolt: tumbling, sliding, session and count windows.
package window

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"example.com/headgate/bolts/internal/aggregate"
	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/bolts/internal/tuplefields"
	"example.com/headgate/pipeline"
)

// maxOverlap limits how many windows contain one tuple, because a late tuple re-emits all of them.
const maxOverlap = 10_000

// windowBase holds the settings that time, session and count windows share. Durations are in microseconds.
type windowBase struct {
	aggregate.List
	names                 []string
	wait, allowedLateness int64
}

// Options holds the properties of [example.com/headgate/bolts.Window], which documents each field.
type Options struct {
	Key    pipeline.Names
	Time   string
	Size   time.Duration
	Slide  time.Duration
	Gap    time.Duration
	Count  int64
	Every  int64
	Wait   time.Duration
	Keep   time.Duration
	Values pipeline.Pairs[string]
}

// Declare validates w against d, declares the output streams, and returns the executor.
func Declare(d *pipeline.Declaration, w Options) (pipeline.Executor, error) {
	keys, keyErr := tuplefields.Check(d, w.Key)
	aggregates, values, valueErr := aggregate.Compile(d, w.Values)
	names, nameErr := tuplefields.DeclareOutput(d, keys, []pipeline.Field{{Name: "start", Type: pipeline.Time}, {Name: "end", Type: pipeline.Time}}, values)
	getEventTime, timeErr := keyedstate.CompileEventTime(d, w.Time)
	if err := errors.Join(w.validate(), keyErr, valueErr, nameErr, timeErr); err != nil {
		return nil, err
	}
	shared := windowBase{aggregates, names, w.Wait.Microseconds(), cmp.Or(w.Keep, keyedstate.DefaultRetention).Microseconds()}
	s := pipeline.Stateful{Key: w.Key, Time: getEventTime}
	// Stored timers and expiries were computed from wait and keep, so both are part of the shape.
	timing := fmt.Sprintf("wait %v, keep %v", w.Wait, cmp.Or(w.Keep, keyedstate.DefaultRetention))
	switch {
	case w.Size > 0:
		slide := cmp.Or(w.Slide, w.Size)
		kind := timeWindows{shared, newPaneTree(aggregates, w.Size.Microseconds(), slide.Microseconds())}
		s.Tuple, s.Timer, s.Shape = kind.handleTuple, kind.handleTimer, fmt.Sprintf("size %v, slide %v, %s", w.Size, slide, timing)
		s.MergeKeys = kind.mergeKeys
	case w.Gap > 0:
		kind := sessionWindows{shared, w.Gap.Microseconds()}
		s.Tuple, s.Timer, s.Shape = kind.handleTuple, kind.handleTimer, fmt.Sprintf("gap %v, %s", w.Gap, timing)
	default:
		every := cmp.Or(w.Every, w.Count)
		kind := countWindows{shared, newPaneTree(aggregates, w.Count, every)}
		s.Tuple, s.Shape = kind.handleTuple, fmt.Sprintf("count %d, every %d", w.Count, every)
	}
	s.Shape += fmt.Sprintf(", time %q, values %v", w.Time, aggregates)
	return s, nil
}

// validate checks that w selects exactly one kind of window, and that its other properties suit that kind.
func (w Options) validate() error {
	size, slide := int64(w.Size)+w.Count, int64(w.Slide)+w.Every
	switch {
	case min(int64(w.Size), 1)+min(int64(w.Gap), 1)+min(w.Count, 1) != 1:
		return errors.New(`a window takes exactly one of "size", "gap" and "count"`)
	case w.Slide > 0 && w.Size == 0, w.Every > 0 && w.Count == 0:
		return errors.New(`"slide" goes with "size", and "every" with "count"`)
	case w.Count > 0 && (w.Wait > 0 || w.Keep > 0):
		return errors.New(`a count window has no late tuples; remove "wait" and "keep"`)
	case slide > size:
		return errors.New(`"slide" exceeds "size", or "every" exceeds "count", which would leave tuples out of all windows`)
	case slide > 0 && size/slide > maxOverlap:
		return fmt.Errorf("each tuple would be in %d windows, and the limit is %d", size/slide, maxOverlap)
	}
	return nil
}

// emit emits the result t of key's window from start to end, in microseconds.
func (w windowBase) emit(key *pipeline.Key, out *pipeline.Output, start, end int64, t aggregate.Accumulator) {
	out.Emit(pipeline.Record{Names: w.names, Values: w.AppendResults(append(key.Values(), keyedstate.FromMicros(start), keyedstate.FromMicros(end)), t)})
}
