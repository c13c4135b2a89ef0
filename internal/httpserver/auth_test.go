package httpserver_test

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/handlers"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/internal/idempotency"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
	"example.com/headgate/wal"
)

// newTestServerWithIndex is newTestServer with a real idempotency index.
func newTestServerWithIndex(t *testing.T, o httpserver.Options, rs ...*routes.Route) *testServer {
	o.Keys = openKeyIndex(t)
	return newTestServer(t, o, rs...)
}

func openKeyIndex(t *testing.T) *idempotency.Index {
	log, err := wal.Open(t.TempDir(), wal.Options{Budget: 8 << 20})
	require.NoError(t, err)
	index, err := idempotency.Open(t.TempDir(), log, 1<<30, slog.Default())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, errors.Join(index.Close(), log.Close())) })
	return index
}

func newJSONRoute(path string) *routes.Route {
	return routes.Post(path, emitBody[jsontext.Value]).Emits(orders)
}

func computeHMAC(secret, text string) []byte {
	h := hmac.New(sha256.New, []byte(secret))
	h.Write([]byte(text))
	return h.Sum(nil)
}

func formatJWKS(id string, key ed25519.PrivateKey) string {
	return fmt.Sprintf(`{"keys":[{"kty":"OKP","crv":"Ed25519","kid":%q,"x":%q}]}`, id, base64.RawURLEncoding.EncodeToString(key.Public().(ed25519.PublicKey)))
}

func newSigningKey(seed string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(computeHMAC(seed, ""))
}

func newBearerToken(seed, issuer, audience string, expires time.Time) string {
	t := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{"sub": "ada", "iss": issuer, "aud": audience, "exp": expires.Unix()})
	t.Header["kid"] = "k"
	signed, _ := t.SignedString(newSigningKey(seed))
	return "Bearer " + signed
}

func TestInvalidOrReplayedCredentialsStoreNothing(t *testing.T) {
	const body = `{"id":"a"}`
	b64, both := base64.StdEncoding.EncodeToString, []string{"old", "new"}
	basic := func(text string) []string { return []string{"Authorization", "Basic " + b64([]byte(text))} }
	for name, c := range map[string]struct {
		auth               routes.Auth
		makeHeaders        func(secret string, at time.Time) []string
		expires, signsBody bool
	}{
		"bearer": {auth: routes.Auth{Bearer: routes.Secrets{"": both}},
			makeHeaders: func(s string, _ time.Time) []string { return []string{"Authorization", "bearer " + s} }},
		"basic":     {auth: routes.Auth{Basic: routes.Secrets{"ada": both}}, makeHeaders: func(s string, _ time.Time) []string { return basic("ada:" + s) }},
		"write_key": {auth: routes.Auth{WriteKey: routes.Secrets{"": both}}, makeHeaders: func(s string, _ time.Time) []string { return basic(s + ":") }},
		"jwt": {auth: routes.Auth{JWT: &routes.JWT{JWKS: formatJWKS("k", newSigningKey("new")), Issuer: "i", Audience: "a"}}, expires: true,
			makeHeaders: func(s string, at time.Time) []string {
				return []string{"Authorization", newBearerToken(strings.Replace(s, "old", "new", 1), "i", "a", at.Add(time.Minute))}
			}},
		"github": {auth: routes.Auth{GitHub: both}, signsBody: true,
			makeHeaders: func(s string, _ time.Time) []string {
				return []string{"X-Hub-Signature-256", fmt.Sprintf("sha256=%x", computeHMAC(s, body))}
			}},
		"stripe": {auth: routes.Auth{Stripe: both}, expires: true, signsBody: true,
			makeHeaders: func(s string, at time.Time) []string {
				return []string{"Stripe-Signature", fmt.Sprintf("t=%d,v1=00,v1=%x", at.Unix(), computeHMAC(s, fmt.Sprint(at.Unix(), ".", body)))}
			}},
		"standard_webhooks": {auth: routes.Auth{StandardWebhooks: []string{"whsec_b2xk", "bmV3"}}, expires: true, signsBody: true,
			makeHeaders: func(s string, at time.Time) []string {
				return []string{"Webhook-Id", "m", "Webhook-Timestamp", fmt.Sprint(at.Unix()),
					"Webhook-Signature", "v1a,x v1," + b64(computeHMAC(s, fmt.Sprint("m.", at.Unix(), ".", body)))}
			}},
	} {
		t.Run(name, func(t *testing.T) {
			g, now := newTestServerWithIndex(t, httpserver.Options{}, newJSONRoute("/in").Auth(c.auth)), time.Now()
			unread := iotest.ErrReader(io.ErrUnexpectedEOF) // the status would be 400 if the server read this body
			requireProblem(t, g.post("/in", body), 401)
			requireProblem(t, g.post("/in", body, c.makeHeaders("", now)...), 401)
			wrong := g.post("/in", body, c.makeHeaders("wrong", now)...)
			requireProblem(t, wrong, 401)
			assert.NotEmpty(t, wrong.Header().Get("WWW-Authenticate"))
			if c.expires {
				requireProblem(t, g.send("POST", "/in", unread, c.makeHeaders("new", now.Add(-6*time.Minute))...), 401)
			}
			if c.signsBody {
				requireProblem(t, g.post("/in", body+" ", c.makeHeaders("new", now)...), 401)
			} else {
				requireProblem(t, g.send("POST", "/in", unread, c.makeHeaders("wrong", now)...), 401)
			}
			require.Empty(t, g.stored)

			for i, secret := range []string{"old", "old", "new"} {
				key := "k"
				if c.signsBody { // a replay may change whatever is not signed
					key = fmt.Sprint(i)
				}
				require.Equal(t, 201, g.post("/in", body, append(c.makeHeaders(secret, now), "Idempotency-Key", key, "Host", "example.com")...).Code)
			}
			require.Len(t, g.stored, 1)
		})
	}
}

