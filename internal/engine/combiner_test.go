package engine_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/headgate/pipeline"
)

// newCountingBolt emits the total of each key n. It refuses 13.
func newCountingBolt(calls *atomic.Int64) pipeline.Stateful {
	return pipeline.Stateful{
		Key: []string{"n"},
		Alike: func(dst []byte, in tuple) ([]byte, bool) {
			value, _ := in.Field("n")
			return fmt.Append(dst, value), value != int64(13)
		},
		Tuple: func(_ context.Context, in tuple, k key, _ output) error {
			if calls.Add(1); getNumber(in) == 13 {
				return pipeline.Permanent(errBroken)
			}
			total, _ := sum.Get(k)
			sum.Set(k, total+k.Count())
			return nil
		},
		Changed: func(_ context.Context, _ string, k key, out output) error {
			total, _ := sum.Get(k)
			out.Emit(map[string]any{"n": k.Values()[0], "total": total})
			return nil
		},
	}
}

func TestCombinedTuplesShareACallAndCountExactly(t *testing.T) {
	var calls atomic.Int64
	totals := map[string]map[int]int64{"one": {}, "other": {}}
	upTo := pipeline.Auto(func(_ context.Context, in tuple, out output) error {
		for i := range getNumber(in) {
			out.Emit(number{i + 1})
		}
		return nil
	})
	runTopology(t, func(s *pipeline.Spec) {
		all := s.Bolt("all", upTo, numbers, pipeline.Parallelism(2))
		for name, latest := range totals {
			s.Bolt(name+"_end", pipeline.Auto(func(_ context.Context, in tuple, _ output) error {
				total, _ := in.Field("total")
				latest[getNumber(in)] = total.(int64)
				return nil
			}), s.Bolt(name, newCountingBolt(&calls), all, pipeline.Parallelism(3)))
		}
	}, func(t *testing.T, w *testEngine) {
		const limit = 200
		w.appendNumbers(limit)
		w.waitForCatchUp()
		w.restart()
		w.appendNumbers(limit)
		w.waitForCatchUp()
		expected := map[int]int64{}
		for i := range limit {
			expected[i+1] = int64(2 * (limit - i))
		}
		assert.Len(t, w.DeadLetters(), 2*int(expected[13]))
		delete(expected, 13)
		assert.Equal(t, expected, totals["one"])
		assert.Equal(t, expected, totals["other"])
		assert.Less(t, calls.Load(), int64(limit*limit/2))
	})
}

func TestEachCombinableTupleWithABadKeyIsADeadLetter(t *testing.T) {
	runTopology(t, func(s *pipeline.Spec) { s.Bolt("count", newCountingBolt(new(atomic.Int64)), anyJSON) }, func(t *testing.T, w *testEngine) {
		for range 3 {
			w.append("any", `{}`)
		}
		w.waitForCatchUp()
		assert.Equal(t, []string{`{}`, `{}`, `{}`}, w.deadPayloads())
	})
}
