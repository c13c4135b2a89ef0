package cli_test

import (
	"bufio"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate"
)

// TestMain lets the test binary stand in for cmd/gateway, which is the same one line.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_GATEWAY") != "" {
		headgate.Main(headgate.New())
	}
	m.Run()
}

// project is a working directory with its environment.
type project struct {
	*testing.T
	dir string
	env []string
}

func newProject(t *testing.T, files map[string]string) *project {
	if runtime.GOOS == "windows" {
		t.Skip("needs SIGTERM and file modes")
	}
	p := &project{t, t.TempDir(), []string{"RUN_AS_GATEWAY=1", "GORACE=atexit_sleep_ms=0"}}
	require.NoError(t, os.Mkdir(filepath.Join(p.dir, "topologies"), 0o700))
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
	}
	return p
}

func (p *project) newCommand(args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(p, err)
	cmd := exec.CommandContext(p.Context(), self, args...)
	cmd.Dir, cmd.Env = p.dir, p.env
	return cmd
}

func (p *project) runForOutput(args ...string) string {
	output, _ := p.newCommand(args...).CombinedOutput()
	return string(output)
}

var runArgs = []string{"run", "--listen=127.0.0.1:0", "--admin=127.0.0.1:0", "--log-format=json"}

// serve runs a gateway, posts one event, calls meanwhile if there is one, stops the gateway and returns its log.
func (p *project) serve(event string, whileRunning func(), flags ...string) string {
	cmd := p.newCommand(append(runArgs, flags...)...)
	stderr, err := cmd.StderrPipe()
	require.NoError(p, err)
	require.NoError(p, cmd.Start())
	log := bufio.NewReader(stderr)
	var record struct{ Msg, Listen string }
	for record.Msg != "ready" {
		line, err := log.ReadBytes('\n')
		require.NoError(p, err)
		require.NoError(p, json.Unmarshal(line, &record), "%s", line)
	}
	response, err := http.Post("http://"+record.Listen+"/activity.json", "application/json", strings.NewReader(event))
	require.NoError(p, err)
	require.NoError(p, response.Body.Close())
	require.Equal(p, http.StatusCreated, response.StatusCode)
	if whileRunning != nil {
		whileRunning()
	}
	require.NoError(p, cmd.Process.Signal(syscall.SIGTERM))
	rest, err := io.ReadAll(log)
	require.NoError(p, err)
	require.NoError(p, cmd.Wait(), "%s", rest)
	return string(rest)
}

const event = `{"actor":"ada","verb":"post"}`

func TestAFlagOverridesTheEnvironmentWhichOverridesTheFile(t *testing.T) {
	p := newProject(t, map[string]string{"headgate.yaml": "data: file\ndebug: true"})
	assert.Contains(t, p.serve(event, nil), `"msg":"tuple"`)
	assert.DirExists(t, filepath.Join(p.dir, "file"))

	p.env = append(p.env, "HEADGATE_DATA=variable", "HEADGATE_DEBUG=false")
	assert.NotContains(t, p.serve(event, nil), `"msg":"tuple"`)
	assert.DirExists(t, filepath.Join(p.dir, "variable"))

	assert.Regexp(t, `"level":"DEBUG","msg":"tuple".*ada`, p.serve(event, nil, "--data=flag", "--debug"))
	assert.DirExists(t, filepath.Join(p.dir, "flag"))
}

func TestTheLogBoltLogsEachTupleAndPassesItOn(t *testing.T) {
	p := newProject(t, map[string]string{"topologies/activities.yaml": `bolts:
  show: {use: log, from: activities}
  save: {use: write, from: show, with: {table: seen, key: actor}}`})
	assert.Regexp(t, `"level":"INFO","msg":"tuple".*ada`, p.serve(event, nil))
	assert.Equal(t, "verb\npost\n", p.runForOutput("query", "SELECT verb FROM seen"))
}

func TestADataDirectoryIsPrivateAndHasOneProcess(t *testing.T) {
	p := newProject(t, nil)
	assertPrivate := func() {
		require.NoError(t, filepath.Walk(filepath.Join(p.dir, "data"), func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				assert.Equal(t, map[bool]fs.FileMode{true: 0o700, false: 0o600}[info.IsDir()], info.Mode().Perm(), path)
			}
			return err
		}))
	}
	p.serve(event, func() { assert.Contains(t, p.runForOutput(runArgs...), "another process is using the data directory") })
	assertPrivate()
	p.runForOutput("query", "SELECT 1")
	assertPrivate()
}

func TestQueryEscapesTerminalControlCharacters(t *testing.T) {
	p := newProject(t, nil)
	p.serve(`{"actor":"a\u001b[2J\tb\n\u009b\u202e","verb":"é"}`, nil)
	const statement = "SELECT verb, target, actor FROM activities"

	assert.Equal(t, "verb  target  actor\n"+`é     NULL    a\u001b[2J\u0009b\n\u009b\u202e`+"\n", p.runForOutput("query", statement))
	assert.Equal(t, `{"verb":"é","target":null,"actor":"a\u001b[2J\tb\n\u009b\u202e"}`+"\n", p.runForOutput("query", "--json", statement))
	assert.Equal(t, "no rows\n", p.runForOutput("query", statement+" WHERE 0"))
	assert.Error(t, p.newCommand("query", "DELETE FROM activities").Run())
}
