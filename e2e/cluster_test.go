package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
)

var runClusterTests = flag.Bool("cluster", false, "run the tests on three nodes of Cassandra, which take minutes")

const userCount = 500

func TestCluster(t *testing.T) {
	if !*runClusterTests {
		t.Skip("make cluster runs this")
	}
	cluster, err := testserver.StartCluster(t.Context(), t.TempDir())
	require.NoError(t, err)
	defer cluster.Close()
	t.Run("several stores create one schema", func(t *testing.T) { testOneSchema(t, cluster) })
	t.Run("several gateways merge exactly", func(t *testing.T) { testSeveralGateways(t, cluster.URL("several"), 3) })
	t.Run("faults delay events and lose none", func(t *testing.T) { testFaults(t, cluster) })
	t.Run("kills can only add to native counters", func(t *testing.T) { testNativeCounters(t, cluster) })
	for _, node := range cluster.Nodes {
		assert.NotRegexp(t, batchWarning, node.Log())
	}
}

// formatNumberedEvents returns n events with consecutive ids from first, distributed round-robin over the users.
func formatNumberedEvents(first, n int) string {
	var text strings.Builder
	for i := first; i < first+n; i++ {
		fmt.Fprintf(&text, `{"user":"u%d","id":"%d","kind":"view"}`+"\n", i%userCount, i)
	}
	return text.String()
}

const (
	saveEvents  = "save: {use: write, from: in, with: {store: %s, table: %s, key: [user, id], fields: kind}}"
	countEvents = "%s: {use: count, from: in, with: {table: %[1]s, key: user, names: kind, native: %t}}"
)

func testFaults(t *testing.T, cluster *testserver.Cluster) {
	p := newProject(t, fmt.Sprintf(`default: {url: %q, replication: 3, create: false}, local: "sqlite:local.db"`, cluster.URL("faults")), map[string]string{
		"kept":    fmt.Sprintf(saveEvents, "default", "kept") + ", " + fmt.Sprintf(countEvents, "totals", false),
		"dropped": fmt.Sprintf(saveEvents, "default", "dropped"),
		"local":   fmt.Sprintf(saveEvents, "local", "local"),
	})
	nodes := cluster.Nodes
	p.applySchema(nodes[0])
	g := p.start()
	g.send(formatNumberedEvents(0, userCount))
	g.drain()

	var sent atomic.Int64
	sent.Store(userCount)
	stopLoad := runPeriodically(t, 100*time.Millisecond, func() {
		const size = 10
		if _, err := g.post("/in", []byte(formatNumberedEvents(int(sent.Load()), size))); assert.NoError(t, err) {
			sent.Add(size)
		}
	})
	getLag := func(topology string) float64 { return g.readGauge("headgate_backlog_seconds", topology) }
	// measureFault runs fault, which injects a fault and then repairs it, and waits for the gateway to catch up. It
	// returns the maximum lag of topology "kept", in seconds.
	measureFault := func(name string, fault func()) (maxLag float64) {
		startTime, failed, maxLocalLag := time.Now(), g.sumMetric("headgate_failed_total"), 0.0
		stop := runPeriodically(t, 100*time.Millisecond, func() { maxLag, maxLocalLag = max(maxLag, getLag("kept")), max(maxLocalLag, getLag("local")) })
		fault()
		recoveryTime := time.Now()
		g.waitUntil(func() error {
			if max(getLag("kept"), getLag("dropped")) > min(2, time.Since(recoveryTime).Seconds()) {
				return errors.New("still behind")
			}
			return nil
		})
		stop()
		t.Logf("%s, %.0f s: %.0f failed attempts; at worst %.1f s behind, and %.2f s on SQLite; caught up in %.1f s", name,
			recoveryTime.Sub(startTime).Seconds(), g.sumMetric("headgate_failed_total")-failed, maxLag, maxLocalLag, time.Since(recoveryTime).Seconds())
		assert.Less(t, maxLocalLag, 2.0, "seconds that the topology on SQLite fell behind")
		require.Zero(t, g.sumMetric("headgate_dead_letters_total"))
		return maxLag
	}
	// The faults have fixed durations, because the test measures the gateway's lag during them.
	const maxLagSeconds = 10.0 // seconds; less than one timeout of a request
	measureFault("no fault", func() { time.Sleep(5 * time.Second) })
	assert.Less(t, measureFault("one node paused", func() {
		nodes[0].Signal(syscall.SIGSTOP)
		defer nodes[0].Signal(syscall.SIGCONT)
		time.Sleep(20 * time.Second)
	}), maxLagSeconds)
	measureFault("connections cut", func() {
		for cuts, before := 0, g.sumMetric("headgate_failed_total"); cuts < 20 || g.sumMetric("headgate_failed_total") == before; {
			time.Sleep(rand.N(600 * time.Millisecond))
			cuts += min(1, cluster.CloseConnections())
		}
	})
	var recreated int64
	measureFault("table dropped", func() {
		require.NoError(t, nodes[0].Exec(t.Context(), "DROP TABLE faults.dropped"))
		recreated = sent.Load()
		time.Sleep(5 * time.Second)
		assert.Greater(t, getLag("dropped"), 2.0, "seconds for which events have waited for the table")
		p.applySchema(nodes[0])
	})
	assert.Less(t, measureFault("one node killed", func() {
		nodes[1].Kill()
		time.Sleep(5 * time.Second)
		require.NoError(t, nodes[1].Start(t.Context()))
	}), maxLagSeconds)
	measureFault("all nodes killed", func() {
		for _, node := range nodes {
			node.Kill()
		}
		for _, node := range nodes {
			require.NoError(t, node.Start(t.Context()))
		}
	})
	stopLoad()
	g.drain()

	total := int(sent.Load())
	requireEvents := func(table string, from int) {
		found := map[string]string{}
		for _, row := range g.query("SELECT user, id, kind FROM " + table) {
			found[row["id"]] = row["user"] + " " + row["kind"]
		}
		for i := from; i < total; i++ {
			require.Equal(t, fmt.Sprintf("u%d view", i%userCount), found[strconv.Itoa(i)], "event %d in table %s", i, table)
		}
		require.LessOrEqual(t, len(found), total)
	}
	requireEvents("kept", 0)
	requireEvents("dropped", int(recreated))
	counts := g.readCounts("totals")
	for user := range userCount {
		require.Equal(t, (total-user+userCount-1)/userCount, counts[fmt.Sprint("u", user)], "the count of user %d", user)
	}
	t.Logf("%d events got a 201; rows and counts are exact", total)
}

