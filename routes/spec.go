package routes

import (
	"context"
	"errors"
	"reflect"
	"time"

	"example.com/headgate/internal/handle"
	"example.com/headgate/pipeline"
)

// routeSpec records what the constructor and setters of a [Route] were given. Package httpserver reads it through
// package handle, and compiles it into the route that it serves.
type routeSpec struct {
	Method, Path string
	Summary      string
	Streams      []pipeline.Schema
	Zone         *time.Location
	Query        *QueryOptions
	ParamValues  map[string][]string

	// Access control and quotas.
	Public       bool
	Auth         *Auth
	Origins      []string
	Quota        Quota
	CallerQuotas map[string]Quota

	// Options that apply to each item.
	JSONSchema        *string
	Redactions        []Redaction
	DedupeKey         func(*Request[Object]) ([]byte, error)
	DedupeIsJSON      bool   // DedupeKey returns the JSON of an expression's value
	DedupePath        string // the path of the dedupe key, if the key is a plain field
	DedupePeriod      time.Duration
	SelectStream      func(*Request[Object]) (string, error)
	SelectableStreams []string
	DeadLetterInvalid bool

	// Options that apply to the whole request.
	IdempotencyPeriod  time.Duration
	KeptHeaders        []string
	DefaultReply       Reply
	LenientStatusCodes bool

	// The handler of a typed or raw route. NewRequest copies template to a new *Request[T], and returns it with a
	// pointer to its Body. CallHandler passes that request to the user's function.
	NewRequest  func(template *Request[Object]) (request, body any)
	CallHandler func(ctx context.Context, request any) (Reply, error)
	RawBody     bool

	// The handler of a route from [Transcode] or [Unwrap].
	Transcoder Transcoder
	Unwrapper  Unwrapper

	BodyType   reflect.Type            // the type of one item
	Content    map[string]reflect.Type // the body's type by media type, if Unwrapper is set
	ResultType reflect.Type            // the response's type, if the route is an RPC that stores nothing

	Err error // the errors that the setters have found
}

func newRoute(spec routeSpec) *Route {
	route := new(Route)
	*route.spec() = spec
	return route
}

func (r *Route) spec() *routeSpec { return handle.Pointer(&r.routeHandle) }

func (r *Route) addError(err error) *Route {
	r.spec().Err = errors.Join(r.spec().Err, err)
	return r
}
