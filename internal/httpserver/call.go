package httpserver

import (
	"context"
	"encoding/json/v2"
	"errors"
	"net/http"
	"reflect"

	"example.com/headgate/internal/handle"
	"example.com/headgate/routes"
)

// ErrShutdown is the cause with which [Server.Shutdown] cancels the context of a [NewCallRoute] function.
var ErrShutdown = errors.New("the server is shutting down")

// NewCallRoute returns a POST route for an RPC, which stores nothing. It decodes one object as [routes.Handle] does, and
// responds 200 with fn's result as JSON. fn may block for up to a minute: its context is canceled when the client
// disconnects, or with [ErrShutdown].
func NewCallRoute[In, Out any](path string, fn func(ctx context.Context, in In) (Out, error)) *routes.Route {
	route := routes.Post(path, func(ctx context.Context, r *routes.Request[In]) (reply routes.Reply, err error) {
		out, err := fn(ctx, r.Body)
		if err == nil {
			reply.Body, err = json.Marshal(out)
		}
		return reply, err
	})
	handle.Pointer(route).ResultType = reflect.TypeFor[Out]()
	return route
}

// handleCall serves a route from [NewCallRoute].
func (x *exchange) handleCall() error {
	text, err := x.GetText()
	if err != nil {
		return err
	}
	request, body := x.route.newRequest(&x.handlerRequest) // the function sees only the body, so the template stays empty
	itemCount := 0
	err = x.forEachItem(text, func(_ int, o routes.Object) error { itemCount++; return x.decode(o, body) })
	if err != nil {
		return err
	} else if itemCount != 1 {
		return newProblem(http.StatusUnprocessableEntity, "the body is one object, not %d", itemCount)
	}
	ctx, cancel := context.WithCancelCause(x.request.Context())
	defer cancel(nil)
	defer context.AfterFunc(x.server.closing, func() { cancel(ErrShutdown) })()
	reply, err := x.route.callHandler(ctx, request)
	x.reply.Body = reply.Body
	return err
}
