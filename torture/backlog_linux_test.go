package torture

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// getLogMiB returns the disk space allocated to the log.
func (g *gateway) getLogMiB() (mebibytes float64) {
	_ = filepath.Walk(g.data+"/log", func(_ string, info fs.FileInfo, _ error) error { // segments may be deleted during the walk
		if info != nil {
			mebibytes += float64(info.Sys().(*syscall.Stat_t).Blocks) * 512 / (1 << 20)
		}
		return nil
	})
	return mebibytes
}

// This test sends too many events for the ledger, so it verifies only their counts.
func TestALongOutageKeepsMemoryAndStartupBoundedAndFreesDisk(t *testing.T) {
	const items = 5000
	g := newGateway(t, nil, "retain: 2s\n")
	require.NoError(t, os.Remove(g.dir+"/topologies/rows.yaml"))
	g.write("topologies/totals.yaml", "bolts: {count: {use: count, from: in, with: {table: counts, key: k, names: [k]}}}")
	expected := map[string]int{}
	send := func(n int) {
		var body []byte
		for range n {
			key := getKey(g.random.IntN(7), 0)
			body = fmt.Appendf(body, `{"k":%q,"noise":"%x"}`+"\n", key, g.random.Uint64())
			expected[key]++
		}
		response, err := client.Post("http://"+g.listen+"/in", "application/json", bytes.NewReader(body))
		require.NoError(t, err)
		response.Body.Close()
		require.Equal(t, http.StatusCreated, response.StatusCode)
	}
	restart := func() (time.Duration, float64) {
		g.Kill()
		startTime := time.Now()
		g.start()
		send(1)
		return time.Since(startTime), g.readMemoryMiB("VmRSS")
	}
	g.start()
	g.runCommand("pause", "totals")
	_, baselineMiB := restart()
	for range *backlog / items {
		send(items)
	}
	peakWhileFilling, full := g.readMemoryMiB("VmHWM"), g.getLogMiB()
	elapsed, backlogMiB := restart()
	require.Less(t, elapsed, *startup, "the time until the gateway accepts events")
	require.Less(t, backlogMiB, baselineMiB+64, "MiB of memory after a start")

	g.runCommand("resume", "totals")
	require.Empty(t, g.waitUntilCaughtUp())
	require.Equal(t, expected, g.queryCounts())
	g.waitUntil("the log's disk space is freed", func() bool { s := g.getStatus(); return s.Oldest == s.End && g.getLogMiB() < 17 }) // the active and the preallocated segment
	t.Logf("a backlog of %d in %.0f MiB: accepts %v after a kill, in %.0f MiB of memory against %.0f with none; peaks of %.0f filling and %.0f draining; %.0f MiB on disk after",
		*backlog, full, elapsed.Round(time.Millisecond), backlogMiB, baselineMiB, peakWhileFilling, g.readMemoryMiB("VmHWM"), g.getLogMiB())
	require.Less(t, max(peakWhileFilling, g.readMemoryMiB("VmHWM")), 512.0)
}
