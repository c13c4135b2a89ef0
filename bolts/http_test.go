package bolts_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"example.com/headgate/headgatetest"
)

const (
	httpRoute = "routes: [{path: /in, handler: json, stream: in}]\n"
	httpCall  = "bolts:\n  call: {use: http, from: in, with: {destination: api}}\n"
)

// serveAPI runs a server that handles one call at a time, and returns its URL.
func serveAPI(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, body string)) string {
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		handle(w, r, string(body))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func startHTTPGateway(t *testing.T, url, topology string) *headgatetest.Gateway {
	return startFromFiles(t, t.TempDir(), httpRoute+"destinations: {api: {url: '"+url+"'}}", topology)
}

func numberedBodies(n int) (bodies string) {
	for i := range n {
		bodies += fmt.Sprintf(`{"n":%d,"k":%d}`, i, i%3)
	}
	return bodies
}

func TestACallCarriesItsKeyAndASignatureThatTheStandardLibraryAccepts(t *testing.T) {
	const secret = "whsec_aGVhZGdhdGUncyBvd24gdGVzdCBzZWNyZXQhIQ=="
	calls := make(chan *http.Request, 1)
	url := serveAPI(t, func(_ http.ResponseWriter, r *http.Request, body string) {
		verifier, err := standardwebhooks.NewWebhook(secret)
		assert.NoError(t, err)
		assert.NoError(t, verifier.Verify([]byte(body), r.Header))
		assert.Error(t, verifier.Verify([]byte(body+" "), r.Header))
		assert.Equal(t, `{"n":12345678901234567890,"é":1.10}`, body)
		calls <- r
	})
	t.Setenv("HTTP_TEST_SECRET", secret)
	g := startFromFiles(t, t.TempDir(), httpRoute+"destinations:\n  api: {url: "+url+"/hook, method: put, secret: '${HTTP_TEST_SECRET}', headers: {x-shop: north}}", httpCall)
	id := g.Post("/in", `{"n":12345678901234567890,"é":1.10}`).Header.Get("Headgate-Id")
	r := <-calls
	assert.Equal(t, []string{"PUT", "/hook", "north", id, id},
		[]string{r.Method, r.URL.Path, r.Header.Get("X-Shop"), r.Header.Get("Idempotency-Key"), r.Header.Get("Webhook-Id")})
}

func TestAReplyEnrichesItsTuple(t *testing.T) {
	replies := []string{"\ufeff{\"tier\": \"gold\"}\r\n", "", `"` + strings.Repeat("x", 1<<20) + `"`}
	url := serveAPI(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		fmt.Fprint(w, replies[gjson.Get(body, "n").Int()])
	})
	g := startHTTPGateway(t, url, `bolts:
  call: {use: http, from: in, with: {destination: api, into: k}}
  save: {use: write, from: call, with: {table: out, key: n}}`)
	g.Post("/in", numberedBodies(3))
	assert.Equal(t, []headgatetest.Row{{"tier": "gold"}, {"tier": nil}}, g.Rows("SELECT k ->> 'tier' AS tier FROM out ORDER BY n"))
	assert.Equal(t, map[string]string{`{"n":2,"k":2}`: `the reply of destination "api" is larger than the limit of 1 MiB`}, getDeadLetterErrors(g))
}

func TestStatusCodesAreRetriedOrDeadLetteredAndNoRedirectIsFollowed(t *testing.T) {
	attempts := map[string]int{}
	url := serveAPI(t, func(w http.ResponseWriter, r *http.Request, body string) {
		assert.Equal(t, "/", r.URL.Path)
		if attempts[body]++; attempts[body] == 1 {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(int(gjson.Get(body, "status").Int()))
		}
	})
	g := startHTTPGateway(t, url, httpCall)
	for _, status := range []int{200, 202, 301, 307, 400, 401, 403, 404, 408, 409, 413, 422, 429, 500, 502, 503} {
		g.Post("/in", fmt.Sprintf(`{"status":%d}`, status))
	}
	assert.Equal(t, map[string]string{
		`{"status":400}`: `destination "api" answered 400 Bad Request`,
		`{"status":413}`: `destination "api" answered 413 Request Entity Too Large`,
		`{"status":422}`: `destination "api" answered 422 Unprocessable Entity`,
	}, getDeadLetterErrors(g))
}

