package httpserver_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/httpserver"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

func newShopRoute() *routes.Route {
	return routes.Post("/orders.{format}",
		func(_ context.Context, r *routes.Request[order]) (routes.Reply, error) {
			if r.Header.Get("X-Shop") != r.Body.Shop {
				return routes.Reply{}, routes.Error(403, "not your shop")
			}
			return routes.Accept(orders.Emit(r.Body)), nil
		})
}

func TestDefaultReplyHasIDAndCount(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, newShopRoute())
	reply := g.post("/orders.json", `[{"id":"1","shop":"a"},{"ID":"2","Shop":"a","total":5}]`, "X-Shop", "a")
	assert.Equal(t, http.StatusCreated, reply.Code)
	assert.Equal(t, http.Header{"Headgate-Id": {firstID.String()}, "Headgate-Count": {"2"}}, reply.Header())
	assert.Empty(t, reply.Body.String())
	assert.Equal(t, []string{`orders {"id":"1","shop":"a","total":0}`, `orders {"id":"2","shop":"a","total":5}`}, g.stored)
}

func TestOneRejectedItemRejectsTheRequest(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, newShopRoute())
	assert.Equal(t, "not your shop", requireProblem(t, g.post("/orders", `{"id":"1","shop":"b"}`, "X-Shop", "a"), 403).Detail)
	assert.Equal(t, "item 2: not your shop", requireProblem(t, g.post("/orders", `{"id":"1"}{"id":"2","shop":"b"}`), 403).Detail)
	assert.Empty(t, g.stored)
}

func TestAHandlerSeesTheRequestAndSetsTheReply(t *testing.T) {
	audit := pipeline.NewStream[string]("audit")
	g := newTestServer(t, httpserver.Options{}, routes.Post("/shops/{shop}/{till}.{format}",
		func(_ context.Context, r *routes.Request[order]) (routes.Reply, error) {
			seen := fmt.Sprint([]any{r.Param("shop"), r.Param("till"), r.Param("format"), r.Query.Get("q"), len(r.Raw), r.Item})
			reply := routes.Accept(orders.Emit(r.Body), audit.Emit(seen))
			reply.Status, reply.Header, reply.Body = 202, http.Header{"location": {"/orders/1"}}, []byte(`{"ok":true}`)
			return reply, nil
		}).Emits(orders, audit))

	reply := g.post("/shops/a%2Fb/100%25.ndjson?q=x+y", `{"id":"1"}`)
	assert.Equal(t, http.StatusAccepted, reply.Code)
	assert.Equal(t, "/orders/1", reply.Header().Get("Location"))
	assert.Equal(t, "application/json", reply.Header().Get("Content-Type"))
	assert.Equal(t, `{"ok":true}`, reply.Body.String())
	assert.Equal(t, `audit "[a/b 100% ndjson x y 10 1]"`, g.stored[1])

	g.post("/shops/a/100%25.v2", `{"id":"1"}`)
	assert.Equal(t, `audit "[a 100%.v2 json  10 1]"`, g.stored[3])
}

func TestHandlerErrorStatusStoresNothing(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, routes.Post("/o", func(_ context.Context, r *routes.Request[order]) (routes.Reply, error) {
		reply := routes.Accept(orders.Emit(r.Body))
		if r.Item == 2 {
			reply.Status = http.StatusConflict
		}
		return reply, nil
	}))
	assert.Equal(t, http.StatusConflict, g.post("/o", `{"id":"1"}{"id":"2"}{"id":"3"}`).Code)
	assert.Empty(t, g.stored)
}

func TestHandlerMayRetainItsRequest(t *testing.T) {
	var kept []*routes.Request[[]byte]
	g := newTestServer(t, httpserver.Options{}, routes.Raw("REPORT", "/blob", func(_ context.Context, r *routes.Request[[]byte]) (routes.Reply, error) {
		kept = append(kept, r)
		return routes.Accept(), nil
	}))
	for _, body := range []string{"\xff<first>", "\xff<other>"} {
		require.Equal(t, http.StatusCreated, g.send("REPORT", "/blob", strings.NewReader(body), "Content-Type", "image/png").Code)
	}
	assert.Equal(t, "\xff<first>", string(kept[0].Body))
}

func TestAGetRouteNeedsNoBody(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, routes.Get("/pixel", func(_ context.Context, r *routes.Request[routes.NoBody]) (routes.Reply, error) {
		return routes.Accept(orders.Emit(order{ID: r.Query.Get("id")})), nil
	}))
	assert.Equal(t, http.StatusOK, g.send(http.MethodGet, "/pixel?id=7", nil).Code)
	assert.Equal(t, []string{`orders {"id":"7","shop":"","total":0}`}, g.stored)
}

func TestAHandlersFailureIsLoggedAndLeaksNothing(t *testing.T) {
	secret := pipeline.NewStream[int]("secret")
	for name, fail := range map[string]func() (routes.Reply, error){
		"error":             func() (routes.Reply, error) { return routes.Reply{}, errors.New("secret") },
		"panic":             func() (routes.Reply, error) { panic("secret") },
		"undeclared stream": func() (routes.Reply, error) { return routes.Accept(orders.Emit(order{}), secret.Emit(1)), nil },
		"an error with 2xx": func() (routes.Reply, error) { return routes.Reply{}, routes.Error(200, "secret") },
	} {
		t.Run(name, func(t *testing.T) {
			g := newTestServer(t, httpserver.Options{}, routes.Post("/o", func(context.Context, *routes.Request[order]) (routes.Reply, error) { return fail() }))
			reply := g.post("/o", `{"id":"1"}`)
			requireProblem(t, reply, 500)
			assert.NotContains(t, reply.Body.String(), "secret")
			assert.Contains(t, g.logged.String(), "secret")
			assert.Empty(t, g.stored)
		})
	}
}

