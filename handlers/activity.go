package handlers

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a zone's name must work on a machine that has no zone files

	"github.com/tidwall/gjson"

	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// Activity is the handler "activity". It reads Activity Streams 1 and 2, and emits an [ActivityEvent] for each item.
type Activity struct {
	_ pipeline.About `label:"Activity" help:"Takes Activity Streams events." out:"actor, verb, object, target, published and body"`

	// Zone, such as Europe/Paris, is the time zone of a published time that has none. By default such a time is
	// rejected.
	Zone string `json:"zone,omitempty" validate:"omitempty,timezone" help:"The zone of times that are sent with none, such as Europe/Paris."`
}

// ActivityEvent is the payload that [Activity] emits for each item.
type ActivityEvent struct {
	Actor  string  `json:"actor"`
	Verb   string  `json:"verb"`
	Object *string `json:"object"`
	Target *string `json:"target"`
	// Published is left out of the payload when it was not sent, and then reads as the receive time.
	Published routes.Time `json:"published,omitzero" default:"received"`
	// Body is the activity as it was sent.
	Body jsontext.Value `json:"body"`
}

// Route implements [routes.Handler].
func (a Activity) Route(method, path, stream string) (*routes.Route, error) {
	route := newActivityRoute(method, path, pipeline.NewStream[ActivityEvent](stream))
	if a.Zone == "" {
		return route, nil
	}
	zone, err := time.LoadLocation(a.Zone)
	if err != nil {
		return nil, fmt.Errorf("zone: %w; use a name such as Europe/Paris or UTC", err)
	}
	return route.Zone(zone), nil
}

func newActivityRoute(method, path string, stream pipeline.Stream[ActivityEvent]) *routes.Route {
	return routes.Transcode[activity](method, path, stream, appendActivity).Summary("Store activities")
}

// activity describes an item of the request body in OpenAPI.
type activity struct {
	Actor     reference   `json:"actor" validate:"required" doc:"Who acted. A list stands for its first item, and an object for its id, else its name."`
	Verb      reference   `json:"verb" doc:"What they did. Required unless type is given."`
	Type      reference   `json:"type" doc:"Stands for verb, as in Activity Streams 2."`
	Object    reference   `json:"object" doc:"What they did it to."`
	Target    reference   `json:"target" doc:"Where it went."`
	Published routes.Time `json:"published"`
}

// reference describes, in OpenAPI, a JSON value that [resolveReference] reduces to a string.
type reference struct{}

// OpenAPISchema implements [routes.SchemaProvider].
func (reference) OpenAPISchema() map[string]any {
	return map[string]any{"type": []string{"string", "number", "object", "array", "null"}, "items": map[string]any{}}
}

// appendActivity writes the JSON of an [ActivityEvent]. Text is copied as it was sent, never unquoted.
func appendActivity(dst []byte, r *routes.Request[routes.Object]) ([]byte, error) {
	item := itemReader{Object: &r.Body}
	dst = appendText(append(dst, `{"actor":`...), item.readRequired("actor"))
	dst = appendText(append(dst, `,"verb":`...), item.readRequired("verb", "type"))
	dst = appendText(append(dst, `,"object":`...), item.readText("object"))
	dst = appendText(append(dst, `,"target":`...), item.readText("target"))
	if published, ok := item.readTime("published", r.Zone); ok {
		dst = append(published.AppendFormat(append(dst, `,"published":"`...), time.RFC3339Nano), '"')
	}
	if len(item.faults) > 0 {
		return nil, routes.Invalid(item.faults...)
	}
	return appendBody(dst, r), nil
}

// appendText appends a JSON string or number as a JSON string, keeping a number's digits. It appends null if value is
// nil.
func appendText(dst []byte, value jsontext.Value) []byte {
	switch {
	case value == nil:
		return append(dst, "null"...)
	case value[0] == '"':
		return append(dst, value...)
	}
	return append(append(append(dst, '"'), value...), '"')
}

// itemReader reads an item's fields and collects their faults.
type itemReader struct {
	*routes.Object
	faults []routes.Fault
}

func (r *itemReader) addFault(field string, err error) {
	if err != nil {
		r.faults = append(r.faults, routes.Fault{Field: field, Cause: err.Error()})
	}
}

func (r *itemReader) readText(field string) jsontext.Value {
	value, err := r.Field(field)
	if err == nil {
		value, err = resolveReference(value)
	}
	r.addFault(field, err)
	return value
}

var errRequired = errors.New("is required: text that is not blank, or an object with an id or a name")

// readRequired returns the value of the first of fields that is not blank. If all are blank, it records a fault.
func (r *itemReader) readRequired(fields ...string) jsontext.Value {
	faultCount := len(r.faults)
	for _, field := range fields {
		if value := r.readText(field); !isBlank(value) || len(r.faults) > faultCount {
			return value
		}
	}
	r.addFault(fields[0], errRequired)
	return nil
}

func (r *itemReader) readTime(field string, zone *time.Location) (t time.Time, ok bool) {
	value, err := r.Field(field)
	if ok = !isBlank(value) && value[0] != 'n'; ok {
		t, err = routes.ParseTime(value, zone)
	}
	r.addFault(field, err)
	return t, ok
}

func isBlank(value jsontext.Value) bool {
	if value == nil || value[0] != '"' {
		return value == nil
	}
	if c := value[1]; c > '"' && c < 0x7F && c != '\\' { // fast path: the string starts with a visible ASCII character
		return false
	}
	text, _ := jsontext.AppendUnquote(nil, value) // the server has validated the JSON
	return len(bytes.TrimSpace(text)) == 0
}

// resolveReference reduces value to a JSON string or number, or nil. An array is reduced to its first element, and an
// object to its id or else its name.
func resolveReference(value jsontext.Value) (jsontext.Value, error) {
	if value == nil || value[0] == '"' {
		return value, nil
	}
	found := gjson.ParseBytes(value)
	for found.IsArray() {
		found = found.Get("0")
	}
	if found.IsObject() {
		found = findIdentifier(found)
	}
	switch found.Type {
	case gjson.String, gjson.Number:
		return jsontext.Value(found.Raw), nil
	case gjson.Null:
		return nil, nil
	}
	return nil, errors.New("must be text, a number, an object or a list, not " + found.Raw)
}

// findIdentifier returns an object's id or else its name. Keys match in any letter case, and lower case takes
// precedence.
func findIdentifier(object gjson.Result) (found gjson.Result) {
	for _, name := range [...]string{"id", "name"} {
		object.ForEach(func(key, value gjson.Result) bool {
			if !strings.EqualFold(key.Str, name) || value.Type != gjson.Number && strings.TrimSpace(value.Str) == "" {
				return true
			}
			found = value
			return key.Str != name
		})
		if found.Exists() {
			break
		}
	}
	return found
}