func TestJWTIsVerifiedWithFetchedKeysAndSetsCaller(t *testing.T) {
	var fetches atomic.Int64
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fetches.Add(1); r.URL.Path == "/down" {
			w.WriteHeader(500)
		}
		_, _ = io.WriteString(w, formatJWKS("k", newSigningKey("right")))
	}))
	defer issuer.Close()
	var caller routes.Caller
	route := func(path string) *routes.Route {
		return routes.Post(path, func(_ context.Context, r *routes.Request[order]) (routes.Reply, error) {
			caller = r.Caller()
			return routes.Reply{}, nil
		}).Auth(routes.Auth{JWT: &routes.JWT{JWKS: issuer.URL + path, Issuer: "i", Audience: "a"}})
	}
	g := newTestServer(t, httpserver.Options{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}}, route("/up"), route("/down"))
	later := time.Now().Add(time.Hour)
	unsigned, _ := jwt.NewWithClaims(jwt.SigningMethodNone, jwt.MapClaims{"iss": "i", "aud": "a", "exp": later.Unix()}).SignedString(jwt.UnsafeAllowNoneSignatureType)
	for _, bad := range []string{newBearerToken("right", "other", "a", later), newBearerToken("right", "i", "other", later), newBearerToken("wrong", "i", "a", later), "Bearer " + unsigned} {
		requireProblem(t, g.post("/up", `{"id":"a"}`, "Authorization", bad), 401)
	}
	good := newBearerToken("right", "i", "a", later)
	require.Equal(t, 201, g.post("/up", `{"id":"a"}`, "Authorization", good, "X-Forwarded-For", "203.0.113.1, 198.51.100.7, 192.0.2.9").Code)
	assert.Equal(t, []any{"jwt", "ada", "i", "198.51.100.7"}, []any{caller.Scheme, caller.Name, caller.Claims["iss"], caller.Address.String()})
	assert.EqualValues(t, 1, fetches.Load())
	requireProblem(t, g.post("/down", `{"id":"a"}`, "Authorization", good), 503)
}

