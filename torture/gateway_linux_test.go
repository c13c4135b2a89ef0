package torture

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/admin"
	"example.com/headgate/internal/runner"
	"example.com/headgate/internal/testserver"
)

// The defaults are the short form.
var (
	seed        = flag.Uint64("seed", 1, "the random seed; timing is still nondeterministic")
	cuts        = flag.Int("cuts", 5, "power cuts")
	kills       = flag.Int("kills", 20, "SIGKILLs")
	failedSyncs = flag.Int("failed-syncs", 1, "disks that fail under load")
	fills       = flag.Int("fills", 2, "times that another program fills the disk")
	flips       = flag.Int("flips", 3, "flipped bits")
	backlog     = flag.Int("backlog", 200_000, "entries that pile up in an outage")
	connections = flag.Int("connections", 500, "stalled and trickling clients")
	overload    = flag.Duration("overload", 2*time.Second, "how long each overload lasts")
	soak        = flag.Duration("soak", 3*time.Second, "how long the soak lasts")
	startup     = flag.Duration("startup", time.Minute, "the limit on the time from a start until the gateway accepts events")
	waitTimeout = flag.Duration("wait-timeout", 2*time.Minute, "the limit on every wait; only a failing test reaches it")
)

var client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}

func TestMain(m *testing.M) {
	log.SetOutput(io.Discard) // net/http logs each 503 that arrives before its request is sent
	if flag.Parse(); !testing.Short() {
		m.Run()
	}
}

// smallSegmentSettings makes segments small and short-lived, so that faults also hit segment rotation and deletion.
const smallSegmentSettings = "disk_budget: 16 MiB\ndisk_reserve: 32 MiB\nretain: 1s\n"

var topologies = map[string]string{
	"rows": `bolts:
  slim: {use: map, from: in, with: {fields: {id: meta.id, request: request, item: item, k: k}}}
  save: {use: write, from: slim, with: {table: events, key: [id]}}`,
	"totals": `bolts:
  count: {use: count, from: in, with: {table: counts, key: k, names: [k]}}
  pane:  {use: window, from: in, with: {key: k, size: 1s, keep: 1m, values: {n: count()}}}
  save:  {use: write, from: pane, with: {table: windows, key: [k, start]}}`,
}

// gateway is a binary with its files and ports, which it keeps across restarts. It takes JSON at /in.
type gateway struct {
	*testserver.Process
	t                                *testing.T
	binary, dir, data, listen, admin string
	random                           *rand.Rand
	ledger                           *requestLedger
	deadLetters                      int64 // the expected final count for each topology
}

// newGateway configures a gateway with its data directory on d, or in a temporary directory if d is nil.
func newGateway(t *testing.T, d *disk, settings string) *gateway {
	ports, err := testserver.FindFreePorts(2)
	require.NoError(t, err)
	g := &gateway{t: t, binary: testserver.BuildGateway(t), dir: t.TempDir(), random: rand.New(rand.NewPCG(*seed, 0)), ledger: newLedger(),
		listen: fmt.Sprint("127.0.0.1:", ports[0]), admin: fmt.Sprint("127.0.0.1:", ports[1])}
	if g.data = filepath.Join(g.dir, "data"); d != nil {
		g.data = filepath.Join(d.dir, "data")
	}
	require.NoError(t, os.Mkdir(filepath.Join(g.dir, "topologies"), 0o700))
	g.write("headgate.yaml", "routes: [{path: /in, handler: json, stream: in}]\n"+"log_format: json\n"+settings)
	for name, text := range topologies {
		g.write("topologies/"+name+".yaml", text)
	}
	t.Cleanup(func() {
		if g.Process != nil {
			if g.Kill(); t.Failed() {
				t.Logf("the gateway's log ends:\n%s", g.LogTail())
			}
		}
	})
	return g
}

