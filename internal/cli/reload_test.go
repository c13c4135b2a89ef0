package cli_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/admin"
	"example.com/headgate/internal/testserver"
)

func callOperation[In, Out any](s *testGateway, o admin.Operation[In, Out], in In) Out {
	s.Helper()
	out, err := o.Call(s.Context(), s.path("data"), in)
	require.NoError(s, err)
	return out
}

var topologyT = admin.TopologyRequest{Topology: "t"}

func TestAHundredRedeploysUnderLoadRefuseNothingAndCountExactly(t *testing.T) {
	testserver.SkipIfShort(t)
	topology := func(n int) string {
		return fmt.Sprintf(`bolts:
  stamp: {use: map, from: in, parallelism: %d, with: {set: {deploy: %d}}}
  save: {use: write, from: stamp, with: {table: rows, key: id}}
  tally: {use: count, from: stamp, parallelism: %d, with: {table: totals, key: k, names: k}}`, 1+n%3, n, 1+n%4)
	}
	s := newTestGateway(t, topology(0))
	s.start()
	var sent atomic.Int64
	var done atomic.Bool
	var senders sync.WaitGroup
	for range 2 {
		senders.Go(func() {
			for !done.Load() {
				id := sent.Add(1)
				assert.Equal(t, http.StatusCreated, s.sendRequest(http.MethodPost, s.listen+"/in", fmt.Sprintf(`{"id":%d,"k":%d}`, id, id%7)))
			}
		})
	}
	revision := callOperation(s, admin.Source, topologyT).Revision
	for n := range 100 {
		if n%10 == 0 { // the routes and the stores too
			s.writeFile("headgate.yaml", fmt.Sprintf("routes: [{path: /in, handler: json, stream: in}, {path: /in%d, handler: json, stream: in}]", n))
		}
		before := sent.Load()
		revision = callOperation(s, admin.Deploy, admin.DeployRequest{TopologyRequest: topologyT, Text: topology(n + 1), Revision: revision}).Revision
		s.waitUntil(func() bool { return sent.Load() > before+5 })
	}
	done.Store(true)
	senders.Wait()
	s.waitForEmptyBacklog()
	expected := fmt.Sprint(sent.Load())
	assert.Equal(t, []string{expected, expected}, []string{s.queryValue("SELECT count(*) FROM rows"), s.queryValue(total)})
	assert.Equal(t, "1", s.queryValue("SELECT count(DISTINCT deploy) > 20 FROM rows"))
	assert.Zero(t, s.getStatus().DeadLetters)
	assert.Len(t, callOperation(s, admin.Source, topologyT).History, 20)
}

func TestATopologyStopsReadingAStreamOnlyOnceItsEntriesAreDone(t *testing.T) {
	const both, one = "bolts: {save: {use: write, from: [in, other], with: {table: rows, key: k}}}", "bolts: {save: {use: write, from: other, with: {table: rows, key: k}}}"
	s := newTestGateway(t, both)
	s.writeFile("headgate.yaml", "routes: [{path: /in, handler: json, stream: in}, {path: /other, handler: json, stream: other}]")
	s.writeFile("topologies/rest.yaml", "bolts: {none: {use: discard, from: in}}")
	s.start()
	s.mustRun("pause", "t")
	s.post(`{"k":"a"}`)
	s.writeFile("topologies/t.yaml", one)
	assert.Contains(t, s.mustFail("reload"), `would stop reading stream "in" with entries of it left, from 1 on`)
	s.stop()
	assert.Contains(t, s.mustFail("run"), `would stop reading stream "in"`)

	s.writeFile("topologies/t.yaml", both)
	s.start()
	s.mustRun("resume", "t")
	s.waitForValue("SELECT k FROM rows", "a")
	s.mustRun("pause", "t")
	require.Equal(t, http.StatusCreated, s.sendRequest(http.MethodPost, s.listen+"/other", `{"k":"b"}`))
	s.writeFile("topologies/t.yaml", one)
	s.mustRun("reload") // a backlog of another stream does not block the change
	s.post(`{"k":"c"}`)
	s.stop()
	s.start() // nor is an entry from after the change
	s.mustRun("resume", "t")
	s.waitForEmptyBacklog()
	assert.Equal(t, "a,b", s.queryValue("SELECT group_concat(k) FROM rows"))
	assert.Zero(t, s.getStatus().DeadLetters)
}

