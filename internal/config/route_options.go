package config

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/http"
	"net/url"
	"time"

	"example.com/headgate/internal/httpserver"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// routeOptions are the keys that both a route and `stock` accept.
type routeOptions struct {
	Public         bool              `json:"public"`
	Auth           *auth             `json:"auth"`
	CORS           expandedList      `json:"cors"`
	Limit          *quota            `json:"limit"`
	Callers        map[string]quota  `json:"callers"`
	IdempotencyFor time.Duration     `json:"idempotency_for"`
	Dedupe         *dedupe           `json:"dedupe"`
	Schema         routes.FileText   `json:"schema"`
	Invalid        deadLetterInvalid `json:"invalid"`
	Redact         *redact           `json:"redact"`
	KeepHeaders    pipeline.Names    `json:"keep_headers"`
	Reply          *reply            `json:"reply"`
}

type auth struct {
	Bearer           secrets        `json:"bearer"`
	Basic            secrets        `json:"basic"`
	WriteKey         secrets        `json:"write_key"`
	JWT              *jwt           `json:"jwt"`
	GitHub           expandedList   `json:"github"`
	Stripe           expandedList   `json:"stripe"`
	StandardWebhooks expandedList   `json:"standard_webhooks"`
	ClientCert       pipeline.Names `json:"client_cert"`
}

type jwt struct {
	JWKS     expandedString `json:"jwks"`
	Issuer   expandedString `json:"issuer"`
	Audience expandedString `json:"audience"`
}

// expandedList is one value or a list of them.
type expandedList = pipeline.List[expandedString]

func toStrings(list expandedList) (converted []string) {
	if list != nil {
		converted = []string{} // keep an empty list, which is an error, distinct from an absent one
	}
	for _, value := range list {
		converted = append(converted, string(value))
	}
	return converted
}

// secrets is either one unnamed caller's secrets, or a mapping from caller names to secrets.
type secrets routes.Secrets

// UnmarshalJSONFrom accepts both the long form, a mapping, and the short form.
func (s *secrets) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	var named map[string]expandedList
	var unnamed expandedList
	err := decodeLongOrShortForm(d, &named, &unnamed)
	if *s = (secrets{}); named == nil {
		(*s)[""] = toStrings(unnamed)
	}
	for name, list := range named {
		(*s)[name] = toStrings(list)
	}
	return err
}

type quota struct {
	Body  byteSize `json:"body"`
	Rate  float64  `json:"rate"`
	Burst int      `json:"burst"`
}

func (q quota) toQuota() routes.Quota {
	return routes.Quota{Body: int64(q.Body), Rate: q.Rate, Burst: q.Burst}
}

type dedupe struct {
	Key string        `json:"key"`
	For time.Duration `json:"for"`
}

// deadLetterInvalid is a route's `invalid`: true for dead_letter, and false for refuse.
type deadLetterInvalid bool

// UnmarshalJSONFrom accepts "refuse" or "dead_letter".
func (i *deadLetterInvalid) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	var word string
	if err := json.UnmarshalDecode(d, &word); err != nil || word != "refuse" && word != "dead_letter" {
		return errors.New("expected refuse or dead_letter")
	}
	*i = word == "dead_letter"
	return nil
}

type redact struct {
	Drop pipeline.Names `json:"drop"`
	HMAC pipeline.Names `json:"hmac"`
	Key  expandedString `json:"key"`
}

type reply struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    jsontext.Value    `json:"body"`
}

// toReply converts r. A string body is sent as text/plain, and any other body as JSON.
func (r reply) toReply() routes.Reply {
	converted := routes.Reply{Status: r.Status, Header: http.Header{}, Body: r.Body}
	if r.Body.Kind() == '"' {
		converted.Body, _ = jsontext.AppendUnquote([]byte{}, r.Body) // the document is valid
		converted.Header.Set("Content-Type", "text/plain; charset=utf-8")
	}
	for name, value := range r.Headers {
		converted.Header.Set(name, value)
	}
	return converted
}

func (a auth) toAuth(proxy *url.URL) routes.Auth {
	converted := routes.Auth{
		Bearer: routes.Secrets(a.Bearer), Basic: routes.Secrets(a.Basic), WriteKey: routes.Secrets(a.WriteKey), ClientCert: a.ClientCert,
		GitHub: toStrings(a.GitHub), Stripe: toStrings(a.Stripe), StandardWebhooks: toStrings(a.StandardWebhooks),
	}
	if j := a.JWT; j != nil {
		converted.JWT = &routes.JWT{JWKS: string(j.JWKS), Issuer: string(j.Issuer), Audience: string(j.Audience), Proxy: proxy}
	}
	return converted
}

func (o routeOptions) apply(r *routes.Route, doc *document, pointer jsontext.Pointer, proxy *url.URL) error {
	for key, empty := range map[string]bool{"auth": o.Auth == nil, "redact": o.Redact == nil} {
		if pointer := pointer.AppendToken(key); empty && doc.lines[pointer] > 0 { // an empty key would look like protection and give none
			return doc.errorf(pointer, "%s is empty", key)
		}
	}
	if o.Public {
		r.Public()
	}
	if o.Auth != nil {
		r.Auth(o.Auth.toAuth(proxy))
	}
	if o.Limit != nil {
		r.Limit(o.Limit.toQuota())
	}
	for name, q := range o.Callers {
		r.LimitCaller(name, q.toQuota())
	}
	if o.IdempotencyFor != 0 {
		r.IdempotencyFor(o.IdempotencyFor)
	}
	if o.Dedupe != nil {
		r.Dedupe(o.Dedupe.Key, o.Dedupe.For)
	}
	if o.Schema != "" {
		r.Schema(string(o.Schema))
	}
	if o.Invalid {
		r.DeadLetterInvalid()
	}
	if o.Redact != nil {
		r.Redact(routes.Redaction{Drop: o.Redact.Drop, HMAC: o.Redact.HMAC, Key: string(o.Redact.Key)})
	}
	if o.Reply != nil {
		r.Reply(o.Reply.toReply())
	}
	if err := httpserver.CheckRoute(r.CORS(toStrings(o.CORS)...).KeepHeaders(o.KeepHeaders...)); err != nil {
		return doc.errorf(pointer, "%w", err)
	}
	return nil
}