func TestEmittingOnUndeclaredStreamFails(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, routes.Post("/o", emitBody[order]).Emits(pipeline.Schema{Name: "other"}))
	requireProblem(t, g.post("/o", `{"id":"1"}`), 500)
	assert.Contains(t, g.logged.String(), "undeclared stream")
}

func TestAFailedAppendIsNeverA2xx(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, routes.Post("/o", emitBody[order]))
	g.beforeAppend = func() error { return pipeline.Outage(errors.New("the log is full")) }
	reply := g.post("/o", `{"id":"1"}`)
	assert.Equal(t, "event not stored: the log is full", requireProblem(t, reply, 503).Detail)
	assert.Equal(t, "5", reply.Header().Get("Retry-After"))

	g.beforeAppend = func() error { return pipeline.Permanent(errors.New("too big")) }
	assert.Equal(t, "too big", requireProblem(t, g.post("/o", `{"id":"1"}`), 413).Detail)

	g.beforeAppend = func() error { return errors.New("/var/secret") }
	assert.NotContains(t, requireProblem(t, g.post("/o", `{"id":"1"}`), 500).Detail, "secret")
}

func TestUnmatchedRequestGetsProblemDocument(t *testing.T) {
	var observed []string
	observe := func(route string, status, emissions int) {
		observed = append(observed, fmt.Sprint([]any{route, status, emissions}))
	}
	g := newTestServer(t, httpserver.Options{Observe: observe}, newShopRoute(), routes.Post("/events/{name}", emitBody[order]))
	for _, path := range []string{"/", "/orders.xml", "/orders.json/x", "/events/", "/events/a/b"} {
		requireProblem(t, g.post(path, `{"id":"1"}`), 404)
	}
	requireProblem(t, g.post("/events/%ff", `{"id":"1"}`), 400)

	observed = nil
	reply := g.send(http.MethodGet, "/orders", nil)
	assert.Contains(t, requireProblem(t, reply, 405).Detail, "POST")
	assert.Contains(t, reply.Header().Get("Allow"), "POST")
	g.post("/orders.ndjson", `{"id":"1"}{"id":"2"}`)
	g.post("/orders", `{}`)
	assert.Equal(t, []string{"[ 405 0]", "[/orders.{format} 201 2]", "[/orders.{format} 422 0]"}, observed)
}

func TestInvalidRouteFailsAtStartup(t *testing.T) {
	for expectedMessage, rs := range map[string][]*routes.Route{
		`must start with "/"`:             {routes.Post("orders", emitBody[order])},
		"such as {id}":                    {routes.Post("/orders/:id", emitBody[order])},
		"has {id} twice":                  {routes.Post("/{id}/{id}", emitBody[order])},
		"in capitals":                     {routes.Handle("post", "/o", emitBody[order])},
		"already answers /orders.json":    {newShopRoute(), routes.Post("/orders.json", emitBody[order])},
		"POST /o/{a} already answers":     {routes.Post("/o/{a}", emitBody[order]), routes.Post("/o/{b}", emitBody[order])},
		"the health check already answer": {routes.Get("/healthz", emitBody[routes.NoBody])},
	} {
		_, err := httpserver.NewServer(rs, httpserver.Options{Appender: &testServer{}})
		assert.ErrorContains(t, err, expectedMessage)
	}
	_, err := httpserver.NewServer(nil, httpserver.Options{Appender: &testServer{}, Limits: httpserver.Limits{Body: -1, Depth: 5000}})
	assert.ErrorContains(t, err, "limit on body is -1")
	assert.ErrorContains(t, err, "limit on depth is 5000")
}

func TestOnlyPublicRoutesAcceptRemoteRequests(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, routes.Post("/private", emitBody[order]), routes.Post("/public", emitBody[order]).Public())
	for _, c := range []struct {
		header, value   string
		private, public int
	}{
		{"Host", "127.0.0.1:8080", 201, 201},
		{"Host", "[::1]:8080", 201, 201},
		{"Host", "LOCALHOST", 201, 201},
		{"Host", "shop.example", 403, 201},
		{"Host", "localhost.shop.example", 403, 201},
		{"Host", "127.0.0.1.shop.example:80", 403, 201},
		{"Host", "192.0.2.1", 403, 201},
		{"X-Forwarded-For", "192.0.2.1", 403, 201},
		{"Forwarded", "for=192.0.2.1", 403, 201},
		{"X-Real-IP", "192.0.2.1", 403, 201},
		{"Origin", "null", 403, 403},
		{"Origin", "http://localhost", 403, 403},
	} {
		assert.Equal(t, c.private, g.post("/private", `{"id":"1"}`, c.header, c.value).Code, c)
		assert.Equal(t, c.public, g.post("/public", `{"id":"1"}`, c.header, c.value).Code, c)
	}
}

func TestProbesAcceptAnyHost(t *testing.T) {
	var unready error
	g := newTestServer(t, httpserver.Options{Ready: func() error { return unready }})
	assert.Equal(t, http.StatusOK, g.send(http.MethodGet, "/readyz", nil, "Host", "shop.example").Code)
	unready = errors.New("the log is full")
	assert.Equal(t, "not ready: the log is full", requireProblem(t, g.send(http.MethodGet, "/readyz", nil), 503).Detail)
	assert.Equal(t, http.StatusOK, g.send(http.MethodGet, "/healthz", nil, "Host", "shop.example").Code)
}
