package engine_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/engine"
	"example.com/headgate/pipeline"
)

type (
	tuple  = *pipeline.Tuple
	output = *pipeline.Output
	task   = *pipeline.Task
)

var errBroken = errors.New("broken")

func TestEachErrorClassIsRetriedOrDeadLettered(t *testing.T) {
	for name, c := range map[string]struct {
		fail  func(attempt int) error
		tries int
		dead  bool
	}{
		"permanent": {func(int) error { return pipeline.Permanent(errBroken) }, 1, true},
		"other":     {func(int) error { return errBroken }, 6, true},
		"panic":     {func(int) error { panic("broken") }, 6, true},
		"passing":   {func(n int) error { return map[bool]error{true: errBroken}[n < 6] }, 6, false},
		"outage":    {func(n int) error { return pipeline.Outage(map[bool]error{true: errBroken}[n < 500]) }, 500, false},
	} {
		t.Run(name, func(t *testing.T) {
			var actual recorder[int]
			tries := 0
			runTopology(t, func(s *pipeline.Spec) {
				s.Bolt("end", newRecordingBolt(&actual), s.Bolt("try", pipeline.Auto(func(_ context.Context, in tuple, out output) error {
					if out.Emit(in); getNumber(in) != 2 {
						return nil
					}
					tries++
					return c.fail(tries)
				}), numbers))
			}, func(t *testing.T, w *testEngine) {
				w.appendNumbers(3)
				w.waitForCatchUp()
				assert.Equal(t, c.tries, tries)
				if !c.dead {
					assert.Equal(t, []int{1, 2, 3}, actual.all(), "a failed attempt emits nothing, and a retry keeps the order")
					assert.Empty(t, w.DeadLetters())
					return
				}
				assert.Equal(t, []int{1, 3}, actual.all())
				require.Equal(t, []string{`{"n":2}`}, w.deadPayloads())
				assert.Equal(t, "try", w.DeadLetters()[0].Bolt)
				assert.Equal(t, w.Entries()[1].ID, w.DeadLetters()[0].EntryID)
				assert.Contains(t, w.DeadLetters()[0].Error, "broken")
			})
		})
	}
}

func TestABadTupleFailsNoOtherInItsBatch(t *testing.T) {
	for name, blame := range map[string]func(index int) error{
		"named":   func(i int) error { return pipeline.Failures{i: errBroken} },
		"unnamed": func(int) error { return errBroken },
	} {
		t.Run(name, func(t *testing.T) {
			var actual recorder[int]
			flaky := 2
			runTopology(t, func(s *pipeline.Spec) {
				s.Bolt("end", newRecordingBolt(&actual), s.Bolt("batch", pipeline.Batch(func(_ context.Context, ins []tuple, out output) error {
					for _, in := range ins {
						out.For(in).Emit(in)
					}
					i := slices.IndexFunc(ins, func(in tuple) bool { return getNumber(in) == 3 })
					if i >= 0 {
						return blame(i)
					}
					if i = slices.IndexFunc(ins, func(in tuple) bool { return getNumber(in) == 5 }); i >= 0 && flaky > 0 {
						flaky--
						return blame(i)
					}
					return nil
				}), numbers))
			}, func(t *testing.T, w *testEngine) {
				w.appendNumbers(8)
				w.waitForCatchUp()
				assert.Equal(t, []int{1, 2, 4, 5, 6, 7, 8}, actual.all())
				assert.Equal(t, []string{`{"n":3}`}, w.deadPayloads())
			})
		})
	}
}

func TestTheCursorWaitsForTheWholeTreeAndARestartReplaysIt(t *testing.T) {
	var ids recorder[pipeline.ID]
	var holding atomic.Bool
	holding.Store(true)
	runTopology(t, func(s *pipeline.Spec) {
		twice := pipeline.FlatMap(s, "twice", numbers, func(_ context.Context, v number, emit func(number)) error {
			emit(v)
			emit(number{-v.N})
			return nil
		})
		s.Bolt("hold", pipeline.Manual(func(_ context.Context, in tuple, task task) error {
			if getNumber(in) == -2 {
				if ids.add(in.ID()); holding.Load() {
					return nil
				}
			}
			task.Ack(in)
			task.Ack(in) // does nothing
			return nil
		}), twice, pipeline.Parallelism(3))
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(3)
		time.Sleep(10 * time.Second)
		assert.Equal(t, uint64(2), w.Cursor())

		holding.Store(false)
		w.restart()
		w.waitForCatchUp()
		require.Len(t, ids.all(), 2)
		assert.Equal(t, ids.all()[0], ids.all()[1], "a replay repeats the tuple's id")
	})
}

