package storm

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
)

// Flux 2.4.0 is the latest whose parent POM resolves. It runs on this Storm.
var (
	stormServer = testserver.Artifact{Group: "org.apache.storm", Name: "storm-server", Version: "2.8.3"}
	flux        = testserver.Artifact{Group: "org.apache.storm", Name: "flux-core", Version: "2.4.0"}
)

const (
	orderCount = 6000
	// classPathVariable and javaPath are set only for the copy of the test that runs inside the namespace.
	classPathVariable = "HEADGATE_TEST_STORM_CLASSPATH"
	javaPathVariable  = "HEADGATE_TEST_STORM_JAVA"
)

// newIsolatedCommand returns a command that runs in a new network namespace, which has only loopback.
func newIsolatedCommand(ctx context.Context, args ...string) *exec.Cmd {
	const script = `PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && exec "$@"`
	return exec.CommandContext(ctx, "unshare", append([]string{"--map-root-user", "--net", "/bin/sh", "-c", script, "sh"}, args...)...)
}

// Storm's ZooKeeper listens on every interface. So the test fetches what it needs, and then runs itself in isolation.
func TestEveryOrderIsProcessedThoughBoltsFailAndStormAndTheGatewayAreKilled(t *testing.T) {
	if os.Getenv(classPathVariable) != "" {
		runInNamespace(t)
		return
	}
	testserver.SkipIfShort(t)
	if output, err := newIsolatedCommand(t.Context(), "true").CombinedOutput(); err != nil {
		testserver.Require(t, fmt.Errorf("%w: unshare and ip cannot make a network namespace: %w: %s", testserver.ErrMissingTool, err, output))
	}
	testserver.Require(t, testserver.CheckPystorm())
	java, err := testserver.FindStormJava(t.Context())
	testserver.Require(t, err)
	stormJars, err := testserver.DownloadJars(t.Context(), stormServer)
	testserver.Require(t, err)
	fluxJars, err := testserver.DownloadJars(t.Context(), flux)
	testserver.Require(t, err)
	// Flux's jar holds libraries of its own. It needs its SnakeYAML, and Storm needs a later SLF4J.
	slf4j, err := filepath.Glob(stormJars + "/slf4j-api-*.jar")
	require.NoError(t, err)
	t.Setenv(classPathVariable, strings.Join(append(slf4j, fluxJars+"/*", stormJars+"/*"), ":"))
	t.Setenv(javaPathVariable, java)
	t.Setenv("PATH", filepath.Dir(testserver.BuildGateway(t))+":"+os.Getenv("PATH"))

	output, err := newIsolatedCommand(t.Context(), os.Args[0], "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$").CombinedOutput()
	t.Logf("%s", output)
	require.NoError(t, err)
}

type fixture struct {
	*testing.T
	dir string
}

func (s fixture) start(name, program string, args ...string) *testserver.Process {
	p, err := testserver.StartProcess(filepath.Join(s.dir, name+".log"), program, args...)
	require.NoError(s, err)
	s.Cleanup(p.Kill)
	return p
}

func (s fixture) waitUntil(p *testserver.Process, description string, condition func() bool) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
	defer cancel()
	require.NoError(s, p.Await(ctx, func() error {
		if !condition() {
			return fmt.Errorf("still waiting until %s", description)
		}
		return nil
	}))
}

func (s fixture) startGateway() *testserver.Process {
	p := s.start("gateway", "gateway", "run", "--data", filepath.Join(s.dir, "data"))
	s.waitUntil(p, "the gateway is ready", func() bool { return get("http://127.0.0.1:8080/readyz") == "ok\n" })
	return p
}

func (s fixture) startStorm() *testserver.Process {
	home := s.TempDir()
	return s.start("storm", os.Getenv(javaPathVariable), "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-Djava.io.tmpdir="+home, "-Dstorm.home="+home, "-Dstorm.options=storm.local.hostname=localhost", "-Dstorm.jar=topology.yaml",
		"-Dstorm.local.sleeptime=300", "-cp", os.Getenv(classPathVariable),
		"org.apache.storm.LocalCluster", "org.apache.storm.flux.Flux", "--env-filter", "topology.yaml")
}