// testNativeCounters kills the gateway only between requests, so that the number of events is known.
func testNativeCounters(t *testing.T, cluster *testserver.Cluster) {
	const kills, requests, size = 20, 10, 100
	g := newProject(t, fmt.Sprintf("default: {url: %q, replication: 3}", cluster.URL("counters")), map[string]string{
		"native": fmt.Sprintf(countEvents, "native", true), "exact": fmt.Sprintf(countEvents, "exact", false),
	}).start()
	sent := 0
	send := func() { g.send(formatNumberedEvents(sent, size)); sent += size }
	send()
	for range kills {
		g.drain()
		for range requests {
			send()
			time.Sleep(rand.N(100 * time.Millisecond))
		}
		g.Kill()
		g.start()
	}
	g.drain()
	sum := func(table string) (sum int) {
		for _, n := range g.readCounts(table) {
			sum += n
		}
		return sum
	}
	exact, native := sum("exact"), sum("native")
	t.Logf("%d kills, %d events acknowledged: count has %d, and with native: true %d (%+.0f a kill)", kills, sent, exact, native, float64(native-sent)/kills)
	assert.Equal(t, sent, exact)
	assert.GreaterOrEqual(t, native, sent)
}

// runPeriodically calls action once per interval until stop is called.
func runPeriodically(t *testing.T, interval time.Duration, action func()) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for tick := time.Tick(interval); ctx.Err() == nil; <-tick {
			action()
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

// readGauge reads one topology's metric.
func (g *gateway) readGauge(name, topology string) (value float64) {
	page, err := get("http://" + g.admin + "/metrics")
	assert.NoError(g.t, err)
	_, rest, _ := strings.Cut(page, fmt.Sprintf("\n%s{topology=%q} ", name, topology))
	_, err = fmt.Sscan(rest, &value)
	assert.NoError(g.t, err)
	return value
}

func (g *gateway) readCounts(table string) map[string]int {
	totals := map[string]int{}
	for _, row := range g.query(`SELECT "key", CAST(value AS text) AS total FROM ` + table) {
		n, err := strconv.Atoi(row["total"])
		require.NoError(g.t, err)
		totals[row["key"]] += n
	}
	return totals
}
