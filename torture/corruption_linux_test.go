package torture

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/datadir"
)

// newGatewayWithBacklog returns a killed gateway with state and four log segments. The first segment is processed, and
// the other three are backlog.
func newGatewayWithBacklog(t *testing.T) (g *gateway, segments []string) {
	g = newGateway(t, nil, "disk_budget: 16 MiB\ndisk_reserve: 1 MiB\n")
	g.write("topologies/totals.yaml", "bolts: {count: {use: count, from: in, with: {table: counts, key: k, names: [k]}}}")
	for run := range 4 {
		g.start()
		for range 10 {
			require.Equal(t, http.StatusCreated, g.post(5, 100))
		}
		if run == 0 {
			g.waitUntilCaughtUp()
			g.runOnEachTopology("pause")
		}
		if run < 3 {
			g.stop()
		}
	}
	g.Kill()
	markerFiles, _ := filepath.Glob(g.data + "/log/*/v1-*")
	for _, markerFile := range markerFiles {
		segments = append(segments, filepath.Dir(markerFile))
	}
	require.Len(t, segments, 4)
	return g, segments
}

// runRecovery follows the runbook for corruption, and requires that the missing events are exactly those that `log
// verify` reported. It returns their number, and whether a corrupt checkpoint stopped a topology.
func (g *gateway) runRecovery() (reportedLost int, stopped bool) {
	startTime := time.Now()
	g.start()
	require.Equal(g.t, http.StatusCreated, g.post(1, 0))
	require.Less(g.t, time.Since(startTime), *startup, "the time until the gateway accepts events")
	g.runOnEachTopology("resume")
	corruption := g.waitUntilCaughtUp()
	g.Kill()
	var found datadir.VerifyResult
	output, _, succeeded := g.tryCommand("log", "verify", "--json")
	require.NoError(g.t, json.Unmarshal([]byte(output), &found))
	require.Equal(g.t, found.IsIntact(), succeeded, "the exit status")
	for _, r := range found.Lost {
		reportedLost += int(r.To + 1 - min(max(r.From, 51), r.To+1)) // the first 50 were stored before
	}
	require.Equal(g.t, reportedLost+len(found.Checkpoints) > 0, corruption != "", corruption)
	if len(found.Lost) > 0 {
		g.runCommand("log", "repair", "--yes")
		g.runCommand("log", "verify")
		g.runCommand("drain")
	}
	a := g.auditRows()
	require.Zero(g.t, a.duplicated+a.changed)
	if len(found.Checkpoints) > 0 {
		require.Subset(g.t, []int{0, 151}, []int{a.lost}, "a damaged topology does nothing")
		return 0, true
	}
	require.Equal(g.t, reportedLost, a.lost, "the events that are missing")
	require.Equal(g.t, a.counts, g.queryCounts())
	return reportedLost, false
}

func TestCorruptionIsReportedAndTheRestDelivered(t *testing.T) {
	t.Parallel()
	for name, corrupt := range map[string]func(data string, segments []string) error{
		"the first segment is missing": func(_ string, s []string) error { return os.RemoveAll(s[0]) },
		"a middle segment is missing":  func(_ string, s []string) error { return os.RemoveAll(s[2]) },
		"the last segment is missing":  func(_ string, s []string) error { return os.RemoveAll(s[3]) },
		"a table is empty":             func(_ string, s []string) error { return os.Truncate(s[1]+"/000001.sst", 0) },
		"a memtable is empty":          func(_ string, s []string) error { return os.Truncate(s[3]+"/00001.mem", 0) },
		"a memtable is cut short":      func(_ string, s []string) error { return os.Truncate(s[3]+"/00001.mem", 1500) },
		"a checkpoint is empty":        func(data string, _ []string) error { return os.Truncate(data+"/checkpoints/totals.db", 0) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, segments := newGatewayWithBacklog(t)
			require.NoError(t, corrupt(g.data, segments))
			reportedLost, stopped := g.runRecovery()
			t.Logf("%d events acknowledged, %d lost and named", g.ledger.events.Load(), reportedLost)
			require.Equal(t, name != "the first segment is missing", reportedLost > 0 || stopped)
		})
	}
}

func TestAFlippedBitIsReportedOrHarmless(t *testing.T) {
	g, _ := newGatewayWithBacklog(t)
	original, requests := g.data, g.ledger.requests
	patterns := []string{"log/*/*.mem", "log/*/*.sst", "checkpoints/totals.db", "log/*/MANIFEST", "log/bounds", "checkpoints/rows.db", "log/*/*.sst", "format"}
	var lost, stops int
	for flip := range *flips {
		g.data, g.ledger.requests = filepath.Join(g.dir, "copy"), slices.Clone(requests)
		require.NoError(t, os.RemoveAll(g.data))
		require.NoError(t, os.CopyFS(g.data, os.DirFS(original)))
		paths, _ := filepath.Glob(filepath.Join(g.data, patterns[flip%len(patterns)]))
		paths = slices.DeleteFunc(paths, func(path string) bool { _, err := os.Stat(filepath.Dir(path) + "/spare"); return err == nil })
		path := paths[g.random.IntN(len(paths))]
		b, err := os.ReadFile(path)
		require.NoError(t, err)
		used := len(bytes.TrimRight(b, "\x00"))
		at := g.random.IntN(used)
		for b[at] == 0 && g.random.IntN(100) > 0 { // most zeros are unused
			at = g.random.IntN(used)
		}
		b[at] ^= 1 << g.random.IntN(8)
		require.NoError(t, os.WriteFile(path, b, 0o600))
		reportedLost, stopped := g.runRecovery()
		if lost += reportedLost; stopped {
			stops++
		}
	}
	t.Logf("%d flipped bits: %d events acknowledged, %d lost and named; %d stopped a topology", *flips, *flips*201, lost, stops)
}
