// Package handlers has the built-in handlers, and the stock routes that are built from them.
package handlers

import (
	"encoding/json/jsontext"
	"net/http"

	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// The streams of the stock routes.
var (
	Activities = pipeline.NewStream[ActivityEvent]("activities")
	Events     = pipeline.NewStream[NamedEvent]("events")
)

// NamedEvent is the payload of POST /events/{name}: any JSON object, with the name from the path.
type NamedEvent struct {
	Name string         `json:"name"`
	Body jsontext.Value `json:"body"`
}

// Stock returns the routes that the stock binary serves: POST /activity.{format} and POST /events/{name}.
func Stock() []*routes.Route {
	return []*routes.Route{
		newActivityRoute(http.MethodPost, "/activity.{format}", Activities),
		routes.Transcode[jsontext.Value](http.MethodPost, "/events/{name}", Events, appendNamedEvent).
			Summary("Store any JSON objects under a name"),
	}
}

func appendNamedEvent(dst []byte, r *routes.Request[routes.Object]) ([]byte, error) {
	name := r.Param("name")
	if len(name) > maxNameLength {
		return nil, errLongName
	}
	dst, err := jsontext.AppendQuote(append(dst, `{"name":`...), name)
	return appendBody(dst, r), err
}

// maxNameLength limits the name in bytes, because it is copied into each of a request's events.
const maxNameLength = 255

var errLongName = routes.Error(http.StatusBadRequest, "the name in the path is past the limit of 255 bytes")

// appendBody appends the item as the payload's last member, "body", and closes the payload.
func appendBody(dst []byte, r *routes.Request[routes.Object]) []byte {
	return append(append(append(dst, `,"body":`...), r.Body.JSON...), '}')
}

// JSON is the handler "json". It emits each object as it was sent, on a stream with no declared fields.
type JSON struct {
	_ pipeline.About `label:"JSON" help:"Takes any JSON objects." out:"each object as it was sent"`

	Schema routes.FileText `json:"schema,omitempty" validate:"omitempty" help:"A file with a JSON Schema that each object must fit."`
}

// Route implements [routes.Handler].
func (j JSON) Route(method, path, stream string) (*routes.Route, error) {
	route := routes.Transcode[jsontext.Value](method, path, pipeline.Schema{Name: stream},
		func(dst []byte, r *routes.Request[routes.Object]) ([]byte, error) {
			return append(dst, r.Body.JSON...), nil
		}).Summary("Store any JSON objects")
	if j.Schema != "" {
		route.Schema(string(j.Schema))
	}
	return route, nil
}
