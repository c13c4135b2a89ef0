package httpserver_test

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/httpserver"
	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

type order struct {
	ID    string  `json:"id" validate:"required"`
	Shop  string  `json:"shop"`
	Total float64 `json:"total" validate:"gte=0"`
}

var (
	orders  = pipeline.NewStream[order]("orders")
	firstID = pipeline.ID{0xab, 15: 1}
)

// emitBody is a handler that emits its body on "orders".
func emitBody[T any](_ context.Context, r *routes.Request[T]) (routes.Reply, error) {
	return routes.Accept(pipeline.Emission{Stream: "orders", Value: r.Body}), nil
}

// testServer is a server that stores each emission in memory, as "stream payload".
type testServer struct {
	*httpserver.Server
	logged       bytes.Buffer
	beforeAppend func() error // runs at the start of each append

	mu     sync.Mutex
	stored []string
}

func newTestServer(t testing.TB, o httpserver.Options, rs ...*routes.Route) *testServer {
	g := &testServer{beforeAppend: func() error { return nil }}
	o.Appender, o.Streams, o.Logger = g, []string{"orders"}, slog.New(slog.NewTextHandler(&g.logged, nil))
	var err error
	g.Server, err = httpserver.NewServer(rs, o)
	require.NoError(t, err)
	return g
}

func (g *testServer) Append(_ context.Context, emissions []pipeline.Emission) (pipeline.ID, error) {
	if err := g.beforeAppend(); err != nil {
		return pipeline.ID{}, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, e := range emissions {
		if e.Stream == requestmeta.Stream {
			continue
		}
		line, err := value.AppendJSON([]byte(e.Stream+" "), e.Value)
		if err != nil {
			return pipeline.ID{}, err
		}
		g.stored = append(g.stored, string(line))
	}
	return firstID, nil
}

// send serves one request. headers alternates names and values.
func (g *testServer) send(method, path string, body io.Reader, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, "http://localhost"+path, body)
	for i := 0; i < len(headers); i += 2 {
		if headers[i] == "Host" {
			request.Host = headers[i+1]
		}
		request.Header.Set(headers[i], headers[i+1])
	}
	reply := httptest.NewRecorder()
	g.ServeHTTP(reply, request)
	return reply
}

func (g *testServer) post(path, body string, headers ...string) *httptest.ResponseRecorder {
	return g.send(http.MethodPost, path, strings.NewReader(body), headers...)
}

func requireProblem(t testing.TB, reply *httptest.ResponseRecorder, status int) routes.Problem {
	t.Helper()
	require.Equal(t, status, reply.Code, reply.Body.String())
	require.Equal(t, "application/problem+json", reply.Header().Get("Content-Type"))
	var p routes.Problem
	require.NoError(t, json.Unmarshal(reply.Body.Bytes(), &p))
	require.Equal(t, status, p.Status)
	require.Equal(t, http.StatusText(status), p.Title)
	return p
}
