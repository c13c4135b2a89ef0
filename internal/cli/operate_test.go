package cli_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/pipeline"
)

const (
	saveAndCount = `bolts:
  save: {use: write, from: in, with: {table: rows, key: k}}
  tally: {use: count, from: in, with: {table: totals, key: k, names: k}}
`
	total = "SELECT sum(value) FROM totals"
)

func (s *testGateway) exec(statement string) {
	db, err := sql.Open("sqlite", s.path("data/results.db")+"?_busy_timeout=10000")
	require.NoError(s, err)
	defer db.Close()
	_, err = db.Exec(statement)
	require.NoError(s, err)
}

func TestAReplayFillsALostStoreAndRepeatsNoEffect(t *testing.T) {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer server.Close()
	s := newTestGateway(t, saveAndCount+`  call: {use: http, from: in, with: {destination: hook}}
  native: {use: count, from: in, with: {table: native, key: k, native: true}}`)
	s.writeFile("headgate.yaml", inRoute+fmt.Sprintf("destinations: {hook: {url: %q}}", server.URL))
	s.start()
	s.post(`{"k":"a"} {"k":"b"} {"k":"a"}`)
	s.waitForEmptyBacklog()

	s.exec("DELETE FROM rows; DELETE FROM totals")
	assert.Equal(t, "went through 3 entries for: save\nwrote all totals of: tally\nskipped, so as not to repeat an effect: call, native\n", s.mustRun("replay", "t", "--since", "1h"))
	assert.Equal(t, []any{"2", "3", "3", int64(3)}, []any{s.queryValue("SELECT count(*) FROM rows"), s.queryValue(total), s.queryValue("SELECT sum(value) FROM native"), calls.Load()})
	assert.Contains(t, s.mustRun("replay", "t", "--since", "2999-01-01T00:00:00Z"), "went through 0 entries")
	assert.Contains(t, s.mustFail("replay", "u", "--since", "1h"), `no topology named "u"`)

	s.stop()
	s.exec("DELETE FROM rows; DELETE FROM totals")
	assert.Contains(t, s.mustRun("replay", "t", "--since", "1h", "--http"), "once the topology runs, it writes all totals of: tally")
	assert.Equal(t, []any{"2", int64(6)}, []any{s.queryValue("SELECT count(*) FROM rows"), calls.Load()})
	s.start()
	s.waitForValue(total, "3")
}

func TestSchemaPrintsWhatAStoreThatCreatesNothingNeeds(t *testing.T) {
	s := newTestGateway(t, strings.Replace(saveAndCount, "key: k}", "key: k, fields: k, ttl: 1h}", 1))
	s.writeFile("headgate.yaml", inRoute+"stores: {default: {url: sqlite:results.db, create: false}}")
	ddl := s.mustRun("schema")
	assert.NoDirExists(t, s.path("data"))
	s.start()
	s.post(`{"k":"a"}`)
	s.waitUntil(func() bool { return strings.Contains(s.getStatus().Error, "`create: false`") })
	assert.Equal(t, "waiting", s.getStatus().State)
	s.exec(ddl)
	s.waitForValue(total, "1")
}

func TestACopiedDirectoryNeverOverwritesNewerTotals(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.writeFile("headgate.yaml", inRoute+"store: sqlite:"+s.path("shared.db"))
	run := func(body, expected string) {
		s.start()
		s.post(body)
		s.waitForValue(total, expected)
		s.stop()
	}
	run(`{"k":"a"}`, "1")
	require.NoError(t, os.CopyFS(s.path("copy"), os.DirFS(s.path("data"))))
	run(`{"k":"a"} {"k":"a"}`, "3")
	require.NoError(t, errors.Join(os.RemoveAll(s.path("data")), os.Rename(s.path("copy"), s.path("data"))))

	for range 2 { // a restart does not get it past
		s.stop()
		s.start()
		s.post(`{"k":"a"}`)
		s.waitUntil(func() bool { return strings.Contains(s.getStatus().Error, "gateway reset t tally") })
	}
	assert.Contains(t, s.mustFail("reset", "t", "tally"), "the 2 entries of the backlog may count twice")
	assert.Equal(t, "3", s.queryValue(total))
	_, ok := s.runCommand("y\n", "reset", "t", "tally")
	require.True(t, ok)
	s.waitForValue(total, "5")
}

func TestTotalsAreWrittenAgainToAStoreThatIsBehind(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.start()
	s.post(`{"k":"a"} {"k":"b"}`)
	s.stop()
	s.writeFile("headgate.yaml", inRoute+"store: sqlite:other.db")
	s.start()
	s.waitForValue(total, "2")
}

