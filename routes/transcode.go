package routes

import (
	"reflect"

	"example.com/headgate/internal/handle"
	"example.com/headgate/pipeline"
)

// Transcoder appends the payload for one item to dst. The payload must be valid JSON, because it is not validated
// again. The request and everything that it points to are valid only during the call.
type Transcoder func(dst []byte, r *Request[Object]) ([]byte, error)

// Transcode returns a route that emits one payload for each item, which fn writes directly from the item's bytes
// without allocating. It is faster than [Handle], and the built-in handlers use it. T only describes an item in
// OpenAPI.
func Transcode[T any](method, path string, stream pipeline.Describer, fn Transcoder) *Route {
	return newRoute(routeSpec{Method: method, Path: path, BodyType: reflect.TypeFor[T](), Transcoder: fn}).Emits(stream)
}

// Envelope is a request whose items are wrapped in a protocol-specific structure. Its Body is the whole request body,
// which must not be retained after the request ends.
type Envelope struct {
	Request[[]byte]
	envelopeHandle
}

type envelopeHandle = handle.Handle[envelopeRuntime]

// envelopeRuntime is implemented by the server.
type envelopeRuntime interface {
	GetText() ([]byte, error)
	Redact(object []byte) []byte
}

// Text returns the body converted to UTF-8, or an error if the Content-Type does not allow JSON.
func (e *Envelope) Text() ([]byte, error) { return handle.Get(&e.envelopeHandle).GetText() }

// Redact applies the route's redactions to a valid JSON object. Use it for envelope data that is copied into payloads.
func (e *Envelope) Redact(object []byte) []byte { return handle.Get(&e.envelopeHandle).Redact(object) }

// Unwrapper extracts the items from an envelope, as one object, an array or a sequence of either, and returns them with
// the [Transcoder] for each item.
type Unwrapper func(e *Envelope) (items []byte, each Transcoder, err error)

// Unwrap is [Transcode] for a protocol with an envelope. Content describes the body in OpenAPI, by media type.
func Unwrap(method, path string, stream pipeline.Describer, content map[string]reflect.Type, fn Unwrapper) *Route {
	route := Transcode[any](method, path, stream, nil)
	route.spec().Unwrapper, route.spec().Content = fn, content
	return route
}
