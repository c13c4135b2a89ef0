package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/engine"
	"example.com/headgate/pipeline"
)

type key = *pipeline.Key

var (
	anyJSON = pipeline.From("any")
	sum     = pipeline.NewState[int]("sum")
)

// newSummingBolt emits each key's running total of n.
func newSummingBolt(state pipeline.State[int], keys ...string) pipeline.Stateful {
	return pipeline.Stateful{Key: keys, Tuple: func(_ context.Context, in tuple, k key, out output) error {
		total, _ := state.Get(k)
		state.Set(k, total+getNumber(in))
		out.Emit(number{total + getNumber(in)})
		if getNumber(in) == 13 {
			return pipeline.Permanent(errBroken)
		}
		return nil
	}}
}

func TestStateOutlivesARestartWithOtherParallelism(t *testing.T) {
	var actual recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		s.Bolt("end", newRecordingBolt(&actual), s.Bolt("sum", newSummingBolt(sum, "n"), numbers, pipeline.Parallelism(3)))
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(4)
		w.waitForCatchUp()
		w.topology.Spec().Bolts[0].Parallelism = 2
		w.restart()
		w.appendNumbers(4)
		w.waitForCatchUp()
		assert.Equal(t, []int{1, 2, 3, 4, 2, 4, 6, 8}, actual.all())
	})
}

func TestAFailedCallChangesNoStateAndEmitsNothing(t *testing.T) {
	var actual recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		s.Bolt("end", newRecordingBolt(&actual), s.Bolt("sum", newSummingBolt(sum), numbers))
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(14)
		w.waitForCatchUp()
		assert.Equal(t, []int{66, 78, 92}, actual.all()[10:])
		assert.Equal(t, []string{`{"n":13}`}, w.deadPayloads())
	})
}

func TestNothingLeavesAStatefulBoltBeforeItsCheckpoint(t *testing.T) {
	var actual recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		s.Bolt("end", newRecordingBolt(&actual), s.Bolt("sum", newSummingBolt(sum), numbers))
	}, func(t *testing.T, w *testEngine) {
		w.diskFull.Store(true)
		w.appendNumbers(3)
		time.Sleep(time.Minute)
		assert.Empty(t, actual.all())
		w.diskFull.Store(false)
		w.waitForCatchUp()
		assert.Equal(t, []int{1, 3, 6}, actual.all())
	})
}

func TestTheOutboxIsSentAgainWithTheSameIDsAndVersions(t *testing.T) {
	var actual recorder[string]
	down := true
	runTopology(t, func(s *pipeline.Spec) {
		s.Bolt("end", pipeline.Batch(func(_ context.Context, tuples []tuple, _ output) error {
			for _, in := range tuples {
				actual.add(fmt.Sprint(getNumber(in), in.ID(), in.Version()))
			}
			return pipeline.Outage(map[bool]error{true: errBroken}[down])
		}), s.Bolt("sum", newSummingBolt(sum), numbers))
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(1)
		time.Sleep(time.Minute)
		w.stop()
		tried := len(actual.all())
		down = false
		w.start(w.topology.Spec())
		w.waitForCatchUp()
		assert.Len(t, actual.all(), tried+1)
		assert.Equal(t, tried+1, countOccurrences(actual.all(), actual.all()[0]))
	})
}

func TestExpiredStateIsAbsentAndLeavesTheDisk(t *testing.T) {
	var actual recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		s.Bolt("end", newRecordingBolt(&actual), s.Bolt("sum", newSummingBolt(sum.Expire(time.Hour), "n"), numbers))
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(3)
		for _, pause := range []time.Duration{59 * time.Minute, 59 * time.Minute, 61 * time.Minute} {
			time.Sleep(pause)
			w.appendNumbers(1)
			w.waitForCatchUp()
		}
		assert.Equal(t, []int{1, 2, 3, 2, 3, 1}, actual.all())
		values, err := w.Scan("c", "d", 10)
		require.NoError(t, err)
		assert.Len(t, values, 1)
	})
}

