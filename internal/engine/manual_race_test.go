package engine_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/headgate/pipeline"
)

// Run with -race: the task must not touch a tuple that the bolt has handed to another goroutine.
func TestAManualBoltMayFailATupleFromAnotherGoroutine(t *testing.T) {
	runTopology(t, func(s *pipeline.Spec) {
		s.Bolt("call", pipeline.Manual(func(_ context.Context, t tuple, task task) error {
			go func() {
				task.CountFailure(errBroken)
				task.Fail(t, pipeline.Permanent(errBroken))
			}()
			return nil
		}), numbers)
	}, func(t *testing.T, w *testEngine) {
		w.appendNumbers(3)
		w.waitForCatchUp()
		assert.Len(t, w.deadPayloads(), 3)
		assert.EqualValues(t, 6, w.topology.Status().Bolts[0].Failed)
	})
}
