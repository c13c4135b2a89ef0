package handlers

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// Segment is the handler "segment". It serves Segment's HTTP API under the route's path, which Segment's SDKs expect to
// be /v1. It emits a [SegmentEvent] for each message, deduplicated by messageId. An invalid message does not fail its
// batch.
type Segment struct {
	_ pipeline.About `label:"Segment" help:"Takes the calls of Segment's and RudderStack's SDKs." out:"type, event, message_id, user_id, anonymous_id, timestamp, context and body"`
}

// SegmentEvent is the payload that [Segment] emits for each message.
type SegmentEvent struct {
	Type        string  `json:"type"`
	Event       *string `json:"event"`
	MessageID   *string `json:"message_id"`
	UserID      *string `json:"user_id"`
	AnonymousID *string `json:"anonymous_id"`
	// Timestamp reads as the receive time when none was sent.
	Timestamp routes.Time `json:"timestamp,omitzero" default:"received"`
	// Context is the batch's context, overridden by the keys of the message's context.
	Context jsontext.Value `json:"context"`
	// Body is the message as it was sent, without its write key.
	Body jsontext.Value `json:"body"`
}

// segmentCalls maps the last path segment to the type of call. Browser SDKs use the one-letter forms.
var segmentCalls = map[string]string{
	"identify": "identify", "track": "track", "page": "page", "screen": "screen", "group": "group", "alias": "alias", "batch": "batch",
	"i": "identify", "t": "track", "p": "page", "s": "screen", "g": "group", "a": "alias", "b": "batch", "import": "batch",
}

// segmentBody describes a message or a batch in OpenAPI.
type segmentBody struct {
	Batch       []map[string]any `json:"batch" doc:"The messages of a batch, each with its type."`
	Type        string           `json:"type"`
	Event       string           `json:"event" doc:"Required for track."`
	MessageID   string           `json:"messageId" doc:"A message is stored once for each."`
	UserID      string           `json:"userId" doc:"Required unless anonymousId is given."`
	AnonymousID string           `json:"anonymousId"`
	Timestamp   routes.Time      `json:"timestamp"`
	Context     map[string]any   `json:"context"`
}

// Route implements [routes.Handler].
func (Segment) Route(method, path, stream string) (*routes.Route, error) {
	content := map[string]reflect.Type{"application/json": reflect.TypeFor[segmentBody]()}
	return routes.Unwrap(method, strings.TrimSuffix(path, "/")+"/{call}", pipeline.NewStream[SegmentEvent](stream), content, unwrapSegment).
		Param("call", slices.Sorted(maps.Keys(segmentCalls))...).LenientStatusCodes().Redact(routes.Redaction{Drop: []string{"writeKey"}}).
		DedupeFunc(func(r *routes.Request[routes.Object]) ([]byte, error) {
			return unquoteScalar(getScalar(&r.Body, "messageId")), nil
		}, 0).
		Reply(routes.Reply{Status: http.StatusOK, Body: []byte(`{"success":true}`)}).Summary("Take Segment's calls"), nil
}

// segmentRequest holds what all messages of a request share.
type segmentRequest struct {
	call    string
	context map[string]jsontext.Value
}

func unwrapSegment(e *routes.Envelope) ([]byte, routes.Transcoder, error) {
	s := segmentRequest{call: segmentCalls[e.Param("call")]}
	text, err := e.Text()
	if err != nil || s.call != "batch" {
		return text, s.transcode, err
	}
	var body struct {
		Batch   jsontext.Value `json:"batch"`
		Context jsontext.Value `json:"context"`
	}
	// Decode leniently, so that a duplicate key or invalid UTF-8 fails only the message that contains it.
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.MatchCaseInsensitiveNames(true))
	if json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &body, lenient) != nil || body.Batch.Kind() != '[' {
		return nil, nil, routes.Error(http.StatusBadRequest, `the body must be a JSON object with a list under "batch"`)
	}
	if body.Context.Kind() == '{' {
		var shared struct {
			Context map[string]jsontext.Value `json:"context"`
		}
		// shared.Context stays nil if a redaction drops or hashes the whole context.
		_ = json.Unmarshal(e.Redact(slices.Concat([]byte(`{"context":`), body.Context, []byte("}"))), &shared, lenient)
		s.context = shared.Context
	}
	return body.Batch, s.transcode, nil
}

func (s segmentRequest) transcode(dst []byte, r *routes.Request[routes.Object]) ([]byte, error) {
	item, kind := itemReader{Object: &r.Body}, s.call
	if kind == "batch" {
		kind = strings.ToLower(string(unquoteScalar(getScalar(&r.Body, "type"))))
	}
	if segmentCalls[kind] != kind || kind == "batch" || kind == "" {
		item.addFault("type", errors.New("must be identify, track, page, screen, group or alias"))
	}
	event, user, anonymous := getScalar(&r.Body, "event"), getScalar(&r.Body, "userId"), getScalar(&r.Body, "anonymousId")
	if user == nil && anonymous == nil {
		item.addFault("userId", errors.New("is required, unless anonymousId is given"))
	}
	if required := segmentRequiredFields[kind]; required != "" && getScalar(&r.Body, required) == nil {
		item.addFault(required, errors.New("is required"))
	}
	dst = strconv.AppendQuote(append(dst, `{"type":`...), kind)
	dst = appendText(append(dst, `,"event":`...), event)
	dst = appendText(append(dst, `,"message_id":`...), getScalar(&r.Body, "messageId"))
	dst = appendText(append(dst, `,"user_id":`...), user)
	dst = appendText(append(dst, `,"anonymous_id":`...), anonymous)
	timestamp, ok := item.readTime("timestamp", time.UTC)
	if !ok {
		timestamp, ok = item.readTime("originalTimestamp", time.UTC)
	}
	if ok {
		dst = append(timestamp.AppendFormat(append(dst, `,"timestamp":"`...), time.RFC3339Nano), '"')
	}
	messageContext, _ := r.Body.Field("context")
	context, err := s.mergeContext(messageContext)
	if item.addFault("context", err); len(item.faults) > 0 {
		return nil, routes.Invalid(item.faults...)
	}
	return appendBody(append(append(dst, `,"context":`...), context...), r), nil
}

var segmentRequiredFields = map[string]string{"track": "event", "group": "groupId", "alias": "previousId"}

func (s segmentRequest) mergeContext(messageContext jsontext.Value) (jsontext.Value, error) {
	if messageContext.Kind() != '{' {
		messageContext = jsontext.Value("{}")
	}
	if len(s.context) == 0 {
		return messageContext, nil
	}
	merged := maps.Clone(s.context)
	_ = json.Unmarshal(messageContext, &merged) // the server has validated the JSON
	context, err := json.Marshal(merged, json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf(`batch "context" has a duplicate key or invalid UTF-8: %w`, err)
	}
	return context, nil
}
