package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/headgate/pipeline"
)

func TestAParkedTupleBlocksNoOtherAndCountsOnceThroughRestarts(t *testing.T) {
	var actual recorder[int]
	var ids recorder[pipeline.ID]
	runTopology(t, func(s *pipeline.Spec) {
		slow := pipeline.Manual(func(ctx context.Context, in tuple, task *pipeline.Task) error {
			var delay time.Duration
			if getNumber(in) == 2 {
				delay = time.Hour
				ids.add(in.ID())
				task.Park(in)
			}
			go func() {
				select {
				case <-time.After(delay):
					task.Resume(in)
					assert.NoError(t, task.Emit(in, in))
					task.Ack(in)
				case <-ctx.Done():
				}
			}()
			return nil
		})
		s.Bolt("end", newRecordingBolt(&actual), s.Bolt("sum", newSummingBolt(sum), s.Bolt("slow", slow, numbers)))
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(3)
		for range 2 {
			time.Sleep(time.Minute)
			assert.Equal(t, []int{1, 4}, actual.all())
			w.restart()
		}
		for range 2 {
			time.Sleep(time.Hour + time.Minute)
			assert.Equal(t, []int{1, 4, 6}, actual.all())
			w.restart()
		}
		id := ids.all()[0]
		assert.Equal(t, []pipeline.ID{id, id, id}, ids.all())
		assert.Empty(t, w.DeadLetters())
	})
}
