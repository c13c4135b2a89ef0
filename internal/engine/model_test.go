package engine_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/headgate/pipeline"
)

// newPerTaskRecorder records each number under the index of the task that got it.
func newPerTaskRecorder(actual []recorder[int]) pipeline.Open {
	return func(t task) (pipeline.Executor, error) { return newRecordingBolt(&actual[t.Index()]), nil }
}

func TestEachGroupingPicksItsTasks(t *testing.T) {
	for name, c := range map[string]struct {
		in       pipeline.Stream[number]
		expected [3][]int
	}{
		"all":    {numbers.All(), [3][]int{{1, 2, 3}, {1, 2, 3}, {1, 2, 3}}},
		"global": {numbers.Global(), [3][]int{{1, 2, 3}}},
		"custom": {numbers.Custom(func(in tuple, tasks int) []int { return []int{0, tasks - 1}[:getNumber(in)-1] }), [3][]int{{2, 3}, nil, {3}}},
	} {
		t.Run(name, func(t *testing.T) {
			var actual [3]recorder[int]
			runTopology(t, func(s *pipeline.Spec) { s.Bolt("b", newPerTaskRecorder(actual[:]), c.in, pipeline.Parallelism(3)) }, func(t *testing.T, w *testEngine) {
				w.appendNumbers(3)
				w.waitForCatchUp()
				assert.Equal(t, c.expected, [3][]int{actual[0].all(), actual[1].all(), actual[2].all()})
			})
		})
	}
}

func TestPartialKeySharesAHotKeyBetweenTwoTasks(t *testing.T) {
	var actual [5]recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		s.Bolt("b", newPerTaskRecorder(actual[:]), numbers.PartialKey("n"), pipeline.Parallelism(5))
	}, func(t *testing.T, w *testEngine) {
		for range 100 {
			w.appendNumbers(1)
		}
		w.waitForCatchUp()
		var loads []int
		for i := range actual {
			loads = append(loads, len(actual[i].all()))
		}
		assert.ElementsMatch(t, []int{0, 0, 0, 50, 50}, loads)
	})
}

func TestDirectGoesToTheTaskThatTheSenderNames(t *testing.T) {
	var actual [2]recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		picked := s.Bolt("pick", pipeline.Open(func(t task) (pipeline.Executor, error) {
			tasks := append(t.Subscribers(""), 99)
			return pipeline.Auto(func(_ context.Context, in tuple, out output) error {
				out.EmitDirect(tasks[getNumber(in)-1], "", in)
				return nil
			}), nil
		}), numbers)
		s.Bolt("b", newPerTaskRecorder(actual[:]), picked.Direct(), pipeline.Parallelism(2))
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(3)
		w.waitForCatchUp()
		assert.Equal(t, [][]int{{1}, {2}}, [][]int{actual[0].all(), actual[1].all()})
		assert.Equal(t, []string{`{"n":3}`}, w.deadPayloads(), "there is no task 99")
	})
}

func TestABoltEmitsAtOpenAndAcksOnATick(t *testing.T) {
	var actual recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		s.Bolt("end", newRecordingBolt(&actual), s.Bolt("sum", pipeline.Open(func(t task) (pipeline.Executor, error) {
			var bufferedTuple []tuple
			t.OnTick(5*time.Second, func() (err error) {
				if len(bufferedTuple) > 0 {
					err = t.Emit(number{len(bufferedTuple)}, bufferedTuple...)
				}
				for _, in := range bufferedTuple {
					t.Ack(in)
				}
				bufferedTuple = nil
				return err
			})
			return pipeline.Manual(func(_ context.Context, in tuple, _ task) error { bufferedTuple = append(bufferedTuple, in); return nil }), t.Emit(number{-1})
		}), numbers))
	}, func(t *testing.T, w *testEngine) {
		start := time.Now()
		w.appendNumbers(7)
		w.waitForCatchUp()
		assert.Equal(t, []int{-1, 7}, actual.all())
		assert.Equal(t, 5*time.Second, time.Since(start))
	})
}

func TestTimeoutAndMaxPendingAreSettable(t *testing.T) {
	var actual recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		s.Timeout, s.MaxPending = time.Second, 3
		s.Bolt("hold", pipeline.Manual(func(_ context.Context, in tuple, _ task) error { actual.add(getNumber(in)); return nil }), numbers)
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(10)
		synctest.Wait()
		assert.Equal(t, []int{1, 2, 3}, actual.all())
		time.Sleep(1500 * time.Millisecond)
		assert.ElementsMatch(t, []int{1, 2, 3, 1, 2, 3}, actual.all())
	})
}

func TestASpoutIsAckedOnceItsValueIsInTheLogAndFailedIfItIsNot(t *testing.T) {
	var actual, acked, failed recorder[int]
	var next chan int
	runTopology(t, func(s *pipeline.Spec) {
		next = make(chan int)
		s.Bolt("end", newRecordingBolt(&actual), s.Spout("feed", pipeline.Feed(func(ctx context.Context, out *pipeline.Feeder) error {
			for {
				select {
				case i := <-next:
					if i == 0 {
						panic("broken")
					}
					out.Emit(number{i}, func(err error) { map[bool]*recorder[int]{true: &acked, false: &failed}[err == nil].add(i) })
				case <-ctx.Done():
					return nil
				}
			}
		})))
	}, func(t *testing.T, w *testEngine) {
		for _, i := range []int{1, 2, 0, 3} {
			w.appendsFail.Store(i == 2)
			next <- i
			time.Sleep(time.Second)
		}
		w.waitForCatchUp()
		assert.Equal(t, [][]int{{1, 3}, {1, 3}, {2}}, [][]int{actual.all(), acked.all(), failed.all()})
	})
}

func TestAKeyStaysInOrderAlongFieldsGroupingsThroughRetries(t *testing.T) {
	var actual recorder[int]
	var calls atomic.Int64
	type keyed struct{ Key, N int }
	runTopology(t, func(s *pipeline.Spec) {
		withKey := pipeline.Map(s, "key", numbers, func(_ context.Context, v number) (keyed, error) { return keyed{v.N % 5, v.N}, nil })
		flaky := pipeline.Map(s, "flaky", withKey.Fields("Key"), func(_ context.Context, v keyed) (keyed, error) {
			return v, pipeline.Outage(map[bool]error{true: errBroken}[calls.Add(1)%7 == 0])
		}, pipeline.Parallelism(4))
		pipeline.Each(s, "end", flaky.Fields("Key"), func(_ context.Context, v keyed) error { actual.add(v.N); return nil }, pipeline.Parallelism(3))
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(500)
		w.waitForCatchUp()
		for key := range 5 {
			own := slices.DeleteFunc(actual.all(), func(n int) bool { return n%5 != key })
			assert.Len(t, own, 100)
			assert.IsIncreasing(t, own)
		}
	})
}
