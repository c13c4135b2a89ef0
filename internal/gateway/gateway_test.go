package gateway_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/bolts"
	"example.com/headgate/handlers"
	"example.com/headgate/internal/admin"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/pipeline"
)

var discardLogger = slog.New(slog.DiscardHandler)

func newSpec(name string, bolt pipeline.Bolt) pipeline.Spec {
	spec := pipeline.Spec{Name: name}
	spec.Bolt("b", bolt, handlers.Events)
	return spec
}

// newCountingSpec is a topology that adds the tuples that it gets to n.
func newCountingSpec(name string, n *atomic.Int64) pipeline.Spec {
	return newSpec(name, pipeline.Auto(func(context.Context, *pipeline.Tuple, *pipeline.Output) error { n.Add(1); return nil }))
}

// newConfig has POST /events/{name}, a topology named base that reads it, and any others.
func newConfig(dir string, others ...pipeline.Spec) *config.Config {
	return &config.Config{Data: dir, Routes: handlers.Stock()[1:], Topologies: append(others, newSpec("base", bolts.Discard{}))}
}

// openGateway serves a gateway on loopback. post returns the status of one event's request, or 0.
func openGateway(t *testing.T, c *config.Config) (g *gateway.Gateway, post func() int) {
	g, err := gateway.Open(c, discardLogger)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = g.Server.Serve(listener) }()
	t.Cleanup(func() { assert.NoError(t, errors.Join(g.Server.Shutdown(context.Background()), g.Close())) })
	return g, func() int {
		response, err := http.Post("http://"+listener.Addr().String()+"/events/a", "application/json", strings.NewReader("{}"))
		if !assert.NoError(t, err) {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
}

// runGateway opens a gateway, posts events, lets it catch up and closes it. It returns the last metrics.
func runGateway(t *testing.T, c *config.Config, events int) string {
	g, post := openGateway(t, c)
	for range events {
		require.Equal(t, http.StatusCreated, post())
	}
	require.NoError(t, g.Await(t.Context()))
	page := httptest.NewRecorder()
	admin.NewMetricsHandler(g).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.NoError(t, g.Close())
	return page.Body.String()
}

func TestAStreamThatNothingReadsIsRefused(t *testing.T) {
	c := newConfig(t.TempDir())
	c.Routes = handlers.Stock()
	_, err := gateway.Open(c, discardLogger)
	assert.ErrorContains(t, err, `stream "activities", which nothing reads`)
}

func TestANewTopologyStartsAtTheEndUnlessItSaysOldest(t *testing.T) {
	dir := t.TempDir()
	runGateway(t, newConfig(dir), 3)
	var fromEnd, fromOldest atomic.Int64
	oldest := newCountingSpec("oldest", &fromOldest)
	oldest.StartOldest = true
	runGateway(t, newConfig(dir, newCountingSpec("end", &fromEnd), oldest), 1)
	assert.EqualValues(t, 1, fromEnd.Load())
	assert.EqualValues(t, 4, fromOldest.Load())
}

func TestATopologyRemovedWithWorkLeftKeepsItsCursor(t *testing.T) {
	dir := t.TempDir()
	g, post := openGateway(t, newConfig(dir, newSpec("slow", pipeline.Auto(func(context.Context, *pipeline.Tuple, *pipeline.Output) error {
		return pipeline.Outage(errors.New("down"))
	}))))
	require.Equal(t, http.StatusCreated, post())
	require.NoError(t, g.Close())

	assert.Contains(t, runGateway(t, newConfig(dir), 2), `headgate_backlog_entries{topology="slow"} 3`)

	var n atomic.Int64
	runGateway(t, newConfig(dir, newCountingSpec("slow", &n)), 0)
	assert.EqualValues(t, 3, n.Load())
}

func TestAFileManagersHiddenFileIsNotATopology(t *testing.T) {
	dir := t.TempDir()
	runGateway(t, newConfig(dir), 1)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "known", ".DS_Store"), nil, 0o600))
	assert.NotContains(t, runGateway(t, newConfig(dir), 1), "DS_Store")
}

func TestDeadLettersAreCountedAcrossRestarts(t *testing.T) {
	c := newConfig(t.TempDir(), newSpec("picky", pipeline.Auto(func(context.Context, *pipeline.Tuple, *pipeline.Output) error {
		return pipeline.Permanent(errors.New("never"))
	})))
	assert.Contains(t, runGateway(t, c, 2), `headgate_dead_letters_total{bolt="b",topology="picky"} 2`)
	assert.Contains(t, runGateway(t, c, 1), `headgate_dead_letters_kept{topology="picky"} 3`)
}

func TestThe201WaitsForTheSyncAndNeverFollowsAFailedOne(t *testing.T) {
	for expected, outcome := range map[int]error{http.StatusCreated: nil, http.StatusServiceUnavailable: errors.New("the disk failed")} {
		var armed atomic.Bool
		reached, release := make(chan struct{}), make(chan struct{})
		c := newConfig(t.TempDir())
		c.Log.Sync = func(sync func() error) error {
			if !armed.Swap(false) {
				return sync()
			}
			close(reached)
			<-release
			return errors.Join(outcome, sync())
		}
		_, post := openGateway(t, c)
		armed.Store(true)
		status := make(chan int, 1)
		go func() { status <- post() }()
		<-reached
		// No event marks a reply that was not sent, so an early one gets a moment to arrive.
		assert.Never(t, func() bool { return len(status) > 0 }, 100*time.Millisecond, 10*time.Millisecond)
		close(release)
		assert.Equal(t, expected, <-status)
	}
}
