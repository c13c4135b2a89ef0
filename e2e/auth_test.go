package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
	"example.com/headgate/wal"
)

type httpResult struct {
	status int
	header http.Header
	body   string
}

// sendRequest posts body to path. headers alternates names and values. The status is 0 if there is no response.
func (g *gateway) sendRequest(path, body string, headers ...string) httpResult {
	request, _ := http.NewRequest(http.MethodPost, "http://"+g.listen+path, strings.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := client.Do(request)
	if err != nil {
		return httpResult{}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return httpResult{response.StatusCode, response.Header, string(text)}
}

func TestDeduplicationSurvivesConcurrencyKillAndSegmentDeletion(t *testing.T) {
	g := startWithRoutes(t, `disk_budget: 8 MiB
routes:
  - {path: /in, handler: json, stream: in}
  - {path: /items, handler: json, stream: in, dedupe: {key: id}}
`)
	const keys = 100
	var firstIDs sync.Map
	sendAll := func(onHalfway func()) {
		var senders sync.WaitGroup
		for sender := range 4 {
			senders.Go(func() {
				for n := range keys {
					if sender == 0 && n == keys/2 {
						onHalfway()
					}
					if a := g.sendRequest("/in", fmt.Sprintf(`{"id":"request %d"}`, n), "Idempotency-Key", fmt.Sprint(n)); a.status != 0 {
						first, _ := firstIDs.LoadOrStore(n, a.header.Get("Headgate-Id"))
						assert.Equal(t, []any{201, first}, []any{a.status, a.header.Get("Headgate-Id")}, a.body)
					}
					g.sendRequest("/items", fmt.Sprintf(`{"id":"item %d"} {"id":"item %d"}`, n, (n+sender)%keys))
				}
			})
		}
		senders.Wait()
	}
	sendAll(g.Kill)
	g.start()
	sendAll(func() {})

	segments, err := os.ReadDir(filepath.Join(g.dir, "data", "log"))
	require.NoError(t, err)
	segments = slices.DeleteFunc(segments, func(e fs.DirEntry) bool { return !e.IsDir() })
	require.NotEmpty(t, segments)
	g.waitUntil(func() error {
		filler := make([]byte, 100_000)
		_, _ = rand.Read(filler)
		g.sendRequest("/in", fmt.Sprintf(`{"id":"filler","filler":"%x"}`, filler))
		if slices.ContainsFunc(segments, func(e fs.DirEntry) bool {
			_, err := os.Stat(filepath.Join(g.dir, "data", "log", e.Name()))
			return err == nil
		}) {
			return fmt.Errorf("the segments with the keys are still there")
		}
		return nil
	})
	g.Kill()
	g.start()
	sendAll(func() {})
	require.Equal(t, 422, g.sendRequest("/in", `{"id":"other"}`, "Idempotency-Key", "1").status)

	names := g.countStoredNames()
	delete(names, "filler")
	require.Len(t, names, 2*keys)
	for name, n := range names {
		require.Equal(t, 1, n, name)
	}
}

func TestSecretsDoNotLeakAndTraceContextPropagates(t *testing.T) {
	const (
		card, email, wrong = "4111111111111111", "ada.private@example.com", "a-mistyped-credential"
		trace              = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	)
	calls := make(chan string, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls <- r.Header.Get("Traceparent") + " " + string(body)
	}))
	defer hook.Close()
	g := startWithRoutes(t, "debug: true\ndestinations: {hook: {url: "+hook.URL+"}}\n"+senderRoutes+`  - path: /orders
    handler: json
    stream: {by: kind, among: [in, traced]}
    with: {schema: order.json}
    auth: {bearer: {shop: "${SECRET}"}, basic: {ada: "${SECRET}"}}
    invalid: dead_letter
    keep_headers: X-Region
    redact: {drop: cards.number, hmac: email, key: "${SECRET}"}
`, "order.json", `{"properties":{"email":{"format":"email","pattern":"^[a-z.]+@"},"total":{"type":"number"}}}`,
		"topologies/traced.yaml", `bolts:
  who: {use: map, from: traced, with: {fields: {caller: meta.caller, region: 'meta.headers["X-Region"]', keyed: meta.key != null}}}
  once: {use: dedupe, from: who, with: {key: caller}}
  call: {use: http, from: once, with: {destination: hook}}
`)
	var seen bytes.Buffer
	send := func(status int, path, body string, headers ...string) {
		a := g.sendRequest(path, body, headers...)
		require.Equal(t, status, a.status, a.body)
		fmt.Fprint(&seen, a)
	}
	private := fmt.Sprintf(`"cards":[{"Number":%s}],"E-Mail":%q`, card, email)
	batch := `{"kind":"in","id":"good",` + private + `} {"kind":"traced"} {"kind":"in","total":"x",` + private + `} {"kind":"in","kind":"in",` + private +
		`} {"kind":"in","email":"1` + email + `"} [[{` + private + `}]] {"kind":"other",` + private + `}`
	send(201, "/orders", batch, "Authorization", "Bearer "+testSecret, "Idempotency-Key", "k", "Traceparent", trace, "X-Region", "eu")
	send(400, "/orders", batch[:90], "Authorization", "Bearer "+testSecret)
	send(200, "/v1/batch", `{"writeKey":"`+testSecret+`","batch":[{"writeKey":"`+testSecret+`"},{"type":"page","userId":"u","messageId":"m"}]}`)
	send(200, "/v1/page", `{"writeKey":"`+testSecret+`","userId":"u","messageId":"single"}`)
	for _, path := range []string{"/orders", "/v1/page", "/cloudevents", "/github", "/stripe", "/standard"} {
		send(401, path, `{"writeKey":"`+wrong+`"}`, "Authorization", "Bearer "+wrong, "X-Hub-Signature-256", "sha256="+wrong,
			"Stripe-Signature", wrong, "Webhook-Signature", "v1,"+wrong)
	}
	require.Equal(t, map[string]int{"good": 1, "m": 1, "single": 1}, g.countStoredNames())
	require.Equal(t, trace+` {"caller":"shop","region":"eu","keyed":true}`, <-calls)
	require.Contains(t, g.Log(), "traceparent="+trace)
	metrics, err := get("http://" + g.admin + "/metrics")
	require.NoError(t, err)
	g.Kill()

	dead, err := exec.Command(testserver.BuildGateway(t), append([]string{"dead", "list", "--json"}, g.flags...)...).Output()
	require.NoError(t, err)
	require.Equal(t, 6, bytes.Count(dead, []byte(`"reject"`)), "%s", dead)
	require.Contains(t, string(dead), "POST /orders: item 3: total: must be of type number, not string")
	fmt.Fprint(&seen, metrics, g.Log(), string(dead))
	data := filepath.Join(g.dir, "data")
	require.NoError(t, filepath.WalkDir(data, func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			var content []byte
			content, err = os.ReadFile(path)
			seen.Write(content)
		}
		return err
	}))
	log, err := wal.Open(filepath.Join(data, "log"), wal.Options{}) // it is compressed on disk
	require.NoError(t, err)
	defer log.Close()
	for next := log.Oldest(); next < log.End(); {
		next, err = log.Read(t.Context(), next, func(e wal.Entry) { seen.Write(e.Payload) })
		require.NoError(t, err)
	}
	require.True(t, bytes.Contains(seen.Bytes(), []byte(`{"kind":"in","id":"good","cards":[{}],"E-Mail":"`)), "the search sees what was stored")
	for _, value := range []string{card, email, wrong, testSecret, strings.TrimPrefix(testSecret, "whsec_"), "secret-of-the-door"} {
		assert.False(t, bytes.Contains(seen.Bytes(), []byte(value)), "%s has leaked", value)
	}
}
