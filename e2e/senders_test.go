package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
)

// testSecret is valid for every authentication scheme.
const testSecret = "whsec_c2VjcmV0LW9mLXRoZS1kb29y"

// startWithRoutes runs the binary with these routes, and a table "stored" that has a row for each entry on the stream "in".
func startWithRoutes(t *testing.T, settings string, files ...string) *gateway {
	t.Setenv("SECRET", testSecret)
	dir := t.TempDir()
	files = append(files, "headgate.yaml", settings, "topologies/in.yaml", `bolts:
  flat: {use: map, from: in, with: {fields: {entry: string(meta.id), name: 'message_id ?? delivery ?? id ?? ""', body: body}}}
  save: {use: write, from: flat, with: {table: stored, key: entry}}
`)
	for i := len(files) - 2; i >= 0; i -= 2 { // backwards, so that the caller's files override the defaults
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, files[i])), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600))
	}
	return startGateway(t, "--config", filepath.Join(dir, "headgate.yaml"))
}

// countStoredNames waits for an empty backlog, and returns the number of rows for each name.
func (g *gateway) countStoredNames() map[string]int {
	g.waitUntil(func() error {
		if n := g.readBacklog(); n > 0 {
			return fmt.Errorf("%d entries are still in the backlog", n)
		}
		return nil
	})
	names := map[string]int{}
	for _, row := range g.query("SELECT name FROM stored") {
		names[row["name"]]++
	}
	return names
}

const senderRoutes = `routes:
  - {path: /v1, handler: segment, stream: in, auth: {write_key: "${SECRET}"}}
  - {path: /cloudevents, handler: cloudevents, stream: in, auth: {bearer: "${SECRET}"}}
  - {path: /github, handler: webhook, stream: in, auth: {github: [an-older-secret, "${SECRET}"]}}
  - {path: /stripe, handler: webhook, stream: in, auth: {stripe: "${SECRET}"}}
  - {path: /standard, handler: webhook, stream: in, auth: {standard_webhooks: "${SECRET}"}}
`

func TestRealClientsDeliverEachEventOnceThroughAKill(t *testing.T) {
	testserver.Require(t, testserver.CheckNodePackages("clients"))
	const eventsPerClient = 60
	g := startWithRoutes(t, senderRoutes)

	// Until the kill, the proxy drops the responses to stored requests, so that every client must retry.
	var answered atomic.Int64
	kill := make(chan struct{})
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: g.listen})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(*http.Response) error {
		n := answered.Add(1)
		if n == 150 {
			close(kill)
		} else if n > 50 && n < 150 {
			return io.ErrUnexpectedEOF
		}
		return nil
	}
	lossyProxy := httptest.NewServer(proxy)
	defer lossyProxy.Close()
	send := func(url string) error {
		if output, err := exec.CommandContext(t.Context(), "node", "clients/send.js", url, testSecret, strconv.Itoa(eventsPerClient)).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
	sent := make(chan error, 1)
	go func() { sent <- send(lossyProxy.URL) }()
	select {
	case <-kill:
	case err := <-sent:
		t.Fatalf("the clients ended before the kill: %v", err)
	}
	g.Kill()
	g.start()
	require.NoError(t, <-sent)

	expected := map[string]int{}
	for _, client := range []string{"segment", "rudder", "binary", "structured", "batched", "github", "stripe", "standard"} {
		for n := range eventsPerClient {
			expected[fmt.Sprintf("%s-%d", client, n)] = 1
		}
	}
	require.Equal(t, expected, g.countStoredNames())
	require.NoError(t, send("http://"+g.listen))
	require.Equal(t, expected, g.countStoredNames(), "after all was sent again, with no proxy")
	g.drain()
}

