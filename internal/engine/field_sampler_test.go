package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/headgate/internal/engine"
	"example.com/headgate/pipeline"
)

// fieldReader is a bolt that declares that it reads Paths.
type fieldReader struct{ Paths []string }

func (r fieldReader) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	for _, path := range r.Paths {
		if _, err := d.CheckField(path); err != nil {
			return nil, err
		}
	}
	return pipeline.Auto(func(context.Context, *pipeline.Tuple, *pipeline.Output) error { return nil }), nil
}

func declareFieldReader(stream string, paths ...string) func(*pipeline.Spec) {
	return func(spec *pipeline.Spec) {
		spec.Bolts = []pipeline.BoltSpec{{Name: "read", Bolt: fieldReader{paths}, From: []pipeline.Input{{Stream: pipeline.Schema{Name: stream}}}}}
	}
}

func (w *testEngine) getMissingFields() []engine.MissingField {
	w.waitForCatchUp()
	return w.topology.Status().Bolts[0].MissingFields
}

func TestMissingFieldIsReportedWithASimilarPath(t *testing.T) {
	paths := []string{"id", "totl", "user.emial", "usr.email", "items.0.prise", "items.1", "id.x", "discount", "meta.caller"}
	runTopology(t, declareFieldReader("any", paths...), func(t *testing.T, w *testEngine) {
		w.append("any", `{"id":null,"total":1,"user":{"email":"a"},"items":[{"price":1}]}`)
		assert.Equal(t, []engine.MissingField{
			{Bolt: "read", Field: "totl", Suggestion: "total"},
			{Bolt: "read", Field: "user.emial", Suggestion: "user.email"},
			{Bolt: "read", Field: "usr.email", Suggestion: "user.email"},
			{Bolt: "read", Field: "items.0.prise", Suggestion: "items.0.price"},
			{Bolt: "read", Field: "items.1"},
			{Bolt: "read", Field: "id.x"},
			{Bolt: "read", Field: "discount"},
		}, w.getMissingFields())
	})
}

func TestDeclaredFieldIsNeverReportedAsMissing(t *testing.T) {
	runTopology(t, declareFieldReader("numbers", "n"), func(t *testing.T, w *testEngine) {
		w.append("numbers", `{}`)
		assert.Empty(t, w.getMissingFields())
	})
}

func TestFieldThatDisappearsIsReportedOnlyAfterManyTuplesAndMinutes(t *testing.T) {
	runTopology(t, declareFieldReader("any", "total"), func(t *testing.T, w *testEngine) {
		w.append("any", `{"total":1}`)
		for range 1500 {
			w.append("any", `{"totals":1}`)
			assert.Empty(t, w.getMissingFields())
		}
		time.Sleep(10 * time.Minute) // on the fake clock
		w.append("any", `{"totals":1}`)
		assert.Len(t, w.getMissingFields(), 1)
		w.append("any", `{"total":1}`)
		assert.Empty(t, w.getMissingFields())
	})
}
