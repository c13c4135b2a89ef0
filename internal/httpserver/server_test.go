package httpserver_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/httpserver"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

const requestHead = "POST /o HTTP/1.1\r\nHost: localhost\r\n"

// client is one connection to a gateway, on which a test writes HTTP by hand.
type client struct {
	net.Conn
	t       *testing.T
	replies *bufio.Reader
}

// listen serves g on loopback until the test ends, and returns a function that opens a connection to it.
func listen(t *testing.T, g *testServer) (dial func() client) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- g.Serve(l) }()
	t.Cleanup(func() {
		assert.NoError(t, g.Shutdown(context.Background()))
		assert.NoError(t, <-served)
	})
	return func() client {
		conn, err := net.Dial("tcp", l.Addr().String())
		require.NoError(t, err)
		require.NoError(t, conn.SetDeadline(time.Now().Add(20*time.Second)))
		t.Cleanup(func() { _ = conn.Close() })
		return client{conn, t, bufio.NewReader(conn)}
	}
}

func (c client) write(text string) client {
	_, err := io.WriteString(c, text)
	require.NoError(c.t, err)
	return c
}

func (c client) sendOrder() client {
	return c.write(requestHead + "Content-Length: 10\r\n\r\n" + `{"id":"1"}`)
}

func (c client) readStatus() int {
	reply, err := http.ReadResponse(c.replies, nil)
	require.NoError(c.t, err)
	require.NoError(c.t, reply.Body.Close())
	return reply.StatusCode
}

func (c client) waitForClose() {
	_, err := io.ReadAll(c.replies)
	require.NoError(c.t, err)
}

func TestAChunkedBodyIsRead(t *testing.T) {
	g := newTestServer(t, httpserver.Options{Limits: httpserver.Limits{Body: 16}}, routes.Post("/o", emitBody[order]))
	c := listen(t, g)()
	const chunked = requestHead + "Transfer-Encoding: chunked\r\n\r\n3\r\n{\"i\r\n7\r\nd\":\"1\"}\r\n"
	assert.Equal(t, 201, c.write(chunked+"0\r\n\r\n").readStatus())
	assert.Equal(t, 413, c.write(chunked+"7\r\n       \r\n0\r\n\r\n").readStatus())
}

func TestSlowClientsTimeOut(t *testing.T) {
	const shortTimeout = 100 * time.Millisecond
	dial := func(limits httpserver.Limits) client {
		return listen(t, newTestServer(t, httpserver.Options{Limits: limits}, routes.Post("/o", emitBody[order])))()
	}
	dial(httpserver.Limits{HeaderTimeout: shortTimeout}).write(requestHead).waitForClose()
	assert.Equal(t, 408, dial(httpserver.Limits{BodyTimeout: 5 * shortTimeout}).write(requestHead+"Content-Length: 10\r\n\r\n{").readStatus())
	idle := dial(httpserver.Limits{IdleTimeout: shortTimeout})
	assert.Equal(t, 201, idle.sendOrder().readStatus())
	idle.waitForClose()
}

func TestBodyTruncatedAtItemBoundaryIsNotStored(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, routes.Post("/o", emitBody[order]))
	cut := io.MultiReader(strings.NewReader(`{"id":"1"}`), iotest.ErrReader(io.ErrUnexpectedEOF))
	assert.Contains(t, requireProblem(t, g.send(http.MethodPost, "/o", cut), 400).Detail, "cut short")
	assert.Empty(t, g.stored)
}

func TestConnectionsPastTheLimitGet503(t *testing.T) {
	dial := listen(t, newTestServer(t, httpserver.Options{Limits: httpserver.Limits{Connections: 1}}, routes.Post("/o", emitBody[order])))
	admitted := dial()
	assert.Equal(t, 201, admitted.sendOrder().readStatus())
	assert.Equal(t, 503, dial().readStatus())
	assert.Equal(t, 201, admitted.sendOrder().readStatus())
}