func TestIdempotencyKeyIsScopedToRouteCallerAndSuccess(t *testing.T) {
	auth, calls := routes.Auth{Bearer: routes.Secrets{"ada": {"a"}, "bob": {"b"}}}, 0
	g := newTestServerWithIndex(t, httpserver.Options{}, newJSONRoute("/other").Auth(auth), routes.Post("/in", func(_ context.Context, r *routes.Request[order]) (routes.Reply, error) {
		calls++
		return routes.Reply{Emissions: []pipeline.Emission{orders.Emit(r.Body)}, Status: 202, Header: http.Header{"Location": {"/1"}}, Body: fmt.Append(nil, calls)}, nil
	}).Auth(auth))
	post := func(path, body, token, key string) *httptest.ResponseRecorder {
		return g.post(path, body, "Authorization", "Bearer "+token, "Idempotency-Key", key)
	}
	requireProblem(t, post("/in", `{}`, "a", "k"), 422)
	g.beforeAppend = func() error { return pipeline.Outage(io.ErrShortWrite) }
	requireProblem(t, post("/in", `{"id":"failed"}`, "a", "k"), 503)
	g.beforeAppend = func() error { return nil }

	first, again := post("/in", `{"id":"1"}`, "a", "k"), post("/in", `{"id":"1"}`, "a", `"k"`)
	assert.Equal(t, "true", again.Header().Get("Idempotent-Replayed"))
	again.Header().Del("Idempotent-Replayed")
	assert.Equal(t, []any{202, first.Header(), "2"}, []any{again.Code, again.Header(), again.Body.String()})
	requireProblem(t, post("/in", `{"id":"2"}`, "a", "k"), 422)
	requireProblem(t, post("/in?x=1", `{"id":"1"}`, "a", "k"), 422)
	requireProblem(t, post("/in", `{"id":"1"}`, "a", strings.Repeat("k", 256)), 400)
	require.Len(t, g.stored, 1)
	post("/in", `{"id":"1"}`, "b", "k")
	post("/other", `{"id":"1"}`, "a", "k")
	require.Len(t, g.stored, 3)
}

func TestTypedRouteAppliesItemOptions(t *testing.T) {
	g := newTestServerWithIndex(t, httpserver.Options{}, routes.Post("/in", func(_ context.Context, r *routes.Request[order]) (routes.Reply, error) {
		if r.Body.Total > 100 {
			return routes.Reply{}, routes.Invalid(routes.Fault{Field: "total", Cause: "is too much"})
		}
		return routes.Accept(orders.Emit(r.Body), orders.Emit(order{ID: r.Body.ID + "'"})), nil
	}).Emits(orders).Dedupe("id", 0).DeadLetterInvalid().StreamBy(`shop ?? "north"`, "north", "south"))
	g.post("/in", `{"id":"a"}`)
	g.stored = nil
	reply := g.post("/in", `{"id":"a"} {"id":"b","total":101} {"id":"b","shop":"south"} {"id":"b"} {"id":"c","shop":"west"}`)
	assert.Equal(t, []string{"2", "2", "2"}, []string{reply.Header().Get("Headgate-Count"), reply.Header().Get("Headgate-Duplicates"), reply.Header().Get("Headgate-Rejected")})
	assert.JSONEq(t, `{"rejected":[{"item":2,"field":"total","cause":"is too much"},{"item":5,"cause":"`+"`shop ?? \\\"north\\\"`"+` must be one of north, south"}]}`, reply.Body.String())
	require.Len(t, g.stored, 4)
	assert.Equal(t, []string{`south {"id":"b","shop":"south","total":0}`, `south {"id":"b'","shop":"","total":0}`,
		`invalid_items {"route":"POST /in","reason":"item 2: total: is too much","item":{"id":"b","total":101}}`}, g.stored[:3])
}

