package bolts_test

import (
	"bytes"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/bolts"
	"example.com/headgate/internal/engine"
	"example.com/headgate/pipeline"
)

func TestFilterPassesOnWhatMeetsItsCondition(t *testing.T) {
	withBolt(t, bolts.Filter{Where: "total > 100"}, func(r *fixture) {
		r.post("a", `{"total":250,"x":[1]}`, `{"total":20}`, `{}`, `{"total":"250"}`)
		r.expect(`{"total":250,"x":[1]}`)
		r.expectDeadLetters("`total > 100`: the text \"250\" cannot be compared")
	})
}

func TestMapMakesNewFieldsOrEditsTheOld(t *testing.T) {
	withBolt(t, bolts.Map{Fields: bolts.Pairs("who", "user.name", "from", "meta.stream", "none", "gone")}, func(r *fixture) {
		r.post("b", `{"user":{"name":"ada"},"n":1}`)
		r.expect(`{"who":"ada","from":"b","none":null}`)
	})
	withBolt(t, bolts.Map{Set: bolts.Pairs("n", "n + 1", "old", "n"), Drop: pipeline.Names{"card"}}, func(r *fixture) {
		r.post("a", `{"n":1,"card":"4111","id":123456789012345678901234567890}`)
		r.expect(`{"id":123456789012345678901234567890,"n":2,"old":1}`)
	})
}

func TestSplitEmitsEachElement(t *testing.T) {
	withBolt(t, bolts.Split{List: `split(text, " ")`, As: "word"}, func(r *fixture) {
		r.post("a", `{"text":"to be"}`, `{}`)
		r.expect(`{"word":"to"}`, `{"word":"be"}`)
		r.expectDeadLetters()
	})
	withBolt(t, bolts.Split{List: "items", As: "item", Keep: pipeline.Names{"id"}}, func(r *fixture) {
		r.post("a", `{"id":7,"items":[1,{"a":null}]}`)
		r.expect(`{"id":7,"item":1}`, `{"id":7,"item":{"a":null}}`)
	})
	withBolt(t, bolts.Split{List: "items", Keep: pipeline.Names{"id"}}, func(r *fixture) {
		r.post("a", `{"id":7,"items":[{"sku":"x"},{"qty":2}]}`, `{"items":[{},1]}`, `{"items":[{"id":1}]}`, `{"items":3}`)
		r.expect(`{"id":7,"sku":"x"}`, `{"id":7,"qty":2}`)
		r.expectDeadLetters("is not an object", `have a field "id"`, "is not a list")
	})
}

func TestSwitchPicksAStream(t *testing.T) {
	for _, c := range []struct {
		all      bool
		stream   string
		expected []string
	}{
		{false, "route.huge", []string{`{"n":500}`}},
		{false, "route.big", []string{`{"n":50}`}},
		{true, "route.big", []string{`{"n":50}`, `{"n":500}`}},
		{true, "route", []string{`{"n":5}`}},
	} {
		withTopology(t, func(s *pipeline.Spec) pipeline.BoltOption {
			s.Bolt("route", bolts.Switch{Cases: bolts.Pairs("huge", "n > 100", "big", "n > 10"), All: c.all}, pipeline.From("a"))
			return pipeline.From(c.stream)
		}, func(r *fixture) {
			r.post("a", `{"n":5}`, `{"n":50}`, `{"n":500}`)
			r.expect(c.expected...)
		})
	}
}

func TestGatherAnswersAQuery(t *testing.T) {
	for _, c := range []struct {
		key            pipeline.Names
		text, expected string
	}{
		{nil, "to be or to", `{"n":4,"kinds":3,"last":"to"}`},
		{nil, "", `{"n":0,"kinds":0,"last":null}`},
		{pipeline.Names{"word"}, "to be to", `{"word":"to","n":2,"kinds":1,"last":"to"} {"word":"be","n":1,"kinds":1,"last":"be"}`},
		{pipeline.Names{"word"}, "", ``},
	} {
		spec := pipeline.Spec{Name: "test"}
		words := spec.Bolt("words", bolts.Split{List: "words(text)", As: "word"}, pipeline.From("q"))
		values := bolts.Pairs("n", "count()", "kinds", "distinct(word)", "last", "last(word)")
		spec.Bolt("sum", bolts.Gather{Key: c.key, Values: values}, words, pipeline.Parallelism(3))
		topology, err := engine.Compile(spec, engine.Environment{Queries: []pipeline.Schema{{Name: "q"}}})
		require.NoError(t, err)
		t.Cleanup(topology.OpenQueries(slog.New(slog.DiscardHandler)))
		answer, err := topology.Query(t.Context(), map[string]string{"text": c.text})
		require.NoError(t, err)
		assert.Equal(t, c.expected, string(bytes.Join(answer, []byte(" "))))
	}
}

func TestInvalidPropertiesAreRejectedWhenTheBoltIsDeclared(t *testing.T) {
	fields := []pipeline.Field{{Name: "k", Type: pipeline.Text}, {Name: "temp", Type: pipeline.Float}}
	env := engine.Environment{Streams: []pipeline.Schema{{Name: "a", Fields: fields}, {Name: "b", Fields: fields[:1]}}}
	hourly := func(value string) bolts.Window { return bolts.Window{Size: time.Hour, Values: bolts.Pairs("v", value)} }
	for expected, bolt := range map[string]pipeline.Bolt{
		`did you mean "temp"?`:           bolts.Filter{Where: "tmp > 1"},
		"where bool is needed":           bolts.Switch{Cases: bolts.Pairs("hot", "temp")},
		`either "fields"`:                bolts.Map{},
		"whole fields":                   bolts.Map{Drop: pipeline.Names{"k.card"}},
		"the expression is empty":        bolts.Map{Set: bolts.Pairs("odd")},
		"not a list":                     bolts.Split{List: "temp", As: "x"},
		`no field "id"`:                  bolts.Dedupe{Key: pipeline.Names{"id"}},
		`did you mean "avg"?`:            hourly("avrg(temp)"),
		"sum takes numbers":              hourly("sum(k)"),
		"combine several":                hourly("sum(temp) / count()"),
		"such as count()":                hourly("temp"),
		`two fields named "start"`:       bolts.Window{Size: time.Hour, Values: bolts.Pairs("start", "count()")},
		`one of "size"`:                  bolts.Window{Size: time.Hour, Gap: time.Hour, Values: countValues},
		"leave tuples out":               bolts.Window{Count: 2, Every: 3, Values: countValues},
		"the limit is 10000":             bolts.Window{Size: 24 * time.Hour, Slide: time.Second, Values: countValues},
		`one of "within"`:                bolts.Join{Key: byK},
		`stream "b" has no field "temp"`: bolts.Join{Key: pipeline.Names{"temp"}, Within: time.Hour},
		`does not read a stream "c"`:     bolts.Join{Key: byK, Latest: pipeline.Names{"c"}},
		"step 1: an absence needs":       bolts.Pattern{Within: time.Hour, Steps: unpaidOrderSteps[1:]},
		"step 1: expression `temp > 1`":  bolts.Pattern{Within: time.Hour, Steps: []bolts.Step{{Stream: "b", Where: "temp > 1"}}},
	} {
		spec := pipeline.Spec{Name: "test"}
		spec.Bolt("bolt", bolt, pipeline.From("a"), pipeline.From("b"))
		_, err := engine.Compile(spec, env)
		assert.ErrorContains(t, err, expected)
	}
}
