package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/headgate/internal/testserver"
)

const workerTopology = `
spouts:
  records: {use: kafka, with: {topic: events, key: k}}
bolts:
  once:  {use: dedupe, from: records, with: {key: [k, %s]}}
  ratio: {use: map, from: once, with: {fields: {k: k, n: %s}}}
  tally: {use: count, from: ratio, with: {table: totals, key: k, increment: n}}
`

func TestAnOperatorInspectsAndRepairsPartitionsAsForTheLog(t *testing.T) {
	var kafka testserver.SharedKafka
	t.Cleanup(kafka.Close)
	broker := kafka.Broker(t)
	s := newTestGateway(t, fmt.Sprintf(workerTopology, "id", "int(n)"))
	s.writeFile("headgate.yaml", inRoute+fmt.Sprintf("kafka: {default: {brokers: [%q]}}\n", broker.Addr()))
	s.writeFile("topologies/out.yaml", "bolts: {out: {use: kafka, from: in, with: {topic: events, key: k, partitions: 2}}}")
	const sum = "SELECT sum(value) FROM totals"
	assert.Contains(t, s.mustRun("check"), "no mistakes")
	s.start()
	s.waitUntil(func() bool {
		return strings.Contains(s.getStatus().Error, `topic "events": the topic does not exist yet`)
	})
	s.post(`[{"k":"a","id":1,"n":1}, {"k":"d","id":2,"n":10}, {"k":"a","id":3,"n":"many"}, {"k":"a","id":4,"n":"lots"}]`)
	s.waitForValue(sum, "11")
	s.waitUntil(func() bool { return s.getStatus().DeadLetters == 2 && s.getStatus().Backlog == 0 })

	t.Log("status, metrics and the console show partitions and lag")
	s.mustRun("pause", "t")
	s.post(`{"k":"d","id":5,"n":100}`)
	s.waitUntil(func() bool { return s.getStatus().Backlog == 1 })
	assert.Regexp(t, `t has 2 partitions, of which this worker holds 2\npartition +state +offset +lag +dead +error\n0 +paused +3 +0 +2 *\n1 +paused +1 +1 +0`, s.mustRun("status"))
	response, err := http.Get("http://" + s.admin + "/metrics")
	require.NoError(t, err)
	metrics, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Contains(t, string(metrics), `headgate_partition_lag{partition="1",topology="t"} 1`)
	assert.Contains(t, string(metrics), `headgate_executed_total{bolt="once",topology="t"} 4`)
	t.Run("console", func(t *testing.T) {
		page := *s
		page.T = t
		b := page.openConsole()
		b.evaluate(`location.hash = "#/topology/t"`)
		b.waitForText("This worker holds 2 of 2.")
	})

	t.Log("records that retention has removed stop their partition until they are skipped")
	client, err := broker.Client()
	require.NoError(t, err)
	defer client.Close()
	deleted, err := kadm.NewClient(client).DeleteRecords(t.Context(), kadm.Offsets{"events": {1: {Topic: "events", Partition: 1, At: 2}}})
	require.NoError(t, err)
	require.NoError(t, deleted.Error())
	s.mustRun("resume", "t")
	s.post(`{"k":"d","id":6,"n":1000}`)
	s.waitUntil(func() bool {
		return strings.Contains(s.getStatus().Error, "retention has removed records that were never read")
	})
	assert.Equal(t, "waiting", s.getStatus().State)
	s.waitUntil(func() bool { _, ok := s.runCommand("", "skip", "t", "--yes"); return ok })
	s.waitForValue(sum, "1011")

	t.Log("dead letters outlive the worker's disk, and so does dropping or redriving them")
	assert.Contains(t, s.mustRun("dead", "drop", "--error", "lots", "--yes"), "1 dead letters")
	s.stop()
	assert.Contains(t, s.mustFail("dead", "list", "--topology", "t"), "ask a running worker")
	require.NoError(t, os.Remove(s.path("data/partitions/t/checkpoints/0.db")))
	s.writeFile("data/partitions/t/checkpoints/1.db", "damaged")
	s.writeFile("topologies/t.yaml", fmt.Sprintf(workerTopology, "id", `'n == "many" ? 10000 : n'`))
	s.start()
	s.waitUntil(func() bool { return s.getStatus().DeadLetters == 2 })
	assert.Regexp(t, `(?s)t/0 +ratio .*t/1 .*partition 1 of topology "t" skips offsets 1 to 1`, s.mustRun("dead", "list"))
	s.mustRun("dead", "redrive", "--bolt", "ratio")
	s.post(`{"k":"a","id":1,"n":1}`) // which dedupe still knows
	s.waitForValue(sum, "11011")

	t.Log("a change that state cannot carry needs a reset")
	s.writeFile("topologies/t.yaml", fmt.Sprintf(workerTopology, "n", "n"))
	assert.Contains(t, s.mustFail("reload"), "cannot carry over")
	assert.Contains(t, s.mustFail("reset", "t", "--yes"), "give its spout another")
	s.mustRun("pause", "t")
	s.mustRun("reset", "t", "once", "--yes")
	s.mustRun("reload")
	s.mustRun("resume", "t")
	s.post(`{"k":"a","id":1,"n":100000}`)
	s.waitForValue(sum, "111011")
}
