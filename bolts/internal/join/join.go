// Package join implements the join bolt: interval joins, and joins against each key's latest tuple.
package join

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/bolts/internal/tuplefields"
	"example.com/headgate/pipeline"
)

// The sides of a join.
const (
	left = iota
	right
)

var null = keyedstate.RawJSON("null")

// joiner holds the settings that intervalJoin and latestJoin share.
type joiner struct {
	streams [2]string
	names   []string
	outer   bool
}

// Options holds the properties of [example.com/headgate/bolts.Join], which documents each field.
type Options struct {
	Key      pipeline.Names
	RightKey pipeline.Names
	Kind     string
	Within   time.Duration
	Latest   pipeline.Names
	Time     string
	Keep     time.Duration
}

// Declare validates j against d, declares the output streams, and returns the executor.
func Declare(d *pipeline.Declaration, j Options) (pipeline.Executor, error) {
	keys := [2][]string{j.Key, j.RightKey}
	if len(j.RightKey) == 0 {
		keys[right] = j.Key
	}
	switch {
	case len(d.Inputs) != 2:
		return nil, fmt.Errorf("a join reads exactly two streams, not %d", len(d.Inputs))
	case (j.Within > 0) == (len(j.Latest) > 0):
		return nil, errors.New(`a join takes exactly one of "within" and "latest"`)
	case j.Within == 0 && j.Keep > 0:
		return nil, errors.New(`"latest" keeps tuples without a time limit; remove "keep"`)
	case len(keys[left]) != len(keys[right]):
		return nil, errors.New(`"key" and "right_key" must have the same number of fields`)
	}
	fields, leftErr := tuplefields.Check(&pipeline.Declaration{Inputs: d.Inputs[:1]}, keys[left])
	_, rightErr := tuplefields.Check(&pipeline.Declaration{Inputs: d.Inputs[1:]}, keys[right])
	names, nameErr := tuplefields.DeclareOutput(d, fields, []pipeline.Field{{Name: "left", Type: pipeline.JSON}, {Name: "right", Type: pipeline.JSON}})
	getEventTime, timeErr := keyedstate.CompileEventTime(d, j.Time)
	errs := []error{leftErr, rightErr, nameErr, timeErr}

	shared := joiner{[2]string{d.Inputs[left].Name, d.Inputs[right].Name}, names, j.Kind == "left"}
	s := pipeline.Stateful{Key: j.Key, Time: getEventTime, KeyOf: func(t *pipeline.Tuple) ([]any, error) {
		paths := keys[shared.getSide(t)]
		values := tuplefields.AppendValues(nil, t, paths)
		if i := slices.Index(values, nil); i >= 0 {
			return nil, pipeline.Permanent(fmt.Errorf("key field %q is missing or null", paths[i]))
		}
		return values, nil
	}}
	if j.Within > 0 {
		kind := newIntervalJoin(shared, j.Within.Microseconds(), cmp.Or(j.Keep, keyedstate.DefaultRetention).Microseconds())
		s.Tuple, s.Timer, s.Shape = kind.handleTuple, kind.handleTimer, fmt.Sprintf("within %v, keep %v", j.Within, cmp.Or(j.Keep, keyedstate.DefaultRetention))
		s.MergeKeys = kind.mergeKeys
	} else {
		kind := latestJoin{joiner: shared}
		for _, name := range j.Latest {
			side, err := tuplefields.FindInput(d, name)
			kind.isStored[side], errs = true, append(errs, err)
		}
		if shared.outer && !kind.isStored[right] {
			errs = append(errs, errors.New(`a left join needs the right stream in "latest"`))
		}
		s.Tuple, s.MergeKeys, s.Shape = kind.handleTuple, kind.mergeKeys, "latest"
	}
	s.Shape += fmt.Sprintf(", %v by %v, time %q", shared.streams, keys, j.Time)
	return s, errors.Join(errs...)
}

func (j joiner) getSide(t *pipeline.Tuple) int {
	if t.Schema().Name == j.streams[left] {
		return left
	}
	return right
}

// emitPair emits current, which arrived on side, together with match from the other side.
func (j joiner) emitPair(key *pipeline.Key, out *pipeline.Output, side int, current, match keyedstate.RawJSON) {
	var pair [2]any
	pair[side], pair[1-side] = current, match
	out.Emit(pipeline.Record{Names: j.names, Values: append(key.Values(), pair[:]...)})
}
