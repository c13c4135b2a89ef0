package handlers

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// CloudEvents is the handler "cloudevents". It accepts the binary, structured and batched modes, and emits a
// [CloudEvent] for each event, deduplicated by source and id.
type CloudEvents struct {
	_ pipeline.About `label:"CloudEvents" help:"Takes CloudEvents: binary, structured and batched." out:"id, source, type, subject, time and body"`
}

// CloudEvent is the payload that [CloudEvents] emits for each event.
type CloudEvent struct {
	ID      string  `json:"id"`
	Source  string  `json:"source"`
	Type    string  `json:"type"`
	Subject *string `json:"subject"`
	// Time reads as the receive time when none was sent.
	Time routes.Time `json:"time,omitzero" default:"received"`
	// Body is the whole event in the structured form, whichever mode it came in.
	Body jsontext.Value `json:"body"`
}

// structuredEvent describes an event in the structured mode in OpenAPI.
type structuredEvent struct {
	SpecVersion string      `json:"specversion" validate:"required,oneof=1.0 0.3"`
	ID          string      `json:"id" validate:"required"`
	Source      string      `json:"source" validate:"required"`
	Type        string      `json:"type" validate:"required"`
	Subject     string      `json:"subject"`
	Time        routes.Time `json:"time"`
	Data        any         `json:"data"`
}

// Route implements [routes.Handler].
func (CloudEvents) Route(method, path, stream string) (*routes.Route, error) {
	content := map[string]reflect.Type{
		"application/cloudevents+json": reflect.TypeFor[structuredEvent](), "application/cloudevents-batch+json": reflect.TypeFor[[]structuredEvent](),
		"*/*": reflect.TypeFor[any](),
	}
	return routes.Unwrap(method, path, pipeline.NewStream[CloudEvent](stream), content, unwrapCloudEvents).
		DedupeFunc(getCloudEventKey, 0).Summary("Store CloudEvents; in the binary mode, ce- headers hold the attributes"), nil
}

func getCloudEventKey(r *routes.Request[routes.Object]) ([]byte, error) {
	return append(append(unquoteScalar(getScalar(&r.Body, "source")), 0xFF), unquoteScalar(getScalar(&r.Body, "id"))...), nil // 0xFF cannot occur in UTF-8
}

func unwrapCloudEvents(e *routes.Envelope) (items []byte, transcode routes.Transcoder, err error) {
	contentType := e.Header.Get("Content-Type")
	if kind := strings.ToLower(contentType); strings.HasPrefix(kind, "application/cloudevents") || e.Header["Ce-Specversion"] == nil && e.Header["Ce-Id"] == nil {
		items, err = e.Text()
		return items, appendCloudEvent, err
	}
	event := map[string]any{}
	for name, values := range e.Header {
		if name, ok := strings.CutPrefix(strings.ToLower(name), "ce-"); ok && name != "data" && name != "data_base64" {
			event[name] = decodeAttribute(values[0])
		}
	}
	if contentType != "" {
		event["datacontenttype"] = contentType
	}
	if err := addData(event, e, strings.ToLower(contentType)); err != nil {
		return nil, nil, err
	}
	if items, err = json.Marshal(event, json.Deterministic(true)); err != nil {
		return nil, nil, routes.Error(http.StatusBadRequest, "the data is not valid JSON, or a header is not UTF-8")
	}
	return items, appendCloudEvent, nil
}

// decodeAttribute unquotes and percent-decodes a ce- header's value. Some SDKs do not encode values, so a value that is
// not validly encoded is returned unchanged.
func decodeAttribute(value string) string {
	if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
		value = strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(value[1 : len(value)-1])
	}
	if decoded, err := url.PathUnescape(value); err == nil && utf8.ValidString(decoded) {
		return decoded
	}
	return value
}

// addData stores the body of a binary-mode event in event, under "data" or "data_base64".
func addData(event map[string]any, e *routes.Envelope, contentType string) error {
	isJSON := strings.Contains(contentType, "json") || contentType == ""
	if len(e.Body) == 0 {
		return nil
	} else if !isJSON && !strings.HasPrefix(contentType, "text/") || !utf8.Valid(e.Body) && !strings.Contains(contentType, "charset") {
		event["data_base64"] = e.Body
		return nil
	}
	text, err := e.Text()
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	switch value := jsontext.Value(text); {
	case !utf8.Valid(text): // some SDKs declare a charset for binary data
		event["data_base64"] = e.Body
	case isJSON && (value.Kind() == '{' || value.Kind() == '[' || value.IsValid()):
		event["data"] = value
	default: // some SDKs send unquoted text with a JSON content type
		event["data"] = string(text)
	}
	return err
}

func appendCloudEvent(dst []byte, r *routes.Request[routes.Object]) ([]byte, error) {
	item := itemReader{Object: &r.Body}
	if version := string(unquoteScalar(getScalar(&r.Body, "specversion"))); version != "1.0" && version != "0.3" {
		item.addFault("specversion", errors.New("must be 1.0"))
	}
	dst = append(dst, '{')
	for _, name := range [...]string{"id", "source", "type"} {
		value := getScalar(&r.Body, name)
		if value == nil {
			item.addFault(name, errors.New("is required"))
		}
		dst = append(appendText(append(append(append(dst, '"'), name...), `":`...), value), ',')
	}
	dst = appendText(append(dst, `"subject":`...), getScalar(&r.Body, "subject"))
	if timestamp, ok := item.readTime("time", r.Zone); ok {
		dst = append(timestamp.AppendFormat(append(dst, `,"time":"`...), time.RFC3339Nano), '"')
	}
	if len(item.faults) > 0 {
		return nil, routes.Invalid(item.faults...)
	}
	return appendBody(dst, r), nil
}