// idleAlertBolt emits a key's n once a minute has passed with no tuple for it.
var idleAlertBolt = pipeline.Stateful{
	Key: []string{"n"},
	Tuple: func(_ context.Context, _ tuple, k key, _ output) error {
		due := pipeline.NewState[time.Time]("due")
		if at, set := due.Get(k); set {
			k.CancelTimer(at, "")
		}
		due.Set(k, k.Time().Add(time.Minute))
		k.SetTimer(k.Time().Add(time.Minute), "")
		return nil
	},
	Timer: func(_ context.Context, _ pipeline.Timer, k key, out output) error {
		out.Emit(number{int(k.Values()[0].(int64))})
		return nil
	},
}

func TestATimerOutlivesARestartAndDowntimeDoesNotFireIt(t *testing.T) {
	var actual recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		s.Bolt("end", newRecordingBolt(&actual), s.Bolt("alarm", idleAlertBolt, numbers))
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(2)
		time.Sleep(30 * time.Second)
		w.appendNumbers(1)
		w.waitForCatchUp()
		w.stop()
		time.Sleep(time.Hour)
		w.start(w.topology.Spec())
		for _, expected := range [][]int{nil, {2}, {2, 1}} {
			time.Sleep(25 * time.Second)
			assert.Equal(t, expected, actual.all())
		}
	})
}

func TestABacklogFiresTimersByTheLogsTime(t *testing.T) {
	var actual recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		s.Bolt("end", newRecordingBolt(&actual), s.Bolt("alarm", idleAlertBolt, numbers))
	}, func(t *testing.T, w *testEngine) {
		w.stop()
		w.appendNumbers(20_000) // more timers than one chunk holds
		for range 300 {
			time.Sleep(50 * time.Second)
			w.appendNumbers(1)
		}
		w.start(w.topology.Spec())
		w.waitForCatchUp()
		assert.Len(t, actual.all(), 19_999, "all but the key that kept coming")
		assert.IsIncreasing(t, actual.all())
	})
}

func TestAKeyThatIsMissingOrTooLongIsADeadLetter(t *testing.T) {
	runTopology(t, func(s *pipeline.Spec) { s.Bolt("sum", newSummingBolt(sum, "k"), anyJSON) }, func(t *testing.T, w *testEngine) {
		for _, payload := range []string{`{"n":1}`, `{"n":1,"k":null}`, `{"n":1,"k":"` + strings.Repeat("x", 70_000) + `"}`, `{"n":1,"k":[1]}`} {
			w.append("any", payload)
		}
		w.waitForCatchUp()
		assert.Len(t, w.DeadLetters(), 3)
	})
}

func TestAnotherKeyIsRefusedOnceStateIsSaved(t *testing.T) {
	runTopology(t, func(s *pipeline.Spec) { s.Bolt("sum", newSummingBolt(sum, "n"), numbers) }, func(t *testing.T, w *testEngine) {
		w.appendNumbers(1)
		w.waitForCatchUp()
		require.NoError(t, w.topology.CheckState(w))
		changed := pipeline.Spec{Name: "test"}
		changed.Bolt("sum", newSummingBolt(sum), numbers)
		topology, err := engine.Compile(changed, engine.Environment{Streams: []pipeline.Schema{numbers.Describe()}})
		require.NoError(t, err)
		assert.ErrorContains(t, topology.CheckState(w), `bolt "sum" saved its state with key [n], which cannot carry over to key []`)
	})
}

func TestAManualBoltIsFlushedBeforeACheckpoint(t *testing.T) {
	var actual recorder[int]
	runTopology(t, func(s *pipeline.Spec) {
		batched := s.Bolt("batch", pipeline.Open(func(t task) (pipeline.Executor, error) {
			var bufferedTuple []tuple
			t.OnFlush(func() (err error) {
				for ; len(bufferedTuple) > 0 && err == nil; bufferedTuple = bufferedTuple[1:] {
					err = t.Emit(bufferedTuple[0], bufferedTuple[0])
					t.Ack(bufferedTuple[0])
				}
				return err
			})
			return pipeline.Manual(func(_ context.Context, in tuple, _ task) error { bufferedTuple = append(bufferedTuple, in); return nil }), nil
		}), numbers)
		s.Bolt("end", newRecordingBolt(&actual), s.Bolt("sum", newSummingBolt(sum), batched))
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(3)
		time.Sleep(time.Second)
		assert.Equal(t, []int{1, 3, 6}, actual.all())
	})
}
