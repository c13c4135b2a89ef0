package bolts

import (
	"context"
	"errors"
	"slices"

	"example.com/headgate/bolts/internal/aggregate"
	"example.com/headgate/bolts/internal/tuplefields"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// Gather aggregates all the tuples that derive from one entry or one query. It keeps no state.
type Gather struct {
	_ pipeline.About `label:"Gather" help:"Aggregates all tuples that derive from one entry or one query." in:"any tuples" out:"the key and the values, once for each key" pure:"true"`

	Key    pipeline.Names         `json:"key,omitempty" help:"The fields to group by. Without any it emits one tuple, even for a query that produced no tuples."`
	Values pipeline.Pairs[string] `json:"values,omitempty" help:"The fields to emit, each with its aggregate: count, sum, min, max, avg, first, last or distinct."`
}

// Declare implements [pipeline.Bolt].
func (g Gather) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	if len(g.Key)+len(g.Values) == 0 {
		return nil, errors.New(`a gather bolt needs "values", a "key", or both`)
	}
	keys, keyErr := tuplefields.Check(d, g.Key)
	aggregates, values, valueErr := aggregate.Compile(d, g.Values)
	names, nameErr := tuplefields.DeclareOutput(d, keys, values)
	return pipeline.Gather(func(_ context.Context, tuples []*pipeline.Tuple, out *pipeline.Output) error {
		groups, err := g.groupTuples(aggregates, tuples)
		for _, group := range groups {
			out.Emit(pipeline.Record{Names: names, Values: aggregates.AppendResults(group.key, group.Accumulator)})
		}
		return err
	}), errors.Join(keyErr, valueErr, nameErr)
}

type group struct {
	key []any
	aggregate.Accumulator
}

// groupTuples aggregates tuples by g.Key, and returns the groups in order of first appearance.
func (g Gather) groupTuples(aggregates aggregate.List, tuples []*pipeline.Tuple) (groups []group, _ error) {
	indexes := map[string]int{}
	if len(g.Key) == 0 {
		groups, indexes[""] = []group{{Accumulator: aggregates.NewAccumulator()}}, 0
	}
	type groupValue struct {
		group int
		aggregate.DistinctValue
	}
	seen := map[groupValue]bool{}
	var key []any
	var encoder value.KeyEncoder
	for position, t := range tuples {
		single, distinctValues, err := aggregates.Lift(t, 0, int64(position))
		if err != nil {
			return nil, err
		}
		key = tuplefields.AppendValues(key[:0], t, g.Key)
		encoder.Reset()
		for _, v := range key {
			if err := encoder.Add(v); err != nil {
				return nil, err
			}
		}
		i, exists := indexes[string(encoder.Bytes)]
		if !exists {
			i, indexes[string(encoder.Bytes)] = len(groups), len(groups)
			groups = append(groups, group{slices.Clone(key), aggregates.NewAccumulator()})
		}
		for _, s := range distinctValues {
			if !seen[groupValue{i, s}] {
				seen[groupValue{i, s}], single.Slots[s.SlotIndex].N = true, 1
			}
		}
		if err := aggregates.Merge(&groups[i].Accumulator, single); err != nil {
			return nil, err
		}
	}
	return groups, nil
}