func TestStalledConnectionIsEvictedAtLimit(t *testing.T) {
	dial := listen(t, newTestServer(t, httpserver.Options{Limits: httpserver.Limits{Connections: 1}}, routes.Post("/o", emitBody[order])))
	stalled := dial()
	require.Equal(t, 100, stalled.write(requestHead+"Content-Length: 10\r\nExpect: 100-continue\r\n\r\n").readStatus())
	<-time.After(1100 * time.Millisecond) // longer than minEvictionAge
	assert.Equal(t, 201, dial().sendOrder().readStatus())
	assert.Equal(t, 503, stalled.readStatus())
}

func TestShutdownCompletesInFlightRequests(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, routes.Post("/o", emitBody[order]))
	appending, release := make(chan struct{}), make(chan struct{})
	g.beforeAppend = func() error { close(appending); <-release; return nil }
	dial := listen(t, g)
	idle := dial()
	require.Equal(t, 200, idle.write("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n").readStatus())
	timeoutStatus := dial().sendOrder()
	<-appending

	stopped := make(chan error)
	go func() { stopped <- g.Shutdown(t.Context()) }()
	idle.waitForClose()
	close(release)
	assert.Equal(t, 201, timeoutStatus.readStatus())
	assert.NoError(t, <-stopped)
}

func TestTheBudgetCountsOnlyBytesThatHaveArrived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTestServer(t, httpserver.Options{Limits: httpserver.Limits{InFlight: 100}}, routes.Post("/o", emitBody[order]))
		body, sender := io.Pipe()
		request, err := http.NewRequest(http.MethodPost, "http://localhost/o", body)
		require.NoError(t, err)
		request.ContentLength = 1 << 20
		go g.ServeHTTP(discardWriter{}, request)
		send := func(n int) {
			_, _ = sender.Write(make([]byte, n))
			synctest.Wait()
		}

		send(90)
		assert.Equal(t, 201, g.post("/o", `{"id":"1"}`).Code)
		send(1)
		assert.Contains(t, requireProblem(t, g.post("/o", `{"id":"1"}`), 503).Detail, "in flight")
		_ = sender.Close()
		synctest.Wait()
		assert.Equal(t, 201, g.post("/o", strings.Repeat(`{"id":"1"}`, 50)).Code, "a lone request always fits")
	})
}

type discardWriter struct{}

func (discardWriter) Header() http.Header         { return http.Header{} }
func (discardWriter) Write(b []byte) (int, error) { return len(b), nil }
func (discardWriter) WriteHeader(int)             {}

func TestEmissionsAreLimitedAcrossItems(t *testing.T) {
	g := newTestServer(t, httpserver.Options{Limits: httpserver.Limits{Emissions: 4}}, routes.Post("/o",
		func(_ context.Context, r *routes.Request[order]) (routes.Reply, error) {
			return routes.Accept(orders.Emit(r.Body), orders.Emit(r.Body)), nil
		}))
	requireProblem(t, g.post("/o", strings.Repeat(`{"id":"1"}`, 3)), 413)
	assert.Empty(t, g.stored)
	assert.Equal(t, 201, g.post("/o", strings.Repeat(`{"id":"1"}`, 2)).Code)
}

func newCopyRoute() *routes.Route {
	return routes.Transcode[order](http.MethodPost, "/o", pipeline.Schema{Name: "o"},
		func(dst []byte, r *routes.Request[routes.Object]) ([]byte, error) {
			return append(dst, r.Body.JSON...), nil
		})
}

func TestPooledBuffersNeverMixRequests(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, newCopyRoute())
	var senders sync.WaitGroup
	var expected []string
	for sender := range 8 {
		var bodies []string
		for i := range 50 {
			item := fmt.Sprintf(`{"n":"%d %s"}`, sender, strings.Repeat("x", i*37))
			bodies, expected = append(bodies, item+item, item+"oops"), append(expected, "o "+item, "o "+item)
		}
		senders.Go(func() {
			for _, body := range bodies {
				g.post("/o", body)
			}
		})
	}
	senders.Wait()
	assert.ElementsMatch(t, expected, g.stored)
}
