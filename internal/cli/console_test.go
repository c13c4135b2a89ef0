package cli_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/admin"
	"example.com/headgate/internal/testserver"
)

// browser is a tab of real Chromium that has logged in to a gateway's console. It uses only the keyboard.
type browser struct {
	*testGateway
	tab context.Context
}

func (s *testGateway) openConsole() browser {
	tab, cancel := context.WithTimeout(testserver.StartChromium(s), 3*time.Minute)
	s.Cleanup(cancel)
	require.NoError(s, chromedp.Listen(tab, func(event any) {
		if thrown, ok := event.(*runtime.EventExceptionThrown); ok {
			s.Errorf("the console threw: %v", thrown.ExceptionDetails.Exception.Description)
		}
	}))
	b := browser{s, tab}
	b.run(chromedp.Navigate(strings.TrimSpace(s.mustRun("console"))))
	b.waitForText("Topologies")
	return b
}

func (b browser) run(action chromedp.Action[chromedp.Void]) {
	b.Helper()
	require.NoError(b, chromedp.Do(b.tab, action))
}

func (b browser) evaluate(script string) any {
	b.Helper()
	result, err := chromedp.Run(b.tab, chromedp.Evaluate[any](script, chromedp.EvalAwaitPromise))
	require.NoError(b, err)
	return result
}

func (b browser) waitForText(text string) {
	b.Helper()
	shown := ""
	defer func() {
		if b.Failed() {
			b.Logf("waiting for %q, the page showed:\n%s", text, shown)
		}
	}()
	b.waitUntil(func() bool {
		shown = b.evaluate("document.body.innerText").(string)
		return strings.Contains(shown, text)
	})
}

// sendKeys focuses a control, and sends it keys.
func (b browser) sendKeys(selector, keys string) {
	b.Helper()
	b.waitUntil(func() bool {
		return b.evaluate(fmt.Sprintf(`(e => (e?.focus(), e?.select?.(), e === document.activeElement))(document.querySelector(%q))`, selector)) == true
	})
	b.run(chromedp.KeyEvent(keys))
}

func (b browser) fill(selector, text string) { b.Helper(); b.sendKeys(selector, text+kb.Tab) }
func (b browser) activate(selector string)   { b.Helper(); b.sendKeys(selector, kb.Enter) }

func TestATopologyIsBuiltChangedAndRepairedInTheBrowser(t *testing.T) {
	s := newTestGateway(t, "bolts: {end: {use: discard, from: in}}")
	s.start()
	b := s.openConsole()
	b.sendKeys("#new-name", "orders"+kb.Enter)
	b.activate("#add-bolt-filter")
	b.waitForText(`property "where" is required`)
	b.fill("#step-name", "big")
	b.fill("#with-where", "total > 100")
	b.activate("#add-bolt-write")
	b.fill("#with-table", "orders")
	b.fill("#with-key-0", "id")
	b.activate("#deploy")
	b.waitForText("Deployed orders.")

	s.post(`{"id":1,"total":250} {"id":2,"total":40} {"number":3,"total":300}`)
	s.waitForValue("SELECT group_concat(id) FROM orders", "1")

	// Someone adds a comment by hand, and the console notices it and keeps it.
	file, err := os.ReadFile(s.path("topologies/orders.yaml"))
	require.NoError(t, err)
	s.writeFile("topologies/orders.yaml", "# Ask sales first.\n"+string(file))
	b.waitForText("Someone else has changed this file.")
	b.activate("[role=alert] button")
	b.fill("#with-columns-0-name", "id")
	b.fill("#with-columns-0", "id ?? number")
	b.fill("#with-fields-0", "total")
	b.activate(`[data-name="big"]`)
	b.fill("#with-where", "total > 10")
	b.waitForText("+      where: total > 10")
	b.activate("#try")
	b.waitForText("Table orders: 3 rows")
	assert.Equal(t, "1", s.queryValue("SELECT group_concat(id) FROM orders"))
	b.activate("#deploy")
	b.waitForText("Deployed orders.")
	assert.Contains(t, callOperation(s, admin.Source, admin.TopologyRequest{Topology: "orders"}).Text, "# Ask sales first.\n")
	s.post(`{"id":4,"total":40}`)
	s.waitForValue("SELECT group_concat(id) FROM orders", "1,4")

	b.activate(`nav a[href="#/dead"]`)
	b.waitForText(`key field "id" is missing`)
	b.activate("button.redrive")
	s.waitForValue("SELECT group_concat(id ORDER BY id) FROM orders", "1,3,4")
	b.waitForText("No dead letter matches.")

	b.activate(`nav a[href="#/"]`)
	b.waitForText("Everything accepted is being stored")
	b.activate(`a[href="#/topology/orders"]`)
	b.activate(`a[href="#/edit/orders"]`)
	b.activate("#tab-History")
	b.activate("td button")
	b.waitForText("+      where: total > 100")
	b.activate("#deploy")
	b.waitForText("Deployed orders.")
	assert.Equal(t, "# Ask sales first.\n"+string(file), callOperation(s, admin.Source, admin.TopologyRequest{Topology: "orders"}).Text)
}

