package docs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
)

// waitTimeout limits every wait. Only a failing test reaches it.
const waitTimeout = 2 * time.Minute

var tempRoot string

func TestMain(m *testing.M) {
	var err error
	if tempRoot, err = os.MkdirTemp("", "headgate-docs-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(tempRoot)
	m.Run()
}

var cloned sync.Once

// cloneRepository returns a git clone of the working tree, including uncommitted changes. The tests share one clone,
// because Go recompiles the packages for each directory.
func cloneRepository(t *testing.T) string {
	testserver.SkipIfShort(t)
	testserver.Require(t, testserver.CheckProgram("git", "apt-get install git"))
	dir := filepath.Join(tempRoot, "headgate")
	cloned.Do(func() {
		files := newTerminal(t, testserver.GetRepositoryRoot()).run(fmt.Sprintf(`
			export GIT_CONFIG_GLOBAL=/dev/null origin=%q
			git init -q --bare "$origin"
			snapshot() { git --git-dir "$origin" --work-tree . -c user.name=test -c user.email=test@example.com "$@"; }
			snapshot add -A && snapshot commit -qm snapshot
			git clone -q "file://$origin" %q
			snapshot ls-files`, dir+".git", dir))
		for file := range strings.SplitSeq(files, "\n") {
			testserver.DependOn([]string{filepath.Join(testserver.GetRepositoryRoot(), file)})
		}
	})
	require.FileExists(t, filepath.Join(dir, "go.mod"))
	return dir
}

// terminal runs lines of bash in a directory, with free ports in place of the usual ones.
type terminal struct {
	t             *testing.T
	profile       string // shell commands that run before each line
	listen, admin string
	cassandraPort int
}

func newTerminal(t *testing.T, dir string) *terminal {
	ports, err := testserver.FindFreePorts(3)
	require.NoError(t, err)
	term := &terminal{t: t, listen: fmt.Sprint("127.0.0.1:", ports[0]), admin: fmt.Sprint("127.0.0.1:", ports[1]), cassandraPort: ports[2]}
	// Without cgo, as the Makefile builds, so that the build cache is shared.
	term.profile = fmt.Sprintf("set -eo pipefail; cd %q; unset MAKEFLAGS MAKELEVEL ARGS ${!HEADGATE_*}; export CGO_ENABLED=0\n", dir)
	term.export("HEADGATE_LISTEN="+term.listen, "HEADGATE_ADMIN="+term.admin)
	return term
}

// newTerminalWithGateway is a terminal in an empty directory, with the stock binary on its PATH.
func newTerminalWithGateway(t *testing.T) *terminal {
	term := newTerminal(t, t.TempDir())
	term.addToPath(filepath.Dir(testserver.BuildGateway(t)))
	return term
}

func (term *terminal) export(assignments ...string) {
	term.profile += "export " + strings.Join(assignments, " ") + "\n"
}

func (term *terminal) addToPath(dir string) { term.export(fmt.Sprintf(`PATH=%q:"$PATH"`, dir)) }

func (term *terminal) buildScript(line string) string {
	return strings.NewReplacer(
		"localhost:8080", term.listen, "localhost:8081", term.admin,
		"127.0.0.1:9042", fmt.Sprint("127.0.0.1:", term.cassandraPort),
		"make cassandra", fmt.Sprintf("make cassandra ARGS='-port %d'", term.cassandraPort),
	).Replace(term.profile + line)
}

// tryRun runs line, and returns its combined output.
func (term *terminal) tryRun(line string) (string, error) {
	output, err := exec.CommandContext(term.t.Context(), "bash", "-c", term.buildScript(line)).CombinedOutput()
	return strings.ReplaceAll(string(output), "\r", ""), err
}

func (term *terminal) run(line string) string {
	term.t.Helper()
	output, err := term.tryRun(line)
	require.NoError(term.t, err, "%s\n%s", line, output)
	return output
}

// waitForOutput reruns line until its output contains expected, because a row is written some time after its 201.
func (term *terminal) waitForOutput(line, expected string) {
	term.t.Helper()
	require.EventuallyWithT(term.t, func(c *assert.CollectT) {
		output, err := term.tryRun(line)
		assert.NoError(c, err)
		assert.Contains(c, output, expected)
	}, waitTimeout, 100*time.Millisecond, line)
}

// serve starts line, waits until it logs that it is ready, and interrupts it when the test ends.
func (term *terminal) serve(line string) *testserver.Process {
	term.t.Helper()
	p, err := testserver.StartProcess(filepath.Join(term.t.TempDir(), "log"), "bash", "-c", term.buildScript(line))
	require.NoError(term.t, err)
	term.t.Cleanup(func() { p.Interrupt(waitTimeout) })
	ctx, cancel := context.WithTimeout(term.t.Context(), waitTimeout)
	defer cancel()
	require.NoError(term.t, p.Await(ctx, func() error {
		if !strings.Contains(p.Log(), " is ready") {
			return fmt.Errorf("%s is not ready", line)
		}
		return nil
	}))
	return p
}

const postActivity = `curl -si localhost:8080/activity.json -d '{"actor":"ada","verb":"post"}'`

// requireActivityIsStored posts an activity to the running gateway, and waits for its row and its count.
func (term *terminal) requireActivityIsStored(curlFlags string) {
	term.t.Helper()
	require.Contains(term.t, term.run(postActivity+" "+curlFlags), "201 Created")
	term.waitForOutput(`gateway query --json 'SELECT actor, value FROM activities JOIN activity_counts ON key = actor'`, `{"actor":"ada","value":1}`)
}

// readRepositoryFile returns a file of the checkout.
func readRepositoryFile(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join(testserver.GetRepositoryRoot(), path))
	require.NoError(t, err)
	return string(text)
}

func writeFile(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}