func TestTheFifthFailureDeadLettersOnlyThatDelivery(t *testing.T) {
	for name, misbehave := range map[string]pipeline.Manual{
		"fail": func(_ context.Context, in tuple, task task) error { task.Fail(in, errBroken); return nil },
		"hold": func(context.Context, tuple, task) error { return nil },
		"hang": func(ctx context.Context, _ tuple, _ task) error { <-ctx.Done(); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			var tries, other recorder[int]
			runTopology(t, func(s *pipeline.Spec) {
				s.Bolt("other", newRecordingBolt(&other), numbers)
				s.Bolt("bad", pipeline.Manual(func(ctx context.Context, in tuple, task task) error {
					if tries.add(getNumber(in)); getNumber(in) == 2 {
						return misbehave(ctx, in, task)
					}
					task.Ack(in)
					return nil
				}), numbers)
			}, func(t *testing.T, w *testEngine) {
				w.appendNumbers(3)
				w.waitForCatchUp()
				assert.Equal(t, 5, countOccurrences(tries.all(), 2))
				assert.Equal(t, 1, countOccurrences(tries.all(), 3))
				assert.Contains(t, other.all(), 2)
				assert.Equal(t, []string{`{"n":2}`}, w.deadPayloads())
			})
		})
	}
}

func TestAnOutageStopsTheSpoutAndTimesNothingOut(t *testing.T) {
	var down atomic.Bool
	down.Store(true)
	var actual recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		relay := s.Bolt("relay", pipeline.Manual(func(_ context.Context, in tuple, task task) error {
			defer task.Ack(in)
			return task.Emit(in, in)
		}), pipeline.From("any"))
		s.Bolt("store", pipeline.Auto(func(ctx context.Context, in tuple, out output) error {
			if down.Load() {
				return pipeline.Outage(errBroken)
			}
			return newRecordingBolt(&actual)(ctx, in, out)
		}), relay)
	}, func(t *testing.T, w *testEngine) {
		payload := `{"n":1,"pad":"` + strings.Repeat("x", 100_000) + `"}`
		for range 1000 {
			w.append("any", payload)
		}
		time.Sleep(10 * time.Minute)
		assert.Less(t, w.readPosition.Load(), uint64(400), "memory must not grow with the backlog")
		down.Store(false)
		w.waitForCatchUp()
		assert.Len(t, actual.all(), 1000)
		assert.Empty(t, w.DeadLetters())
	})
}

func TestATupleAnchoredToManyReplaysThemAll(t *testing.T) {
	var sums recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		var bufferedTuple []tuple
		pairs := s.Bolt("pairs", pipeline.Manual(func(_ context.Context, in tuple, task task) error {
			if bufferedTuple = append(bufferedTuple, in); len(bufferedTuple) == 2 {
				pair := bufferedTuple
				bufferedTuple = nil
				go func() {
					assert.NoError(t, task.Emit(number{getNumber(pair[0]) + getNumber(pair[1])}, pair...))
					task.Ack(pair[0])
					task.Ack(pair[1])
				}()
			}
			return nil
		}), numbers)
		s.Bolt("once", pipeline.Manual(func(_ context.Context, in tuple, task task) error {
			if sums.add(getNumber(in)); len(sums.all()) == 1 {
				task.Fail(in, errBroken)
			}
			task.Ack(in)
			return nil
		}), pairs)
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(2)
		w.waitForCatchUp()
		assert.Equal(t, []int{3, 3}, sums.all())
	})
}

func TestFieldsGroupingKeepsAKeyOnOneTaskAndShuffleSpreads(t *testing.T) {
	type hit struct{ task, n int }
	var keyed, shuffled recorder[hit]
	record := func(into *recorder[hit]) pipeline.Open {
		return func(task task) (pipeline.Executor, error) {
			return pipeline.Auto(func(_ context.Context, in tuple, _ output) error {
				into.add(hit{task.Index(), getNumber(in)})
				return nil
			}), nil
		}
	}
	runTopology(t, func(s *pipeline.Spec) {
		s.Bolt("keyed", record(&keyed), numbers.Fields("n"), pipeline.Parallelism(4))
		s.Bolt("shuffled", record(&shuffled), numbers.Shuffle(), pipeline.Parallelism(4))
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(50)
		w.appendNumbers(50)
		w.waitForCatchUp()
		owner, used, load := map[int]int{}, map[int]bool{}, map[int]int{}
		for _, h := range keyed.all() {
			if first, ok := owner[h.n]; ok {
				assert.Equal(t, first, h.task)
			}
			owner[h.n], used[h.task] = h.task, true
		}
		assert.Len(t, used, 4)
		for _, h := range shuffled.all() {
			load[h.task]++
		}
		assert.Equal(t, map[int]int{0: 25, 1: 25, 2: 25, 3: 25}, load)
	})
}