func TestMarkupInAnEventStaysText(t *testing.T) {
	const markup = `<img id=planted src=x onerror=document.title=1></code><script>document.title=1</script>`
	s := newTestGateway(t, `bolts: {sum: {use: map, from: in, with: {fields: {n: int(text)}}}}`)
	s.start()
	b := s.openConsole()
	assertNotExecuted := func() {
		t.Helper()
		b.waitForText("<img id=planted")
		assert.Equal(t, true, b.evaluate(`!document.getElementById("planted") && document.title.endsWith("Headgate")`))
	}
	event := fmt.Sprintf(`{"text":%q,"long":12345678901234567891}`, markup)
	b.activate(`nav a[href="#/routes"]`)
	b.fill("#body", event)
	b.activate("#send")
	b.activate("output a")
	b.waitForText("A tuple of it is a dead letter.")
	b.waitForText("12345678901234567891")
	assertNotExecuted()
	// The page before shows the markup too, and the next takes the focus once it has opened.
	b.activate(`nav a[href="#/dead"]`)
	b.waitForText("Redrive all of these")
	assertNotExecuted()
	b.activate(`a[href="#/topology/t"]`)
	b.waitForText("Back-pressure")
	assertNotExecuted()
	b.activate(`nav a[href="#/tap"]`)
	b.waitForText("Waiting for a tuple on in.")
	s.waitUntil(func() bool { s.post(event); return b.evaluate(`document.querySelector("td") != null`) == true })
	assertNotExecuted()
}

func TestConsoleShowsAMissingFieldAsTextUntilItAppears(t *testing.T) {
	s := newTestGateway(t, `bolts: {big: {use: filter, from: in, with: {where: 'totl > 50 or field("(hr)note") != nil'}}}`)
	s.start()
	b := s.openConsole()
	s.post(`{"total":70,"<hr>note":1}`)
	const notice = `t: bolt "big" reads totl, which no recent tuple had; did you mean total?`
	b.waitForText(notice)
	b.waitForText("did you mean <hr>note?")
	assert.Equal(t, true, b.evaluate(`document.querySelector(".danger hr") == null`))
	b.activate(`a[href="#/topology/t"]`)
	b.waitForText("Back-pressure")
	b.waitForText(notice)
	s.post(`{"totl":70,"(hr)note":1}`)
	b.waitUntil(func() bool { return b.evaluate(`document.body.innerText.includes("no recent tuple")`) == false })
}

func TestAPageOfAnotherOriginCanDoNothing(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.start()
	b := s.openConsole()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<title>other</title>") }))
	defer other.Close()
	b.run(chromedp.Navigate(other.URL)) // in the very tab that has logged in
	assert.Equal(t, []any{"opaque", "refused", "refused", "empty"}, b.evaluate(fmt.Sprintf(`(async (base) => {
		const ask = (path, options) => fetch(base + path, {method: "POST", body: '{"topology":"t"}', ...options}).then((r) => r.type, () => "refused");
		const frame = Object.assign(document.createElement("iframe"), {src: base});
		await new Promise((loaded) => { frame.onload = loaded; document.body.append(frame) });
		return [
			await ask("api/pause", {mode: "no-cors", credentials: "include"}), await ask("api/status"),
			await ask("api/pause", {headers: {Authorization: "Bearer " + sessionStorage.token}}), frame.contentDocument ? "read" : "empty",
		];
	})("http://%s/")`, s.admin)))
	assert.Equal(t, "running", s.getStatus().State)

	page, err := http.Get("http://" + s.admin)
	require.NoError(t, err)
	defer page.Body.Close()
	assert.Contains(t, page.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
}
