package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
)

// waitTimeout limits every wait. Only a failing test reaches it.
const waitTimeout = 2 * time.Minute

var (
	cassandra testserver.SharedCassandra
	client    = &http.Client{Timeout: waitTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
)

func TestMain(m *testing.M) {
	defer cassandra.Close()
	m.Run()
}

// gateway is the stock binary with a data directory and two ports, which it keeps across restarts.
type gateway struct {
	*testserver.Process
	t             *testing.T
	dir           string
	listen, admin string
	flags         []string // for both run and query
}

// startGateway runs the binary until the test ends.
func startGateway(t *testing.T, flags ...string) *gateway {
	ports, err := testserver.FindFreePorts(2)
	require.NoError(t, err)
	g := &gateway{t: t, dir: t.TempDir(), listen: fmt.Sprint("127.0.0.1:", ports[0]), admin: fmt.Sprint("127.0.0.1:", ports[1])}
	g.flags = append([]string{"--data", filepath.Join(g.dir, "data")}, flags...)
	t.Cleanup(func() {
		if g.Process != nil {
			g.Kill()
			if t.Failed() {
				t.Logf("the gateway's log ends:\n%s", g.LogTail())
			}
		}
	})
	g.start()
	return g
}

func (g *gateway) launch() {
	var err error
	g.Process, err = testserver.StartProcess(filepath.Join(g.dir, "gateway.log"), testserver.BuildGateway(g.t),
		append([]string{"run", "--listen", g.listen, "--admin", g.admin}, g.flags...)...)
	require.NoError(g.t, err)
}

func (g *gateway) start() {
	g.launch()
	g.waitUntil(func() error {
		_, err := get("http://" + g.listen + "/readyz")
		return err
	})
}

// waitUntil polls until the condition holds, and fails the test if the gateway exits first.
func (g *gateway) waitUntil(condition func() error) {
	g.t.Helper()
	ctx, cancel := context.WithTimeout(g.t.Context(), waitTimeout)
	defer cancel()
	require.NoError(g.t, g.Await(ctx, condition))
}

// terminate sends SIGTERM and requires a clean exit within the 30 s that Kubernetes would allow.
func (g *gateway) terminate(duringShutdown func()) {
	g.t.Helper()
	g.Signal(syscall.SIGTERM)
	deadline := time.After(30 * time.Second)
	duringShutdown()
	select {
	case <-g.Exited():
		require.Zero(g.t, g.ExitCode(), "the exit status")
	case <-deadline:
		g.t.Fatal("the gateway still runs 30 s after SIGTERM")
	}
}

func get(url string) (string, error) {
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return string(body), err
}

// post returns the id of the first entry, or an error for anything but a 201.
func (g *gateway) post(path string, body []byte) (string, error) {
	response, err := client.Post("http://"+g.listen+path, "application/json", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if reply, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusCreated {
		return "", fmt.Errorf("%w: %s %s", errRejected, response.Status, reply)
	}
	return response.Header.Get("Headgate-Id"), nil
}

// sumMetric sums a metric over its labels. It fails the test if there is no such metric.
func (g *gateway) sumMetric(name string) (sum float64) {
	page, err := get("http://" + g.admin + "/metrics")
	require.NoError(g.t, err)
	require.Contains(g.t, page, "\n"+name+"{")
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, name+"{") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			require.NoError(g.t, err)
			sum += value
		}
	}
	return sum
}

func (g *gateway) readBacklog() int { return int(g.sumMetric("headgate_backlog_entries")) }

// drain waits until every entry is stored, and requires that this run made no dead letter.
func (g *gateway) drain() {
	g.t.Helper()
	g.waitUntil(func() error {
		if n := g.readBacklog(); n > 0 {
			return fmt.Errorf("%d entries are still in the backlog", n)
		}
		return nil
	})
	require.Zero(g.t, g.sumMetric("headgate_dead_letters_total"), "dead letters")
}

// query runs `gateway query` as a second process. All the columns must read as text.
func (g *gateway) query(statement string) (rows []map[string]string) {
	g.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(g.t.Context(), testserver.BuildGateway(g.t), append([]string{"query", "--json", statement}, g.flags...)...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	require.NoError(g.t, err, stderr.String())
	for line := range bytes.Lines(output) {
		var row map[string]string
		require.NoError(g.t, json.Unmarshal(line, &row), "%s", line)
		rows = append(rows, row)
	}
	return rows
}
