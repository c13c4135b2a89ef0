package headgate_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate"
	"example.com/headgate/headgatetest"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

type upTo struct {
	N int `json:"n"`
}

// startSummingGateway answers POST /sum with the sum of the numbers up to n. Each query first goes through gate.
func startSummingGateway(t *testing.T, timeout time.Duration, gate func(context.Context, int) error) *headgatetest.Gateway {
	sums := pipeline.NewStream[upTo]("sums")
	app := headgate.New()
	app.Route(routes.Post("/sum", func(_ context.Context, r *routes.Request[upTo]) (routes.Reply, error) {
		return routes.Accept(sums.Emit(r.Body)), nil
	}).Emits(sums).Query(routes.QueryOptions{Timeout: timeout}))
	s := app.Topology("sum")
	terms := pipeline.FlatMap(s, "terms", sums, func(ctx context.Context, q upTo, emit func(upTo)) error {
		for i := range q.N {
			emit(upTo{i + 1})
		}
		return gate(ctx, q.N)
	})
	total := func(_ context.Context, terms []upTo) (sum upTo, _ error) {
		for _, term := range terms {
			sum.N += term.N
		}
		return sum, nil
	}
	parts := pipeline.Reduce(s, "parts", terms.Fields("n"), total, pipeline.Parallelism(3))
	pipeline.Reduce(s, "whole", parts.Global(), total)
	return headgatetest.Start(t, app)
}

func TestTwoHundredQueriesAtOnceEachGetTheirOwnAnswer(t *testing.T) {
	var together, asking sync.WaitGroup
	together.Add(200)
	g := startSummingGateway(t, time.Minute, func(context.Context, int) error { together.Done(); together.Wait(); return nil })
	for n := range 200 {
		asking.Go(func() {
			reply := g.Post("/sum", fmt.Sprintf(`{"n":%d}`, n))
			assert.Equal(t, http.StatusOK, reply.Status)
			assert.Equal(t, fmt.Sprintf(`{"n":%d}`, n*(n+1)/2), reply.Body)
			assert.Empty(t, reply.Emissions, "a query is not logged")
		})
	}
	asking.Wait()
}

func TestAQueryThatFailsOrIsStuckHarmsNoOther(t *testing.T) {
	g := startSummingGateway(t, 2*time.Second, func(_ context.Context, n int) error {
		switch n {
		case 1:
			<-t.Context().Done() // it ignores its own deadline
		case 2:
			return pipeline.Permanent(errors.New("two will not do"))
		case 3:
			return errors.New("a secret")
		}
		return nil
	})
	for body, expected := range map[string]struct {
		status int
		text   string
	}{
		`{"n":1}`:        {http.StatusGatewayTimeout, "no answer within 2s"},
		`{"n":2}`:        {http.StatusUnprocessableEntity, "two will not do"},
		`{"n":3}`:        {http.StatusInternalServerError, "the server's log has the cause"},
		`{"n":4}{"n":4}`: {http.StatusUnprocessableEntity, "a query is one item, not 2"},
	} {
		reply := g.Post("/sum", body)
		assert.Equal(t, expected.status, reply.Status)
		assert.Contains(t, reply.Body, expected.text)
		assert.Equal(t, `{"n":10}`, g.Post("/sum", `{"n":4}`).Body)
	}
}

func TestYAMLHasQueryRoutesAndSpouts(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "topologies"), 0o700))
	for name, text := range map[string]string{
		"headgate.yaml": `routes:
- {path: "/echo/{who}", method: get, handler: query, stream: echoes}
- {path: /echo, handler: query, stream: echoes, with: {list: true, timeout: 5s}}`,
		"topologies/echo.yaml": `bolts: {echo: {use: pass, from: echoes}}`,
		"topologies/feed.yaml": `{timeout: 1m, max_pending: 10, spouts: {one: {use: one, fields: [n]}}, bolts: {save: {use: write, from: one, with: {table: ones, key: n}}}}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	app, acked := headgate.New(), make(chan error)
	app.Bolt("pass", pipeline.Auto(func(_ context.Context, in *pipeline.Tuple, out *pipeline.Output) error { out.Emit(in); return nil }))
	app.Spout("one", pipeline.Feed(func(_ context.Context, out *pipeline.Feeder) error {
		out.Emit(upTo{1}, func(err error) { acked <- err })
		return nil
	}))
	g := headgatetest.Start(t, app, headgatetest.Config(filepath.Join(dir, "headgate.yaml")))
	require.NoError(t, <-acked)

	assert.Equal(t, `[{"a":1}]`, g.Post("/echo", `{"a":1}`).Body)
	assert.Equal(t, `{"a":["1","2"],"who":"ada"}`, g.Do(httptest.NewRequest(http.MethodGet, "/echo/ada?a=1&a=2", nil)).Body)
	assert.Equal(t, []headgatetest.Row{{"n": int64(1)}}, g.Rows("SELECT n FROM ones"))
}