func TestGatherGivesAnEntrysTuplesTogetherAndInOrder(t *testing.T) {
	var batches recorder[[]int]
	runTopology(t, func(s *pipeline.Spec) {
		parts := pipeline.FlatMap(s, "split", numbers, func(_ context.Context, v number, emit func(number)) error {
			for i := range v.N * 100 {
				emit(number{i})
			}
			return nil
		})
		late := pipeline.Map(s, "dawdle", parts, func(_ context.Context, v number) (number, error) {
			time.Sleep(time.Duration(v.N*7%5) * time.Millisecond)
			return v, nil
		}, pipeline.Parallelism(4))
		s.Bolt("gather", pipeline.BoltFunc(func(d *pipeline.Declaration) (pipeline.Executor, error) {
			d.Gather()
			d.BatchSize(2)
			return pipeline.Batch(func(_ context.Context, ins []tuple, _ output) error {
				var batch []int
				for _, in := range ins {
					batch = append(batch, getNumber(in))
				}
				batches.add(batch)
				return nil
			}), nil
		}), late, pipeline.Parallelism(2))
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(3)
		w.waitForCatchUp()
		var sizes []int
		for _, batch := range batches.all() {
			assert.True(t, slices.IsSorted(batch))
			sizes = append(sizes, len(batch))
		}
		assert.ElementsMatch(t, []int{100, 200, 300}, sizes)
	})
}

func TestTooManyEmissionsOrAnUndeclaredStreamIsADeadLetter(t *testing.T) {
	runTopology(t, func(s *pipeline.Spec) {
		s.Bolt("bad", pipeline.Auto(func(_ context.Context, in tuple, out output) error {
			for flood := getNumber(in) == 1; flood; {
				out.Emit(in)
			}
			out.EmitTo("nowhere", in)
			return nil
		}), numbers)
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(2)
		w.waitForCatchUp()
		require.Len(t, w.DeadLetters(), 2)
		assert.Contains(t, w.DeadLetters()[0].Error, "more than 1000000 tuples")
		assert.Contains(t, w.DeadLetters()[1].Error, `"nowhere"`)
	})
}

func TestABoltThatCannotOpenIsTriedAgainAndClosed(t *testing.T) {
	var opened, closed atomic.Int32
	var actual recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		s.Bolt("slow", pipeline.Open(func(task task) (pipeline.Executor, error) {
			task.OnClose(func() { closed.Add(1) })
			if opened.Add(1) < 3 {
				return nil, errBroken
			}
			return newRecordingBolt(&actual), nil
		}), numbers)
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(2)
		w.waitForCatchUp()
		assert.Equal(t, []int{1, 2}, actual.all())
	})
	assert.EqualValues(t, 3, closed.Load())
}

func TestCompileNamesEveryMistake(t *testing.T) {
	pass := newRecordingBolt(nil)
	s := pipeline.Spec{Name: "orders", Origin: "orders.yaml"}
	s.Bolt("parse", pass, numbers)
	s.Bolt("enrich", pass, pipeline.From("prase"))
	s.Bolt("after", pass, pipeline.From("enrich"))
	s.Bolt("keyed", pass, numbers.Fields("m"))
	s.Bolt("parse", pass, numbers)
	env := engine.Environment{Streams: []pipeline.Schema{numbers.Describe()}}
	_, err := engine.Compile(s, env)
	assert.EqualError(t, err, `orders.yaml: bolt "parse": another bolt has this name
orders.yaml: bolt "keyed": stream "numbers" has no field "m"; the choices are n
orders.yaml: bolt "enrich": input stream "prase" does not exist; did you mean "parse"?`)

	s = pipeline.Spec{Name: "loop"}
	s.Bolt("a", pass, numbers, pipeline.From("b"))
	s.Bolt("b", pass, pipeline.From("a"))
	_, err = engine.Compile(s, env)
	assert.ErrorContains(t, err, "a cycle among a, b")
}
