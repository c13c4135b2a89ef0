package routes

import (
	"iter"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"example.com/headgate/internal/handle"
	"example.com/headgate/pipeline"
)

// Request is what a handler sees: one item of the body, and the request that carried it.
type Request[T any] struct {
	// Body is the item, decoded and validated.
	Body T
	// Item is the item's position in the body, counting from 1.
	Item int
	// Raw is the whole body, decompressed but otherwise as sent: it is not redacted.
	Raw    []byte
	Header http.Header
	Query  url.Values
	// Zone is what [Route.Zone] set, or nil.
	Zone *time.Location

	requestHandle
}

type requestHandle = handle.Handle[requestState]

// requestState is the part of a [Request] that the server sets and methods expose.
type requestState struct {
	Params  map[string]string
	Caller  *Caller // nil on a route with no auth
	Request *http.Request
	Server  interface {
		GetClientAddress(*http.Request) netip.Addr
	}
}

// Caller returns the identity and address of the sender.
func (r *Request[T]) Caller() (caller Caller) {
	state := handle.Get(&r.requestHandle)
	if state.Caller != nil {
		caller = *state.Caller
	}
	if state.Server != nil {
		caller.Address = state.Server.GetClientAddress(state.Request)
	}
	return caller
}

// Param returns the value of the path parameter {name}.
func (r *Request[T]) Param(name string) string { return handle.Get(&r.requestHandle).Params[name] }

// Params yields the name and value of each path parameter.
func (r *Request[T]) Params() iter.Seq2[string, string] {
	return maps.All(handle.Get(&r.requestHandle).Params)
}

// NoBody is the body type of a handler that expects none.
type NoBody struct{}

// Reply is what a handler returns: the emissions to store, and the response to send once they are stored.
type Reply struct {
	Emissions []pipeline.Emission
	// Status defaults to 201, or to 200 for GET. With a status of 400 or above, none of the request's emissions are
	// stored.
	Status int
	Header http.Header
	// Body is sent as application/json unless Header names another type.
	Body []byte
}

// Accept returns the default reply, which stores the emissions.
func Accept(emissions ...pipeline.Emission) Reply { return Reply{Emissions: emissions} }