func TestRetryAfterIsHonouredAsSecondsAndAsADate(t *testing.T) {
	t.Parallel()
	var notBefore time.Time
	attempts := 0
	url := serveAPI(t, func(w http.ResponseWriter, _ *http.Request, _ string) {
		assert.False(t, time.Now().Before(notBefore))
		switch attempts++; attempts {
		case 1:
			notBefore = time.Now().Add(time.Second)
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			notBefore = time.Now().Add(1500 * time.Millisecond).Truncate(time.Second)
			w.Header().Set("Retry-After", notBefore.UTC().Format(http.TimeFormat))
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	g := startHTTPGateway(t, url, httpCall)
	g.Post("/in", "{}")
	assert.Empty(t, g.DeadLetters())
}

func TestCallsInFlightReachTheirBoundAndNoMore(t *testing.T) {
	var now atomic.Int64
	full := make(chan struct{})
	fill := sync.OnceFunc(func() { close(full) })
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, _ *http.Request) {
		n := now.Add(1)
		defer now.Add(-1)
		if assert.LessOrEqual(t, n, int64(3)); n == 3 {
			time.AfterFunc(50*time.Millisecond, fill) // leaves time for a fourth call to arrive if the limit is broken
		}
		select {
		case <-full:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	startHTTPGateway(t, server.URL, "bolts:\n  call: {use: http, from: in, with: {destination: api, in_flight: 3}}").Post("/in", numberedBodies(50))
}

func TestAPayloadThatAlwaysGetsA500IsADeadLetterAndAnOutageMakesNone(t *testing.T) {
	t.Parallel()
	var outage, delivered atomic.Int64
	url := serveAPI(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		if outage.Add(-1) >= 0 || gjson.Get(body, "poison").Exists() {
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			time.Sleep(2 * time.Millisecond) // so that calls still succeed when the poison is tried again
			delivered.Add(1)
		}
	})
	g := startHTTPGateway(t, url, httpCall)
	outage.Store(7) // more failures than would make a poison tuple a dead letter
	g.Post("/in", "{}")
	assert.Empty(t, g.DeadLetters())

	g = startHTTPGateway(t, url, httpCall+"max_pending: 4")
	g.Post("/in", `{"poison":1}`+numberedBodies(100))
	assert.EqualValues(t, 101, delivered.Load())
	require.Len(t, g.DeadLetters(), 1)
	assert.Contains(t, getDeadLetterErrors(g)[`{"poison":1}`], "while other calls succeeded")
}

func TestInAStatefulTopologyABadPayloadBlocksNothingAndAnOutageMakesNoDeadLetter(t *testing.T) {
	t.Parallel()
	const bad = `{"k":"bad"}`
	var down atomic.Bool
	url := serveAPI(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		if body == bad || down.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	g := startHTTPGateway(t, url, httpCall+"  counter: {use: count, from: call, with: {table: counts, key: k}}")
	down.Store(true)
	g.Post("/in", bad+`{"k":"early"}`)
	assert.Empty(t, g.DeadLetters(), "the micro-batch commits with both tuples parked")
	down.Store(false)
	later := 0
	for end := time.Now().Add(30 * time.Second); len(g.DeadLetters()) == 0; later++ {
		require.True(t, time.Now().Before(end))
		g.Post("/in", `{"k":"later"}`)
	}
	assert.Contains(t, getDeadLetterErrors(g)[bad], "while other calls succeeded")
	assert.Equal(t, []headgatetest.Row{{"total": "early 1"}, {"total": fmt.Sprint("later ", later)}},
		g.Rows("SELECT key || ' ' || value AS total FROM counts ORDER BY key"))
}

func TestAFieldsGroupingKeepsEachKeysCallsInOrderThroughRetries(t *testing.T) {
	last, attempts := map[int64]int64{0: -3, 1: -2, 2: -1}, 0
	url := serveAPI(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		if attempts++; attempts%7 == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		n := gjson.Get(body, "n").Int()
		assert.Equal(t, last[n%3]+3, n)
		last[n%3] = n
	})
	startHTTPGateway(t, url, "bolts:\n  call: {use: http, from: {stream: in, fields: k}, parallelism: 2, with: {destination: api}}").Post("/in", numberedBodies(60))
}

func TestCallsGoThroughTheSharedProxyUnlessDirect(t *testing.T) {
	calls := make(chan string, 2)
	startRecorder := func(name string) string {
		return serveAPI(t, func(_ http.ResponseWriter, r *http.Request, _ string) {
			calls <- name + " " + r.URL.Path + " " + strconv.FormatBool(r.Header.Get("Proxy-Authorization") != "")
		})
	}
	proxy, api := strings.Replace(startRecorder("proxy"), "http://", "user:password@", 1), startRecorder("api")
	g := startFromFiles(t, t.TempDir(), fmt.Sprintf("%sproxy: %s\ndestinations: {api: {url: %s/a}, near: {url: %[3]s/b, direct: true}}", httpRoute, proxy, api),
		httpCall+"  then: {use: http, from: call, with: {destination: near}}")
	g.Post("/in", "{}")
	assert.Equal(t, []string{"proxy /a true", "api /b false"}, []string{<-calls, <-calls})
}