func TestSecondGitHubDeliveryWithSameBodyGets409(t *testing.T) {
	g := newTestServerWithIndex(t, httpserver.Options{}, newJSONRoute("/in").Auth(routes.Auth{GitHub: []string{"s"}}))
	deliver := func(id string) int {
		return g.post("/in", `{}`, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", computeHMAC("s", `{}`)), "X-GitHub-Delivery", id).Code
	}
	assert.Equal(t, []int{201, 201, 409}, []int{deliver("a"), deliver("a"), deliver("b")})
}

func TestQuotasApplyPerCallerAndSurviveReload(t *testing.T) {
	all := []*routes.Route{newJSONRoute("/in").Auth(routes.Auth{Bearer: routes.Secrets{"ada": {"a"}, "bob": {"b"}}}).Limit(routes.Quota{Rate: 0.001, Burst: 3, Body: 10}).
		LimitCaller(routes.EachCaller, routes.Quota{Rate: 0.001, Burst: 2}).LimitCaller("bob", routes.Quota{Body: 100})}
	g := newTestServer(t, httpserver.Options{}, all...)
	var actual []int
	for token := range strings.FieldsSeq("x x x a a a b b") {
		actual = append(actual, g.post("/in", `{"id":"long enough"}`, "Authorization", "Bearer "+token).Code)
		serve, err := g.Prepare(all, nil)
		require.NoError(t, err)
		serve()
	}
	assert.Equal(t, []int{401, 401, 401, 413, 413, 429, 201, 429}, actual)
}

func TestOverloadIs429ForSegment(t *testing.T) {
	route, _ := handlers.Segment{}.Route("POST", "/v1", "orders")
	g := newTestServerWithIndex(t, httpserver.Options{}, route)
	g.beforeAppend = func() error { return pipeline.Outage(wal.ErrFull) }
	reply := g.post("/v1/page", `{"userId":"u","messageId":"m"}`)
	requireProblem(t, reply, 429)
	assert.Equal(t, "5", reply.Header().Get("Retry-After"))
	requireProblem(t, g.post("/v1/other", `{}`), 404)
}

func TestABinaryCloudEventIsStoredInTheStructuredForm(t *testing.T) {
	route, _ := handlers.CloudEvents{}.Route("POST", "/in", "orders")
	g := newTestServerWithIndex(t, httpserver.Options{}, route)
	for i, c := range [][3]string{
		{"application/json", `{"n":1e400}`, `"data":{"n":1e400}`}, {"application/json", "bare", `"data":"bare"`},
		{"text/plain; charset=latin1", "\xe9", `"data":"é"`}, {"image/png", "\x89", `"data_base64":"iQ=="`},
	} {
		reply := g.post("/in", c[1], "Content-Type", c[0], "Ce-Specversion", "1.0", "Ce-Id", fmt.Sprint(i), "Ce-Source", "/caf%C3%A9", "Ce-Type", "t")
		require.Equal(t, 201, reply.Code, reply.Body)
		assert.Contains(t, g.stored[i], c[2])
	}
	reply := g.post("/in", `{"specversion":"1.0","id":"0","source":"/caf\u00e9","type":"t"}`, "Content-Type", "application/cloudevents+json")
	assert.Equal(t, "1", reply.Header().Get("Headgate-Duplicates"))
	requireProblem(t, g.post("/in", `{"id":"9"}`, "Content-Type", "application/cloudevents+json"), 422)
}

func FuzzRedactionLeavesValidJSONWithoutTheField(f *testing.F) {
	for _, seed := range []string{`{"a":{"PIN":1,"b":2},"c":3}`, `{"a":[[{"p\u0069n":{}},{"x":1,"p_in":[]}]]}`, `{"a.pin":1}`, `{"a":{"pin":1,"pin":2}} 7`, `{"a":{"pin":`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		g := newTestServer(t, httpserver.Options{}, newJSONRoute("/in").DeadLetterInvalid().Redact(routes.Redaction{Drop: []string{"a.pin"}, HMAC: []string{"*.b"}, Key: "k"}))
		require.Less(t, g.post("/in", body).Code, 500)
		for _, line := range g.stored {
			_, payload, _ := strings.Cut(line, " ")
			require.True(t, jsontext.Value(payload).IsValid(), payload)
			for _, path := range []string{"a.pin", "a.PIN", "a.0.0.pin", "a.0.1.p_in", "item.a.pin"} {
				_, present := pipeline.Object(payload).Field(path)
				require.False(t, present && strings.HasPrefix(path, "item") == strings.HasPrefix(line, "invalid"), payload)
			}
		}
	})
}
