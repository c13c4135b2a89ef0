package bolts_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/bolts"
	"example.com/headgate/headgatetest"
	"example.com/headgate/internal/engine/state"
	"example.com/headgate/pipeline"
)

const orderRoute = "routes:\n  - {path: /orders, handler: json, stream: orders}\n"

// queryPairs returns the second column of each row of a query, as text, by its first.
func queryPairs(g *headgatetest.Gateway, key, value, rest string) map[string]string {
	pairs := map[string]string{}
	for _, row := range g.Rows(fmt.Sprintf("SELECT CAST(%s AS TEXT) AS k, CAST(%s AS TEXT) AS v FROM %s", key, value, rest)) {
		pairs[row["k"].(string)] += fmt.Sprint(row["v"]) // a second row for one key shows as a wrong value
	}
	return pairs
}

func TestAnOutlierIsOneDeadLetterAndItsWindowsAreEmitted(t *testing.T) {
	g := startFromFiles(t, t.TempDir(), orderRoute, `bolts:
  window: {use: window, from: orders, with: {time: at, size: 2m, slide: 1m, values: {n: count(), mean: avg(v), top: max(v)}}}
  save:   {use: write, from: window, with: {table: means, key: start}}
`)
	g.Post("/orders", `[{"at":1767225601,"v":1e-998}, {"at":1767225601,"v":1e400}, {"at":1767225601,"v":-1.7e308},
		{"at":1767225602,"v":20.5}, {"at":1767225662,"v":21.5}, {"at":1767229200,"v":1}]`)
	assert.Equal(t, map[string]string{"23:59": "1 20.5", "00:00": "2 21.0", "00:01": "1 21.5"},
		queryPairs(g, "substr(start, 12, 5)", "printf('%d %.1f', n, mean)", "means"))
	letters := getDeadLetterErrors(g)
	assert.Len(t, letters, 3)
	assert.Contains(t, letters[`{"at":1767225601,"v":1e400}`], "outside the limits of an aggregate")
}

func TestAnEventsOwnMetaFieldIsReachable(t *testing.T) {
	g := startFromFiles(t, t.TempDir(), orderRoute, `bolts:
  save: {use: write, from: orders, with: {table: ids, key: own, columns: {own: 'field("meta").id', entry: string(meta.id)}}}
`)
	g.Post("/orders", `{"meta":{"id":"evt-1"}}`)
	assert.Equal(t, map[string]string{"evt-1": "36"}, queryPairs(g, "own", "length(entry)", "ids"))
}

func TestMapDropsAndReplacesFieldsInAnyLetterCase(t *testing.T) {
	g := startFromFiles(t, t.TempDir(), orderRoute, `bolts:
  edit: {use: map, from: orders, with: {set: {total: total + 1}, drop: password}}
  save: {use: write, from: edit, with: {table: edited, key: id}}
`)
	g.Post("/orders", `{"id":"a","Total":1,"Password":"secret"}`)
	assert.Equal(t, map[string]string{"a": "2"}, queryPairs(g, "id", "total", "edited"))
	assert.NotContains(t, fmt.Sprint(g.Rows("SELECT * FROM edited")), "secret")
}

func TestAKeyKeepsTheTypesThatItWasSentWith(t *testing.T) {
	seen := pipeline.NewState[bool]("seen")
	emitKey := func(kind string, key *pipeline.Key, out *pipeline.Output) error {
		out.Emit(pipeline.Record{Names: []string{kind}, Values: []any{key.Values()}})
		return nil
	}
	withBolt(t, pipeline.Stateful{
		Key: []string{"a", "b"},
		Tuple: func(_ context.Context, _ *pipeline.Tuple, key *pipeline.Key, out *pipeline.Output) error {
			seen.Set(key, true)
			key.SetTimer(key.Now().Add(time.Minute), "")
			return emitKey("tuple", key, out)
		},
		Timer: func(_ context.Context, _ pipeline.Timer, key *pipeline.Key, out *pipeline.Output) error {
			return emitKey("timer", key, out)
		},
		Changed: func(_ context.Context, _ string, key *pipeline.Key, out *pipeline.Output) error {
			return emitKey("changed", key, out)
		},
	}, func(r *fixture) {
		r.post("a", `{"a":42,"b":"7"}`)
		r.expect(`{"tuple":[42,"7"]}`, `{"changed":[42,"7"]}`)
		r.stop()
		r.start()
		time.Sleep(2 * time.Minute)
		r.expect(`{"timer":[42,"7"]}`)
	})
}

func TestAWindowThatFailsDoesNotLoseTheNextOne(t *testing.T) {
	window := bolts.Window{Time: "at", Size: 2 * time.Hour, Slide: time.Hour, Values: pipeline.Pairs[string]{{Name: "total", Value: "sum(v)"}}}
	withBolt(t, window, func(r *fixture) {
		r.post("a", `{"at":@10:30:00~,"v":777}`, `{"at":@11:30:00~,"v":1000}`)
		r.takeEmitted()
		r.stop()
		// Format 1 could store a number that cannot be added to 1000 within the limit on digits.
		prefix := state.ValuePrefix("bolt")
		items, err := r.Scan(prefix, state.PrefixEnd(prefix), 10)
		require.NoError(t, err)
		for i := range items {
			items[i].Value = bytes.Replace(items[i].Value, []byte("[777]"), []byte("[1e-998]"), 1)
		}
		require.NoError(t, errors.Join(r.WriteBatch(items), r.Commit(state.Checkpoint{Cursor: r.End()})))
		r.start()
		r.post("a", `{"at":@20:00:00~,"v":1}`)
		r.expect(`{"start":@11:00:00~,"end":@13:00:00~,"total":1000}`)
		r.expectDeadLetters("the window from 1999-12-31T10:00:00Z: sum(v)")
	})
}

func TestARoutesDedupeKeyIsOneKeyInEitherSpelling(t *testing.T) {
	for _, key := range []string{"id", "'[shop, id]'"} {
		g := startFromFiles(t, t.TempDir(), "routes: [{path: /orders, handler: json, stream: orders, dedupe: {key: "+key+"}}]",
			"bolts: {save: {use: write, from: orders, with: {table: kept, key: n, columns: {n: n, id: string(id)}}}}")
		g.Post("/orders", `[{"n":1,"shop":1,"id":42}, {"n":2,"shop":"1","id":"42"}, {"n":3,"shop":1,"id":"042"}]`)
		g.Post("/orders", `[{"n":4,"shop":1,"id":42.0}, {"n":5,"shop":1,"id":"42"}]`)
		assert.Equal(t, map[string]string{"1": "42", "3": "042"}, queryPairs(g, "n", "id", "kept"), key)
	}
}