func TestAPageDeliversWithFetchAndSendBeaconThroughAKill(t *testing.T) {
	tab := testserver.StartChromium(t)
	blank := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<!doctype html>") })
	page, otherOrigin := httptest.NewServer(blank), httptest.NewServer(blank)
	defer page.Close()
	defer otherOrigin.Close()
	g := startWithRoutes(t, fmt.Sprintf(`routes:
  - {path: /in, handler: json, stream: in, auth: {bearer: "${SECRET}"}, cors: %[1]s}
  - {path: /beacon, handler: json, stream: in, public: true, cors: %[1]s, dedupe: {key: id}}
  - {path: /v1, handler: segment, stream: in, auth: {write_key: "${SECRET}"}, cors: %[1]s}
`, page.URL))
	send := func(from, name string) string {
		require.NoError(t, chromedp.Do(tab, chromedp.Navigate(from)))
		result, err := chromedp.Run(tab, chromedp.Evaluate[string](fmt.Sprintf(`(async (url, secret, name) => {
			navigator.sendBeacon(url + "/beacon", JSON.stringify({id: name + " text"}));
			navigator.sendBeacon(url + "/beacon", new Blob([JSON.stringify({id: name + " blob"})], {type: "application/json"}));
			navigator.sendBeacon(url + "/v1/p", JSON.stringify({writeKey: secret, messageId: name + " page", anonymousId: "a"}));
			const post = token => fetch(url + "/in", {method: "POST", body: JSON.stringify({id: name + " fetch"}),
				headers: {"Authorization": "Bearer " + token, "Content-Type": "application/json", "Idempotency-Key": name},
			}).then(r => r.status + "/" + r.headers.get("Idempotent-Replayed"), () => "blocked");
			return await post("wrong") + " " + await post(secret);
		})(%q, %q, %q)`, "http://"+g.listen, testSecret, name), chromedp.EvalAwaitPromise))
		require.NoError(t, err)
		return result
	}
	expected := map[string]int{}
	waitUntilStored := func(name string) {
		for _, transport := range []string{" text", " blob", " page", " fetch"} {
			expected[name+transport] = 1
		}
		g.waitUntil(func() error {
			if actual := g.countStoredNames(); len(actual) < len(expected) {
				return fmt.Errorf("only these are stored: %v", actual)
			}
			return nil
		})
	}
	require.Equal(t, "401/null 201/null", send(page.URL, "first"))
	waitUntilStored("first")
	g.Kill()
	g.start()
	require.Equal(t, "blocked blocked", send(otherOrigin.URL, "stranger"))
	require.Equal(t, "401/null 201/true", send(page.URL, "first"))
	require.Equal(t, "401/null 201/null", send(page.URL, "second"))
	waitUntilStored("second")
	require.Equal(t, expected, g.countStoredNames())
}

func TestSchemathesisFindsNoFailureAndNoReplyOutsideTheDescription(t *testing.T) {
	testserver.SkipIfShort(t)
	testserver.Require(t, testserver.CheckProgram("schemathesis", "pip install schemathesis"))
	g := startWithRoutes(t, "stock: true\n"+senderRoutes+`  - path: /orders
    handler: json
    stream: in
    with: {schema: order.json}
    auth: {basic: {ada: "${SECRET}"}, bearer: "${SECRET}"}
    invalid: dead_letter
    dedupe: {key: id}
    redact: {drop: card.number}
    cors: https://shop.example
    reply: {status: 202, body: {ok: true}}
  - {path: /open/segment, handler: segment, stream: in}
  - {path: /open/webhook, handler: webhook, stream: in}
`, "order.json", `{"required":["id"],"properties":{"id":{"$ref":"#/$defs/id"},"total":{"minimum":0.5}},"$defs":{"id":{"type":"string"}}}`)
	described, err := exec.Command(testserver.BuildGateway(t), append([]string{"openapi"}, g.flags...)...).Output()
	require.NoError(t, err)
	configured := filepath.Join(g.dir, "openapi.yaml")
	require.NoError(t, os.WriteFile(configured, described, 0o600))
	stock, err := filepath.Abs("../api/openapi.yaml")
	require.NoError(t, err)

	for _, args := range [][]string{{stock}, {configured, "--exclude-path-regex", "^/(activity|events)", "-H", "Authorization: Bearer " + testSecret}} {
		cmd := exec.CommandContext(t.Context(), "schemathesis", append([]string{"run", "--url", "http://" + g.listen, "--seed", "1", "--max-examples", "25",
			"--phases", "coverage,fuzzing", "--suppress-health-check", "all", "--generation-database", "none", "--no-color", "--checks",
			"not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,response_schema_conformance"}, args...)...)
		cmd.Dir = g.dir
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		t.Logf("%s", output[max(0, len(output)-200):])
	}
}
