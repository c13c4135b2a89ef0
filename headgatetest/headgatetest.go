// Package headgatetest runs an app inside a test, on a real log and a real SQLite store. Each request returns once
// the topologies have processed it, so a test needs no sleeps.
package headgatetest

import (
	"context"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/headgate"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
	"example.com/headgate/wal"
)

// catchUpTimeout is how long a topology may take to catch up before the test fails.
const catchUpTimeout = time.Minute

// Gateway is a running app. Its methods fail the test on any error other than an HTTP response from the app.
type Gateway struct {
	t       testing.TB
	app     config.App
	flags   config.Flags
	running *gateway.Gateway
}

// Option changes how a [Gateway] is set up.
type Option func(*Gateway)

// Config loads a headgate.yaml, and the topologies/ beside it. Its data directory and default store are not used.
func Config(path string) Option { return func(g *Gateway) { g.flags.Config = path } }

// Store replaces the default store, which is a new SQLite file.
func Store(url string) Option { return func(g *Gateway) { g.flags.Store = url } }

// Start runs app in a new data directory until the test ends.
func Start(t testing.TB, app *headgate.App, options ...Option) *Gateway {
	t.Helper()
	dir := t.TempDir()
	g := &Gateway{t: t, app: *handle.Pointer(app), flags: config.Flags{
		Config: filepath.Join(dir, "headgate.yaml"), Data: filepath.Join(dir, "data"), Store: "sqlite:results.db",
	}}
	require.NoError(t, os.WriteFile(g.flags.Config, nil, 0o600))
	for _, option := range options {
		option(g)
	}
	g.open()
	t.Cleanup(func() { require.NoError(t, g.running.Close()) })
	return g
}

func (g *Gateway) open() {
	g.t.Helper()
	c, err := config.Load(g.app, g.flags)
	require.NoError(g.t, err)
	running, err := gateway.Open(c, slog.New(slog.NewTextHandler(g.t.Output(), nil)))
	require.NoError(g.t, err)
	g.running = running
}

// Restart stops the app, and starts it again on the same data.
func (g *Gateway) Restart() {
	g.t.Helper()
	require.NoError(g.t, g.running.Close())
	g.open()
}

// Reply is the answer to a request.
type Reply struct {
	Status int
	Header http.Header
	Body   string
	// Emissions are the entries that were appended to the log during the request.
	Emissions []Emission
}

// Emission is an emission as the log holds it.
type Emission struct {
	Stream string
	JSON   string
}

// Emitted decodes a reply's emissions on one stream.
func Emitted[T any](t testing.TB, reply Reply, stream pipeline.Stream[T]) []T {
	t.Helper()
	var values []T
	for _, e := range reply.Emissions {
		if e.Stream == stream.Describe().Name {
			var v T
			require.NoError(t, value.DecodeJSON([]byte(e.JSON), &v))
			values = append(values, v)
		}
	}
	return values
}

// Post sends a JSON body. Headers are given as name, value, name, value.
func (g *Gateway) Post(path, body string, headers ...string) Reply {
	g.t.Helper()
	require.Zero(g.t, len(headers)%2, "a header has no value")
	r := httptest.NewRequestWithContext(g.t.Context(), http.MethodPost, path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return g.Do(r)
}

// Do sends any request, as one made on loopback.
func (g *Gateway) Do(r *http.Request) Reply {
	g.t.Helper()
	r.Host = "localhost"
	log, w := g.running.Log, httptest.NewRecorder()
	next := log.End()
	g.running.Server.ServeHTTP(w, r)
	reply := Reply{Status: w.Code, Header: w.Header(), Body: w.Body.String()}
	for end := log.End(); next < end; {
		var err error
		next, err = log.Read(g.t.Context(), next, func(e wal.Entry) {
			if e.Stream != requestmeta.Stream && e.Stream != httpserver.Rejections.Describe().Name {
				reply.Emissions = append(reply.Emissions, Emission{e.Stream, string(e.Payload)})
			}
		})
		require.NoError(g.t, err)
	}
	g.Await()
	return reply
}

// Await returns once every topology has caught up with the log.
func (g *Gateway) Await() {
	g.t.Helper()
	ctx, cancel := context.WithTimeout(g.t.Context(), catchUpTimeout)
	defer cancel()
	require.NoError(g.t, g.running.Await(ctx))
}

// AwaitEntries waits until the log has n entries in total, and then calls [Gateway.Await]. It is for an app with a
// spout.
func (g *Gateway) AwaitEntries(n int64) {
	g.t.Helper()
	ctx, cancel := context.WithTimeout(g.t.Context(), catchUpTimeout)
	defer cancel()
	_, err := g.running.Log.Read(ctx, uint64(n), func(wal.Entry) {})
	require.NoError(g.t, err)
	g.Await()
}

// Row is a row of a query, by column.
type Row = map[string]any

// Rows runs a SELECT on the default store.
func (g *Gateway) Rows(statement string) []Row {
	g.t.Helper()
	var rows []Row
	require.NoError(g.t, g.running.Deployment().Stores[sinks.DefaultStore].Query(g.t.Context(), statement, func(columns []string, values []any) error {
		row := Row{}
		for i, column := range columns {
			row[column] = values[i]
		}
		rows = append(rows, row)
		return nil
	}))
	return rows
}

// DeadLetters lists the dead letters of all topologies.
func (g *Gateway) DeadLetters() []pipeline.DeadLetter {
	g.t.Helper()
	var all []pipeline.DeadLetter
	for _, r := range g.running.Runners.AllRunners() {
		require.NoError(g.t, r.CorruptionError())
		letters, _, err := r.File.ListDeadLetters(statestore.Filter{}, 0, math.MaxInt)
		require.NoError(g.t, err)
		all = append(all, letters...)
	}
	return all
}