// newFailingBolt returns a bolt that passes tuples on. While failing is true, it fails those whose k is "bad".
func newFailingBolt(failing *atomic.Bool) pipeline.Auto {
	return func(_ context.Context, t *pipeline.Tuple, out *pipeline.Output) error {
		if k, _ := t.Field("k"); k == "bad" && failing.Load() {
			return pipeline.Permanent(errors.New("Not \x1b[2J now"))
		}
		out.Emit(t)
		return nil
	}
}

func TestDeadLettersAreListedRedrivenWithTheirOldVersionAndDropped(t *testing.T) {
	var failing atomic.Bool
	s := newTestGateway(t, `bolts: {check: {use: picky, from: in}, save: {use: write, from: check, with: {table: rows, key: id}}}`)
	s.app.Bolt("picky", newFailingBolt(&failing))
	failing.Store(true)
	s.start()
	s.post(`{"id":1,"k":"bad"} {"id":1,"k":"newer"} {"id":2,"k":"bad"} {"k":"no id"}`)
	s.waitUntil(func() bool { return s.getStatus().DeadLetters == 3 })

	list := s.mustRun("dead", "list", "--bolt", "check", "--error", "not", "--since", "1h", "--limit", "1")
	assert.Regexp(t, `t +check .* Not \\u001b\[2J now\n1 of 2 dead letters`, list)
	assert.Contains(t, s.mustRun("dead", "show", regexp.MustCompile(`\S{36}`).FindString(list)), `{"id":1,"k":"bad"}`)
	assert.Contains(t, s.mustRun("dead", "list", "--until", "1h"), "0 of 0")

	failing.Store(false)
	assert.Equal(t, "3 dead letters are queued again\n", s.mustRun("dead", "redrive"))
	s.waitForValue("SELECT group_concat(k) FROM (SELECT k FROM rows ORDER BY id)", "newer,bad")
	s.waitUntil(func() bool { return s.getStatus().DeadLetters == 1 })

	assert.Contains(t, s.mustFail("dead", "drop"), "If you go on, 1 dead letters are deleted for good")
	assert.EqualValues(t, 1, s.getStatus().DeadLetters)
	s.mustRun("dead", "drop", "--topology", "t", "--yes")
	assert.Zero(t, s.getStatus().DeadLetters)
}

func TestARedriveFromTheEntryCountsNothingTwice(t *testing.T) {
	topology := func(key string) string {
		return `bolts:
  all: {use: count, from: in, with: {table: entries, key: id, names: id}}
  parts: {use: split, from: in, with: {list: parts}}
  name: {use: map, from: parts, with: {fields: {k: '` + key + `'}}}
  tally: {use: count, from: name, with: {table: totals, key: k}}`
	}
	s := newTestGateway(t, topology("k"))
	s.start()
	s.post(`{"id":1,"parts":[{"k":"a"},{"key":"b"},{}]}`)
	s.waitUntil(func() bool { return s.getStatus().DeadLetters == 2 })
	s.stop()

	s.writeFile("topologies/t.yaml", topology("k ?? key"))
	assert.Contains(t, s.mustRun("dead", "redrive", "--from-entry"), "2 dead letters")
	s.start()
	s.waitUntil(func() bool { return s.getStatus().DeadLetters == 1 })
	s.waitForEmptyBacklog()
	assert.Equal(t, []string{"a1,b1", "1"}, []string{s.queryValue("SELECT group_concat(key || value) FROM totals"), s.queryValue("SELECT sum(value) FROM entries")})
	s.stop()

	s.writeFile("topologies/t.yaml", strings.NewReplacer("  name:", "  other:", "from: name", "from: other").Replace(topology(`"c"`)))
	s.start()
	s.mustRun("dead", "redrive", "--from-entry")
	s.waitUntil(func() bool { return strings.Contains(s.mustRun("dead", "list"), "no longer leads to this tuple") })
	assert.Equal(t, "2", s.queryValue(total))
}

func TestATopologyWaitsWhileItsDeadLettersFillTheirBudget(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.writeFile("headgate.yaml", inRoute+"dead_letter_budget: 100 B")
	s.start()
	s.post(`{}`)
	s.waitForEmptyBacklog()
	s.post(`{} {"k":"a"}`)
	s.waitUntil(func() bool { return strings.Contains(s.getStatus().Error, "filled their budget") })
	assert.Equal(t, []any{int64(2), uint64(2)}, []any{s.getStatus().DeadLetters, s.getStatus().Backlog})
	s.mustRun("dead", "drop", "--yes")
	s.waitForValue(total, "1")
	assert.EqualValues(t, 2, s.getStatus().DeadLetters)
}

