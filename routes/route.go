// Package routes declares the HTTP routes of a gateway.
//
// A route binds a method and a path to a handler. The gateway reads, decodes and validates the body, and the handler
// decides what to emit. The gateway responds only after the emissions are on disk.
package routes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"example.com/headgate/internal/handle"
	"example.com/headgate/pipeline"
)

// Route is a method, a path and a handler. Its setters return the route, so that calls can be chained, and must not be
// called once it is being served. An invalid route is reported when the gateway starts or checks its configuration.
type Route struct{ routeHandle }

type routeHandle = handle.Handle[routeSpec]

// Handler is a reusable handler, which a route in YAML names under "handler". Its exported fields are the properties
// under "with".
type Handler interface {
	// Route returns a route that emits on the named stream.
	Route(method, path, stream string) (*Route, error)
}

// Func is a handler of bodies of type T.
type Func[T any] = func(ctx context.Context, r *Request[T]) (Reply, error)

// Post returns a typed route for POST. See [Handle].
func Post[T any](path string, fn Func[T]) *Route { return Handle(http.MethodPost, path, fn) }

// Put returns a typed route for PUT. See [Handle].
func Put[T any](path string, fn Func[T]) *Route { return Handle(http.MethodPut, path, fn) }

// Patch returns a typed route for PATCH. See [Handle].
func Patch[T any](path string, fn Func[T]) *Route { return Handle(http.MethodPatch, path, fn) }

// Delete returns a typed route for DELETE. See [Handle].
func Delete[T any](path string, fn Func[T]) *Route { return Handle(http.MethodDelete, path, fn) }

// Get returns a route for GET, which has no body.
func Get(path string, fn Func[NoBody]) *Route { return Handle(http.MethodGet, path, fn) }

// Handle returns a typed route. A path may have parameters, as in "/shops/{shop}/orders", and may end in ".{format}",
// which matches ".json", ".ndjson" or nothing.
//
// T is a struct with json and validate tags, a map, or [encoding/json/jsontext.Value]; [NoBody] skips decoding. Keys
// match in any letter case, unknown keys are ignored, and a number in an "any" is kept exactly, as an
// [encoding/json.Number].
//
// Once every item of the body has been decoded and validated, fn is called for each in order, and may retain its
// request. The emissions are stored atomically and the last reply is sent. If fn rejects any item, nothing is stored.
func Handle[T any](method, path string, fn Func[T]) *Route {
	return newRoute(routeSpec{
		Method: method, Path: path, BodyType: reflect.TypeFor[T](),
		NewRequest: func(template *Request[Object]) (request, body any) {
			r := &Request[T]{
				Item: template.Item, Raw: template.Raw, Header: template.Header, Query: template.Query, Zone: template.Zone,
				requestHandle: template.requestHandle,
			}
			return r, &r.Body
		},
		CallHandler: func(ctx context.Context, request any) (Reply, error) { return fn(ctx, request.(*Request[T])) },
	})
}

// Raw returns a route whose handler gets the body's bytes, decompressed but not decoded, whatever their content type.
func Raw(method, path string, fn Func[[]byte]) *Route {
	route := Handle(method, path, fn)
	route.spec().RawBody = true
	return route
}

// Emits declares the only streams on which the handler may emit. A route that declares none may emit on any stream that
// the gateway's topologies read from the log.
func (r *Route) Emits(streams ...pipeline.Describer) *Route {
	for _, s := range streams {
		r.spec().Streams = append(r.spec().Streams, s.Describe())
	}
	return r
}

// Fields lists, in order, the fields of the streams that [Route.Emits] declared with none.
func (r *Route) Fields(names ...string) *Route {
	for i := range r.spec().Streams {
		if s := &r.spec().Streams[i]; len(s.Fields) > 0 {
			r.addError(fmt.Errorf("the handler has declared the fields of stream %q already", s.Name))
		} else {
			for _, name := range names {
				s.Fields = append(s.Fields, pipeline.Field{Name: name})
			}
		}
	}
	return r
}

// Param restricts the path parameter {name} to values. A request with any other value gets 404.
func (r *Route) Param(name string, values ...string) *Route {
	if r.spec().ParamValues == nil {
		r.spec().ParamValues = map[string][]string{}
	}
	r.spec().ParamValues[name] = values
	return r
}

// Public allows unauthenticated requests from any address. A route with neither Public nor [Route.Auth] rejects
// requests that were forwarded by a proxy or whose Host is not loopback.
func (r *Route) Public() *Route {
	r.spec().Public = true
	return r
}

// Zone sets the time zone of each [Time] that is sent without one. By default such a time is rejected.
func (r *Route) Zone(zone *time.Location) *Route {
	r.spec().Zone = zone
	return r
}

// KeepHeaders stores these request headers with each entry. Expressions read them as meta.headers["x-shop"].
func (r *Route) KeepHeaders(names ...string) *Route {
	for _, name := range names {
		r.spec().KeptHeaders = append(r.spec().KeptHeaders, http.CanonicalHeaderKey(name))
	}
	return r
}

// IdempotencyFor sets how long an Idempotency-Key is retained. The default is 24 hours.
func (r *Route) IdempotencyFor(period time.Duration) *Route {
	if r.spec().IdempotencyPeriod = period; period <= 0 {
		r.addError(errors.New("idempotency_for must be a positive duration"))
	}
	return r
}

// Summary sets the line that describes the route in OpenAPI.
func (r *Route) Summary(text string) *Route {
	r.spec().Summary = text
	return r
}

// Reply sets the default status, headers and body of a successful response. A handler's [Reply] overrides each of them.
func (r *Route) Reply(reply Reply) *Route {
	if reply.Status != 0 && reply.Status/100 != 2 || reply.Status == http.StatusNoContent && len(reply.Body) > 0 || reply.Emissions != nil {
		r.addError(errors.New("reply: the status must be from 200 to 299, and 204 has no body"))
	}
	for name, values := range reply.Header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			r.addError(fmt.Errorf("reply: the header %q is not valid", name))
		}
	}
	if reply.Status = cmp.Or(reply.Status, r.spec().DefaultReply.Status); reply.Header == nil {
		reply.Header = r.spec().DefaultReply.Header
	}
	if reply.Body == nil {
		reply.Body = r.spec().DefaultReply.Body
	}
	r.spec().DefaultReply = reply
	return r
}

// LenientStatusCodes is for clients, such as Segment's SDKs, that drop a whole batch on most error statuses. Invalid
// items become dead letters, overload gets 429 instead of 503, and Idempotency-Key, which can cause 409 and 422, is
// ignored.
func (r *Route) LenientStatusCodes() *Route {
	r.spec().LenientStatusCodes = true
	return r.DeadLetterInvalid()
}

// String returns the method and the path, as in "POST /orders".
func (r *Route) String() string { return r.spec().Method + " " + r.spec().Path }