func TestARequestThatOutlastsItsStreamIsNotAcknowledged(t *testing.T) {
	s := newTestGateway(t, "bolts: {save: {use: write, from: in, with: {table: rows, key: k}}}")
	s.start()
	conn, err := net.Dial("tcp", s.listen)
	require.NoError(t, err)
	defer conn.Close()
	status := func() int {
		reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		defer reply.Body.Close()
		return reply.StatusCode
	}
	fmt.Fprint(conn, "POST /in HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 7\r\n\r\n")
	require.Equal(t, http.StatusContinue, status())
	s.writeFile("headgate.yaml", "routes: [{path: /in, handler: json, stream: renamed}]")
	s.writeFile("topologies/t.yaml", "bolts: {save: {use: write, from: renamed, with: {table: rows, key: k}}}")
	s.mustRun("reload")
	fmt.Fprint(conn, `{"k":1}`)
	assert.Equal(t, http.StatusServiceUnavailable, status())
	s.post(`{"k":1}`)
	s.waitForValue("SELECT k FROM rows", "1")
}

func TestTheConsoleKnowsConsumersAndKafkaClusters(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.writeFile("headgate.yaml", inRoute+"consumers: {billing: {from: in, token: secret}}\nkafka: {east: {brokers: [127.0.0.1]}}")
	s.start()
	overview := callOperation(s, admin.Inspect, struct{}{})
	assert.Equal(t, []string{"east"}, overview.Clusters)
	assert.Equal(t, []bool{true, false}, []bool{overview.Topologies[0].Consumer, overview.Topologies[1].Consumer})
}

func TestAChangedFileIsSwappedInAndABadOneLeavesTheOldRunning(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.start()
	s.post(`{"k":"a"}`)
	s.waitForValue(total, "1")

	for says, text := range map[string]string{
		`t.yaml:2: there is no bolt "wrte"; did you mean "write"`: strings.Replace(saveAndCount, "write", "wrte", 1),
		"cannot carry over": strings.Replace(saveAndCount, "key: k, names", "key: other, names", 1),
	} {
		s.writeFile("topologies/t.yaml", text)
		s.waitUntil(func() bool { return strings.Contains(s.mustRun("status"), says) })
	}
	s.post(`{"k":"a"}`)
	s.waitForValue(total, "2")

	s.writeFile("topologies/t.yaml", saveAndCount+"  more: {use: write, from: in, with: {table: more, key: k}}")
	s.writeFile("topologies/new.yaml", "{start: oldest, bolts: {all: {use: count, from: in, with: {table: old, key: k}}}}")
	s.waitForValue("SELECT value FROM old", "2")
	s.post(`{"k":"b"}`)
	s.waitForValue("SELECT group_concat(k) FROM more", "b")
	s.waitForValue(total, "3")
	assert.NotContains(t, s.mustRun("status"), "refused")

	require.NoError(t, os.Remove(s.path("topologies/new.yaml")))
	s.mustRun("reload")
	assert.NotContains(t, s.mustRun("status"), "new")
	s.writeFile("headgate.yaml", inRoute+"retain: 1h")
	assert.Contains(t, s.mustFail("reload"), "retain can change only with a restart")
}

func TestAReloadReadsASecretsFileAgain(t *testing.T) {
	tokens := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { tokens <- r.Header.Get("Token") }))
	defer server.Close()
	s := newTestGateway(t, "bolts: {call: {use: http, from: in, with: {destination: hook}}}")
	s.writeFile("headgate.yaml", inRoute+fmt.Sprintf(`destinations: {hook: {url: %q, headers: {Token: "${file:token}"}}}`, server.URL))
	s.writeFile("token", "old\r\n")
	s.start()
	for _, expected := range []string{"old", "new"} {
		s.post(`{}`)
		assert.Equal(t, expected, <-tokens)
		s.waitForEmptyBacklog()
		s.writeFile("token", "new\n")
		s.mustRun("reload")
	}
}