func (s fixture) post(from, to int) {
	var body strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&body, `{"number":%d}`, n)
	}
	response, err := http.Post("http://127.0.0.1:8080/orders", "application/json", strings.NewReader(body.String()))
	require.NoError(s, err)
	defer response.Body.Close()
	require.Equal(s, http.StatusCreated, response.StatusCode)
}

// results is what the bolt records. It goes through a pipe, so the bolt is never more than 2,000 orders ahead of the test.
type results struct {
	lines          chan string
	ids            map[string]string // by the order's number
	duplicateCount int
}

func (s fixture) openResults() *results {
	path := filepath.Join(s.dir, "results")
	require.NoError(s, syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDWR, 0) // read-write, so that the pipe stays open when a bolt exits
	require.NoError(s, err)
	s.Cleanup(func() { pipe.Close() })
	s.Setenv("RESULTS", path)
	r := &results{lines: make(chan string), ids: map[string]string{}}
	go func() {
		for lines := bufio.NewScanner(pipe); lines.Scan(); {
			r.lines <- lines.Text()
		}
	}()
	return r
}

// read consumes the available lines until it has seen count distinct orders, and reports whether it reached count.
func (r *results) read(t *testing.T, count int) bool {
	for len(r.ids) < count {
		select {
		case line := <-r.lines:
			number, id, _ := strings.Cut(line, " ")
			if first, isDuplicate := r.ids[number]; isDuplicate {
				r.duplicateCount++
				require.Equal(t, first, id, "order %s came again with another id", number)
			}
			r.ids[number] = id
		case <-time.After(10 * time.Millisecond):
			return false
		}
	}
	return true
}

func get(url string) string {
	response, err := http.Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func readMetric(name string) string {
	return regexp.MustCompile(`(?m)^headgate_` + name + `\{.*\} (.*)`).FindStringSubmatch(get("http://127.0.0.1:8081/metrics"))[1]
}

func runInNamespace(t *testing.T) {
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	for _, i := range interfaces {
		require.True(t, i.Flags&net.FlagLoopback != 0 || i.Flags&net.FlagUp == 0, "%s is up, so this is not the namespace", i.Name)
	}
	s := fixture{t, t.TempDir()}
	example, err := os.Getwd()
	require.NoError(t, err)
	t.Setenv("EXAMPLE", example)
	t.Setenv("CONSUMER_URL", "http://127.0.0.1:8080/consumers/storm")
	t.Setenv("HEADGATE_CONSUMER_TOKEN", "hunter2")

	recorded, gateway := s.openResults(), s.startGateway()
	s.post(0, orderCount-500)
	storm := s.startStorm()
	s.waitUntil(storm, "Storm is at work", func() bool { return recorded.read(t, 500) })
	require.NotEqual(t, "0", readMetric("backlog_entries"), "Storm was to be killed midway")
	storm.Kill()

	storm = s.startStorm()
	s.waitUntil(storm, "Storm is at work again", func() bool { return recorded.read(t, 3000) })
	require.NotEqual(t, "0", readMetric("backlog_entries"), "the gateway was to be killed midway")
	gateway.Kill()

	gateway = s.startGateway()
	s.post(orderCount-500, orderCount)
	s.waitUntil(storm, "every order is recorded and acked", func() bool {
		recorded.read(t, math.MaxInt)
		return readMetric("backlog_entries") == "0" && len(recorded.ids) == orderCount
	})
	for n := range orderCount {
		require.NotEmpty(t, recorded.ids[fmt.Sprint(n)], "order %d got a 201, and the bolt never recorded it", n)
	}
	assert.NotEqual(t, "0", readMetric("failed_total"), "the bolt's fails reach the gateway")
	assert.Equal(t, "0", readMetric("dead_letters_kept"))
	assert.NotContains(t, storm.Log()+gateway.Log(), "hunter2")
	t.Logf("%d orders were recorded, and %d of them again", len(recorded.ids), recorded.duplicateCount)
}
