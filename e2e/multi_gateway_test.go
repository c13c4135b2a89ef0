package e2e

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
	cql "example.com/headgate/sinks/cassandra"
)

// balancer spreads numbered events over the gateways that are up.
type balancer struct {
	gateways []*gateway
	sent     int
}

// send posts one request to each gateway concurrently. extra is a JSON member that is added to each event.
func (b *balancer) send(extra string) {
	const size = 20
	var sending sync.WaitGroup
	for _, g := range b.gateways {
		var body []byte
		for range size {
			body = fmt.Appendf(body, `{"user":"u%d","id":"%d","kind":"view",%s}`, b.sent%7, b.sent, extra)
			b.sent++
		}
		sending.Go(func() {
			_, err := g.post("/in", body)
			assert.NoError(g.t, err)
		})
	}
	sending.Wait()
}

// drainAndExit runs gateway drain, after which the process exits by itself.
func (g *gateway) drainAndExit() {
	g.t.Helper()
	output, err := exec.CommandContext(g.t.Context(), testserver.BuildGateway(g.t), append([]string{"drain"}, g.flags...)...).CombinedOutput()
	require.NoError(g.t, err, "%s", output)
	require.Zero(g.t, g.ExitCode())
}

func TestChangingSetOfGatewaysSharesCassandraExactly(t *testing.T) {
	testSeveralGateways(t, cassandra.Node(t).URL("several"), 1)
}

// testSeveralGateways has two gateways create the keyspace, tables and columns concurrently, and then kills, adds and
// drains gateways.
func testSeveralGateways(t *testing.T, url string, replicas int) {
	tables, topologies := []string{"rows1", "rows2", "rows3"}, map[string]string{"totals": fmt.Sprintf(countEvents, "totals", false)}
	for _, table := range tables {
		topologies[table] = fmt.Sprintf("save: {use: write, from: in, with: {table: %s, key: [user, id]}}", table)
	}
	p := newProject(t, fmt.Sprintf("default: {url: %q, replication: %d}", url, replicas), topologies)
	killed, retired := p.start(), p.start()
	b := &balancer{gateways: []*gateway{killed, retired}}
	for round := range 3 {
		b.send(fmt.Sprintf(`"new%d":%[1]d`, round))
		killed.drain()
		retired.drain()
	}
	sendEvents := func() {
		for range 20 {
			b.send(`"new0":0`)
			time.Sleep(requestInterval)
		}
	}
	sendEvents()
	killed.Kill()
	b.gateways = []*gateway{retired}
	sendEvents()
	added := p.start()
	killed.start()
	b.gateways = []*gateway{killed, retired, added}
	sendEvents()
	retired.drainAndExit()
	b.gateways = []*gateway{killed, added}
	sendEvents()
	killed.drain()
	added.drain()

	rows, counts := map[string]string{}, map[string]int{}
	for i := range b.sent {
		rows[fmt.Sprint(i)] = fmt.Sprint("u", i%7)
		counts[fmt.Sprint("u", i%7)]++
	}
	for _, table := range tables {
		found := map[string]string{}
		for _, row := range added.query("SELECT user, id FROM " + table) {
			found[row["id"]] = row["user"]
		}
		require.Equal(t, rows, found, table)
	}
	assert.Equal(t, counts, added.readCounts("totals"))
	assert.Len(t, added.queryColumn("SELECT CAST(writer AS text) FROM headgate_marks"), 3, "one writer for each gateway")
}

// testOneSchema has three stores, as three gateways would, create each table and each column at the very same moment.
func testOneSchema(t *testing.T, cluster *testserver.Cluster) {
	var stores []sinks.Store
	for range 3 {
		store, err := cql.Open(cluster.URL("together"), cql.Options{Replication: map[string]int{"datacenter1": 3}})
		require.NoError(t, err)
		defer store.Close()
		require.Eventually(t, func() bool {
			_, err := store.Describe(t.Context(), "none")
			return errors.Is(err, sinks.ErrNoTable)
		}, waitTimeout, 100*time.Millisecond)
		stores = append(stores, store)
	}
	// The stores that lose a race get an error, which is ignored here. A gateway would describe the table again.
	runConcurrently := func(change func(i int, store sinks.Store)) {
		var changing sync.WaitGroup
		for i, store := range stores {
			changing.Go(func() { change(i, store) })
		}
		changing.Wait()
	}
	for n := range 4 {
		table, types := fmt.Sprint("t", n), []pipeline.Type{pipeline.Text, pipeline.Int, pipeline.Bool}
		runConcurrently(func(i int, store sinks.Store) {
			_ = store.Create(t.Context(), sinks.Definition{Name: table, Key: []sinks.KeyColumn{{Name: "id"}}, Columns: []pipeline.Field{{Name: "id", Type: types[i]}}})
		})
		runConcurrently(func(i int, store sinks.Store) {
			_ = store.AddColumns(t.Context(), table, []pipeline.Field{{Name: "more", Type: types[i]}})
		})
		for _, node := range cluster.Nodes {
			require.Empty(t, schemaConflict.FindString(node.Log()))
			require.NoError(t, node.Exec(t.Context(), "SELECT more FROM together."+table))
		}
	}
}

var schemaConflict = regexp.MustCompile(`(?i).*(ID mismatch|ConfigurationException|UnknownTableException|not compatible|incompatible).*`)
