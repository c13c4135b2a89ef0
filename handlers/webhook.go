package handlers

import (
	"bytes"
	"encoding/json/jsontext"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"

	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

const (
	// maxWebhookBodyBytes fits GitHub's maximum payload of 25 MB after form encoding.
	maxWebhookBodyBytes = 48 << 20
	// webhookDedupePeriod is longer than senders retry a delivery, which is about three days.
	webhookDedupePeriod = 7 * 24 * time.Hour
)

// Webhook is the handler "webhook". It emits a [WebhookEvent] for each delivery, deduplicated by delivery id. It finds
// the event type and the id for GitHub, Stripe and Standard Webhooks without configuration.
type Webhook struct {
	_ pipeline.About `label:"Webhook" help:"Takes deliveries from GitHub, Stripe, Standard Webhooks and others." out:"type, delivery and body"`

	TypeHeader string `json:"type_header,omitempty" validate:"omitempty,printascii" help:"The header with the event's type, for another sender."`
	IDHeader   string `json:"id_header,omitempty" validate:"omitempty,printascii" help:"The header with the delivery's id, for another sender."`
}

// WebhookEvent is the payload that [Webhook] emits for each delivery.
type WebhookEvent struct {
	Type     *string        `json:"type"`
	Delivery *string        `json:"delivery"`
	Body     jsontext.Value `json:"body"`
}

type webhookForm struct {
	Payload string `json:"payload" validate:"required" doc:"The event's JSON."`
}

// Route implements [routes.Handler].
func (w Webhook) Route(method, path, stream string) (*routes.Route, error) {
	content := map[string]reflect.Type{
		"application/json": reflect.TypeFor[map[string]any](), "application/x-www-form-urlencoded": reflect.TypeFor[webhookForm](),
	}
	return routes.Unwrap(method, path, pipeline.NewStream[WebhookEvent](stream), content, w.unwrap).
		DedupeFunc(w.getDedupeKey, webhookDedupePeriod).Limit(routes.Quota{Body: maxWebhookBodyBytes}).Summary("Store webhook deliveries"), nil
}

func (w Webhook) unwrap(e *routes.Envelope) ([]byte, routes.Transcoder, error) {
	form, isForm := bytes.CutPrefix(e.Body, []byte("payload="))
	if !isForm {
		text, err := e.Text()
		return text, w.transcode, err
	}
	form, _, _ = bytes.Cut(form, []byte("&"))
	text, err := url.QueryUnescape(string(form))
	if err != nil {
		return nil, nil, routes.Error(http.StatusBadRequest, "the form's payload is not URL-encoded")
	}
	return []byte(text), w.transcode, nil
}

func (w Webhook) transcode(dst []byte, r *routes.Request[routes.Object]) ([]byte, error) {
	kind := getHeaderAsJSON(r.Header, w.TypeHeader, "X-Github-Event")
	if kind == nil {
		kind = getScalar(&r.Body, "type")
	}
	dst = appendText(append(dst, `{"type":`...), kind)
	dst = appendText(append(dst, `,"delivery":`...), w.getDeliveryID(r))
	return appendBody(dst, r), nil
}

func (w Webhook) getDeliveryID(r *routes.Request[routes.Object]) jsontext.Value {
	if w.IDHeader == "" && r.Header["Stripe-Signature"] != nil {
		return getScalar(&r.Body, "id")
	}
	return getHeaderAsJSON(r.Header, w.IDHeader, "Webhook-Id", "X-Github-Delivery")
}

// getDedupeKey returns the delivery id and the item's position, because some senders put several items in one delivery.
func (w Webhook) getDedupeKey(r *routes.Request[routes.Object]) ([]byte, error) {
	if id := unquoteScalar(w.getDeliveryID(r)); id != nil {
		return strconv.AppendInt(append(id, ' '), int64(r.Item), 10), nil
	}
	return nil, nil
}

// getHeaderAsJSON returns the first non-blank header among names as a JSON string, or nil.
func getHeaderAsJSON(h http.Header, names ...string) jsontext.Value {
	for _, name := range names {
		if value := strings.TrimSpace(h.Get(name)); value != "" {
			quoted, _ := jsontext.AppendQuote(nil, value) // invalid UTF-8 is replaced
			return quoted
		}
	}
	return nil
}

// getScalar returns the named field if it is a number or a non-blank string, or else nil.
func getScalar(o *routes.Object, name string) jsontext.Value {
	if value, _ := o.Field(name); !isBlank(value) && (value.Kind() == '"' || value.Kind() == '0') {
		return value
	}
	return nil
}

// unquoteScalar returns a copy of a number's digits or of a string's unescaped text.
func unquoteScalar(value jsontext.Value) []byte {
	if value.Kind() != '"' {
		return bytes.Clone(value)
	}
	text, _ := jsontext.AppendUnquote(nil, value) // the server has validated the JSON
	return text
}