func (g *gateway) write(name, text string) {
	require.NoError(g.t, os.WriteFile(filepath.Join(g.dir, name), []byte(text), 0o600))
}

func (g *gateway) buildArguments(args ...string) []string {
	return slices.Concat(args, []string{"--config", filepath.Join(g.dir, "headgate.yaml"), "--data", g.data})
}

func (g *gateway) launch() {
	var err error
	g.Process, err = testserver.StartProcess(filepath.Join(g.dir, "gateway.log"), g.binary, g.buildArguments("run", "--listen", g.listen, "--admin", g.admin)...)
	require.NoError(g.t, err)
}

// start returns once the gateway answers, though it may not accept yet.
func (g *gateway) start() {
	g.t.Helper()
	g.launch()
	g.waitUntil("the gateway responds", func() bool { return get(g.listen+"/healthz") != nil })
}

func (g *gateway) stop() {
	g.Stop(syscall.SIGTERM, *waitTimeout)
	require.Zero(g.t, g.ExitCode(), "the exit status")
}

// waitUntil polls until condition is true. It fails the test if the gateway exits or waitTimeout passes first.
func (g *gateway) waitUntil(description string, condition func() bool) {
	g.t.Helper()
	for startTime := time.Now(); !condition(); {
		select {
		case <-g.Exited():
			g.t.Fatalf("the gateway exited with status %d before %s", g.ExitCode(), description)
		case <-time.After(2*time.Millisecond + time.Since(startTime)/50):
			require.Less(g.t, time.Since(startTime), *waitTimeout, "waiting until %s", description)
		}
	}
}

// get returns nil for anything but a 200.
func get(address string) []byte {
	response, err := client.Get("http://" + address)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil
	}
	return body
}

// tryCommand runs a command as a second process.
func (g *gateway) tryCommand(args ...string) (stdout, stderr string, ok bool) {
	var errorOutput strings.Builder
	cmd := exec.CommandContext(g.t.Context(), g.binary, g.buildArguments(args...)...)
	cmd.Stderr = &errorOutput
	output, err := cmd.Output()
	return string(output), errorOutput.String(), err == nil
}

func (g *gateway) runCommand(args ...string) string {
	g.t.Helper()
	stdout, stderr, ok := g.tryCommand(args...)
	require.True(g.t, ok, stdout+stderr)
	return stdout
}

func (g *gateway) getStatus() (s admin.GatewayStatus) {
	g.t.Helper()
	require.NoError(g.t, json.Unmarshal([]byte(g.runCommand("status", "--json")), &s))
	return s
}

// waitUntilCaughtUp waits until each topology has no backlog or is stopped by corruption, and returns the corruption
// error, if any.
func (g *gateway) waitUntilCaughtUp() (corruption string) {
	g.t.Helper()
	g.waitUntil("the backlog is gone", func() bool {
		return !slices.ContainsFunc(g.getStatus().Topologies, func(t runner.TopologyStatus) bool {
			if t.State != "running" && strings.Contains(t.Error, "cannot be read") {
				corruption = t.Error
				return false
			}
			return t.Backlog > 0
		})
	})
	return corruption
}

func (g *gateway) parseNumber(text []byte, name string) float64 {
	g.t.Helper()
	found := regexp.MustCompile(`(?m)^` + name + `:?\s+(\S+)`).FindSubmatch(text)
	require.NotNil(g.t, found, "there is no %s", name)
	n, err := strconv.ParseFloat(string(found[1]), 64)
	require.NoError(g.t, err)
	return n
}

func (g *gateway) readMetric(name string) float64 {
	return g.parseNumber(get(g.admin+"/metrics"), name)
}

// readMemoryMiB returns a value from /proc/PID/status in MiB: VmRSS for the current size, or VmHWM for the peak.
func (g *gateway) readMemoryMiB(name string) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.Pid()))
	require.NoError(g.t, err)
	return g.parseNumber(text, name) / 1024
}
