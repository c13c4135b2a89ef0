package cli_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate"
	"example.com/headgate/internal/admin"
	"example.com/headgate/internal/cli"
	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/runner"
	"example.com/headgate/internal/testserver"
	"example.com/headgate/internal/value"
)

// testGateway is a project whose commands run inside the test, so that its app may have bolts in Go.
// It takes any JSON at /in, on the stream "in".
type testGateway struct {
	*testing.T
	app           *headgate.App
	dir           string
	listen, admin string
	stop          func()
	exited        chan struct{}
}

const inRoute = "routes: [{path: /in, handler: json, stream: in}]\n"

func newTestGateway(t *testing.T, topology string) *testGateway {
	ports, err := testserver.FindFreePorts(2)
	require.NoError(t, err)
	s := &testGateway{T: t, app: headgate.New(), dir: t.TempDir(), listen: fmt.Sprint("127.0.0.1:", ports[0]), admin: fmt.Sprint("127.0.0.1:", ports[1]), stop: func() {}}
	require.NoError(t, os.Mkdir(s.path("topologies"), 0o700))
	s.writeFile("headgate.yaml", inRoute)
	s.writeFile("topologies/t.yaml", topology)
	t.Cleanup(func() { s.stop() })
	return s
}

func (s *testGateway) path(name string) string { return filepath.Join(s.dir, name) }

func (s *testGateway) writeFile(name, text string) {
	require.NoError(s, os.WriteFile(s.path(name), []byte(text), 0o600))
}

func (s *testGateway) appendCommonFlags(args []string) []string {
	return append(args, "--config", s.path("headgate.yaml"), "--data", s.path("data"), "--listen", s.listen, "--admin", s.admin)
}

// runCommand runs a command with answer as its standard input, and returns its output and whether it succeeded.
func (s *testGateway) runCommand(answer string, args ...string) (output string, ok bool) {
	var text strings.Builder
	status := cli.Main(s.Context(), *handle.Pointer(s.app), s.appendCommonFlags(args), strings.NewReader(answer), &text, &text)
	return text.String(), status == 0
}

func (s *testGateway) mustRun(args ...string) string {
	s.Helper()
	output, ok := s.runCommand("", args...)
	require.True(s, ok, output)
	return output
}

func (s *testGateway) mustFail(args ...string) string {
	s.Helper()
	output, ok := s.runCommand("", args...)
	require.False(s, ok, output)
	return output
}

func (s *testGateway) start() {
	ctx, cancel := context.WithCancel(context.Background())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		assert.Zero(s, cli.Main(ctx, *handle.Pointer(s.app), s.appendCommonFlags([]string{"run"}), nil, s.Output(), s.Output()))
	}()
	s.exited, s.stop = exited, func() { cancel(); <-exited }
	s.waitUntil(func() bool { return s.sendRequest(http.MethodGet, s.listen+"/healthz", "") == http.StatusOK })
}

func (s *testGateway) waitUntil(condition func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); <-time.After(10 * time.Millisecond) {
		require.True(s, time.Now().Before(deadline), "the condition never held")
	}
}

// sendRequest returns the status, or 0. Headers are given as name, value.
func (s *testGateway) sendRequest(method, address, body string, headers ...string) int {
	r, err := http.NewRequestWithContext(s.Context(), method, "http://"+address, strings.NewReader(body))
	require.NoError(s, err)
	r.Close = true
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func (s *testGateway) post(body string) {
	s.Helper()
	require.Equal(s, http.StatusCreated, s.sendRequest(http.MethodPost, s.listen+"/in", body))
}

// getStatus returns the status of topology t.
func (s *testGateway) getStatus() runner.TopologyStatus {
	var status admin.GatewayStatus
	require.NoError(s, value.DecodeJSON([]byte(s.mustRun("status", "--json")), &status))
	for _, t := range status.Topologies {
		if t.Name == "t" {
			return t
		}
	}
	return runner.TopologyStatus{}
}

func (s *testGateway) waitForEmptyBacklog() {
	s.Helper()
	s.waitUntil(func() bool { return s.getStatus().Backlog == 0 })
}

// queryValue returns the last line that a query prints: its only value, or its error.
func (s *testGateway) queryValue(statement string) string {
	output, _ := s.runCommand("", "query", statement)
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return lines[len(lines)-1]
}

func (s *testGateway) waitForValue(statement, expected string) {
	s.Helper()
	s.waitUntil(func() bool { return s.queryValue(statement) == expected })
}