func TestADraftIsCheckedAndTriedWithNoEffect(t *testing.T) {
	s := newTestGateway(t, "# Ours.\n"+saveAndCount)
	s.writeFile("headgate.yaml", inRoute+`destinations: {hook: {url: "http://127.0.0.1:1"}}`)
	s.start()
	s.post(`{"k":"a","n":1} {"k":"a","n":2} {"k":"b","n":"x"}`)
	s.waitForEmptyBacklog()
	source := callOperation(s, admin.Source, topologyT)

	bad := callOperation(s, admin.Draft, admin.DraftRequest{TopologyRequest: topologyT, Text: source.Text + "  x: {use: log, from: inn}"})
	assert.Regexp(t, `t.yaml:5: .* did you mean "in"`, bad.Errors)
	draft := callOperation(s, admin.Draft, admin.DraftRequest{TopologyRequest: topologyT, Text: source.Text, Model: []byte(`{"bolts":{
		"find":{"use":"lookup","from":"in","with":{"table":"rows","key":"k","select":"k","miss":"drop"}},
		"call":{"use":"http","from":"find","with":{"destination":"hook"}},
		"sum":{"use":"window","from":"call","with":{"key":"k","size":"100d","values":{"n":"sum(n)"}}},
		"save":{"use":"write","from":"sum","with":{"table":"rows","key":"k","fields":["n"]}}}}`)})
	require.Empty(t, draft.Errors)
	assert.Len(t, draft.Bolts, 4)
	assert.Contains(t, draft.Diff, "\n # Ours.\n")

	tried := callOperation(s, admin.Try, admin.TryRequest{TopologyRequest: topologyT, Text: draft.Text})
	// The lookup finds all three events, and the window cannot add "x".
	assert.Equal(t, `[{"k":"a","n":3}] 3 [call] 1`, fmt.Sprint(tried.Tables["rows"], len(tried.Streams["find"]), tried.Stubbed, len(tried.Dead)))
	assert.Equal(t, "2", s.queryValue("SELECT n FROM rows WHERE k = 'a'"))

	s.writeFile("topologies/t.yaml", "# Theirs.\n"+saveAndCount)
	for says, request := range map[string]admin.DeployRequest{
		"someone else has changed": {TopologyRequest: topologyT, Text: draft.Text, Revision: source.Revision},
		"a name is 1 to 64":        {TopologyRequest: admin.TopologyRequest{Topology: "../headgate"}, Text: draft.Text},
		"no bolts are declared":    {TopologyRequest: admin.TopologyRequest{Topology: "empty"}, Text: "{}"},
	} {
		_, err := admin.Deploy.Call(t.Context(), s.path("data"), request)
		assert.ErrorContains(t, err, says)
	}
	assert.NoFileExists(t, s.path("topologies/empty.yaml"))
}

func TestSearchReportsAnEventsStatus(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.writeFile("topologies/paused.yaml", "bolts: {end: {use: discard, from: in}}")
	s.start()
	s.mustRun("pause", "paused")
	good, bad := callOperation(s, admin.Send, admin.SendRequest{Path: "/in", Body: `{"k":"a"}`}), callOperation(s, admin.Send, admin.SendRequest{Path: "/in", Body: `{}`})
	s.writeFile("topologies/later.yaml", "bolts: {end: {use: discard, from: in}}")
	s.mustRun("reload")
	s.waitForEmptyBacklog()
	assert.Equal(t, "[{later before} {paused waiting} {t done}]", fmt.Sprint(callOperation(s, admin.Search, admin.SearchRequest{ID: strings.ToUpper(good.ID)}).Topologies))
	assert.Equal(t, "[{later before} {paused waiting} {t dead}]", fmt.Sprint(callOperation(s, admin.Search, admin.SearchRequest{ID: bad.ID}).Topologies))
	assert.False(t, callOperation(s, admin.Search, admin.SearchRequest{ID: "01900000-0000-7000-8000-000000000000"}).Retained)
}

func TestTapAndTopShowLiveTuples(t *testing.T) {
	s := newTestGateway(t, `bolts: {loud: {use: map, from: in, with: {fields: {k: upper(k)}}}, once: {use: dedupe, from: in, with: {key: k}}}`)
	s.start()
	assert.Contains(t, s.mustFail("tap", "lod"), `did you mean "loud"`)
	assert.Regexp(t, `^http://127.0.0.1:\d+/#token=\w+\n$`, s.mustRun("console"))
	n := 0
	for args, expected := range map[string]string{
		"tap in --count 1": `^{"k":"a\\u009b\d+"}\n$`, "tap loud --count 1": `^{"k":"A\\u009b\d+"}\n$`, "tap once --count 1": `^{"k":"a`,
		"top --count 1": `\nt +loud +[1-9]\d* +[1-9]\d* +0 `,
	} {
		printed := make(chan string, 1)
		go func() { output, _ := s.runCommand("", strings.Fields(args)...); printed <- output }()
		s.waitUntil(func() bool { n++; s.post(fmt.Sprintf(`{"k":"a\u009b%d"}`, n)); return len(printed) > 0 })
		assert.Regexp(t, expected, <-printed, args)
	}
}

func TestAResetAppliesTheChangeThatItsStateBlocked(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.start()
	s.post(`{"k":"a"}`)
	s.waitForEmptyBacklog()
	s.writeFile("topologies/t.yaml", strings.Replace(saveAndCount, "key: k, names", "key: other, names", 1))
	assert.Contains(t, s.mustFail("reload"), "cannot carry over")
	s.mustRun("reset", "t", "tally", "--yes")
	s.post(`{"k":"a","other":"b"}`)
	s.waitForValue("SELECT group_concat(key ORDER BY key) FROM totals", "a,b")
}