func TestAPauseSurvivesARestartAndASkipLeavesADeadLetter(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.start()
	s.mustRun("pause", "t")
	s.post(`{"k":"a"} {"k":"b"} {"k":"c"}`)
	s.stop()
	s.start()
	assert.Regexp(t, `accepting events\nthe log has 3 entries (?s:.*)\nt +paused +3 `, s.mustRun("status"))
	assert.Contains(t, s.mustFail("drain"), "is paused")
	assert.Contains(t, s.mustFail("skip", "t"), "nothing to skip")
	assert.Contains(t, s.mustRun("skip", "t", "--to", "3", "--yes"), "skips entries 1 to 2")
	assert.Contains(t, s.mustRun("dead", "list"), "skips entries 1 to 2")
	s.mustRun("resume", "t")
	s.waitForValue("SELECT group_concat(key) FROM totals", "c")
}

func TestDrainRefusesEventsAndExitsOnceAllIsDelivered(t *testing.T) {
	release := make(chan struct{})
	s := newTestGateway(t, saveAndCount+"  slow: {use: slow, from: in}")
	s.app.Bolt("slow", pipeline.Auto(func(context.Context, *pipeline.Tuple, *pipeline.Output) error { <-release; return nil }))
	s.start()
	s.post(`{"k":"a"}`)
	drained := make(chan string)
	go func() { output, _ := s.runCommand("", "drain"); drained <- output }()
	s.waitUntil(func() bool {
		return s.sendRequest(http.MethodGet, s.listen+"/readyz", "") == http.StatusServiceUnavailable
	})
	assert.Equal(t, http.StatusServiceUnavailable, s.sendRequest(http.MethodPost, s.listen+"/in", "{}"))
	close(release)
	assert.Contains(t, <-drained, "every entry is delivered")
	<-s.exited
	assert.Equal(t, "1", s.queryValue(total))
}

func TestALostCheckpointStopsOneTopologyUntilItIsReset(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.start()
	s.stop()
	require.NoError(t, os.Remove(s.path("data/checkpoints/t.db")))
	s.start()
	s.post(`{"k":"a"}`)
	assert.Equal(t, "damaged", s.getStatus().State)
	assert.Contains(t, s.mustRun("reset", "t", "--oldest", "--yes"), "all 1 retained entries")
	s.waitForValue(total, "1")
}

func TestARemovedTopologyShowsUntilItIsForgotten(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.writeFile("topologies/other.yaml", "bolts: {end: {use: discard, from: in}}")
	s.start()
	assert.Contains(t, s.mustFail("forget", "t", "--yes"), "still in the configuration")
	s.mustRun("pause", "t")
	s.post(`{"k":"a"}`)
	s.stop()
	s.mustRun("resume", "t")
	require.NoError(t, os.Remove(s.path("topologies/t.yaml")))
	s.start()
	assert.Equal(t, "removed", s.getStatus().State)
	s.mustRun("forget", "t", "--yes")
	assert.Empty(t, s.getStatus().State)
	assert.NoFileExists(t, s.path("data/checkpoints/t.db"))
}

func TestTheAdminAPINeedsItsTokenAndTheCLINeedsNoSecret(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.start()
	s.writeFile("headgate.yaml", inRoute+`destinations: {hook: {url: "${NOT_SET_HERE}"}}`)
	assert.Equal(t, "running", s.getStatus().State)
	assert.Equal(t, "1", s.queryValue("SELECT 1"))

	token, err := os.ReadFile(s.path("data/admin.token"))
	require.NoError(t, err)
	bearer, address := "Bearer "+strings.TrimSpace(string(token)), s.admin+"/api/status"
	assert.Equal(t, []int{200, 401, 401, 403, 400}, []int{
		s.sendRequest(http.MethodPost, address, "", "Authorization", bearer),
		s.sendRequest(http.MethodPost, address, ""),
		s.sendRequest(http.MethodPost, address, "", "Authorization", bearer+"x"),
		s.sendRequest(http.MethodPost, address, "", "Authorization", bearer, "Host", "rebound.example"),
		s.sendRequest(http.MethodPost, s.admin+"/api/dead/drop", `{"topolgy":"t","yes":true}`, "Authorization", bearer),
	})
}
