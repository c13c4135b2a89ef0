package docs

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
)

func TestReleaseArchiveStoresAnEvent(t *testing.T) {
	testserver.Require(t, testserver.CheckProgram("shasum", "apt-get install perl"))
	source, dir, platform := cloneRepository(t), t.TempDir(), "linux-"+runtime.GOARCH
	term := newTerminal(t, dir)
	term.run(fmt.Sprintf("make -C %q dist PLATFORMS=%s && mv %[1]q/dist/* .", source, platform))
	assert.Contains(t, term.run("shasum -a 256 --check SHA256SUMS && tar -xzf *.tar.gz"), ".tar.gz: OK")

	release := strings.Fields(term.run("*/gateway --version"))[1]
	assert.Contains(t, readRepositoryFile(t, "CHANGELOG.md"), "\n## "+release+"\n")
	unpacked := filepath.Join(dir, "headgate-"+release+"-"+platform)
	assert.FileExists(t, filepath.Join(unpacked, "LICENSE"))
	binary, err := elf.Open(filepath.Join(unpacked, "gateway"))
	require.NoError(t, err)
	defer binary.Close()
	assert.Nil(t, binary.Section(".interp"), "a static binary names no loader")

	term.addToPath(unpacked)
	term.serve("gateway run")
	term.requireActivityIsStored("")
}

func TestGoInstallStoresAnEventAndInitCreatesAModule(t *testing.T) {
	bin, project := t.TempDir(), t.TempDir()
	inClone, outside := newTerminal(t, cloneRepository(t)), newTerminal(t, t.TempDir())
	inClone.addToPath(bin)
	inClone.run(fmt.Sprintf("GOBIN=%q go install -buildvcs=true ./cmd/gateway", bin))
	assert.Regexp(t, `^headgate \d+\.\d+\.\d+ .* commit `+inClone.run("git rev-parse HEAD")[:12]+"\n$", inClone.run("gateway version"))

	outside.addToPath(bin)
	outside.serve("gateway run")
	outside.requireActivityIsStored("")

	_, next, _ := strings.Cut(inClone.run(fmt.Sprintf("gateway init --go %q", project)), "run: ")
	setupCommands, _, found := strings.Cut(next, " && go run")
	require.True(t, found, next)
	assert.Regexp(t, `(?m)^ok\s+gateway`, newTerminal(t, project).run(setupCommands))
}

func TestBashCompletesCommandsFlagsAndValues(t *testing.T) {
	term := newTerminalWithGateway(t)
	// Bash runs what `complete -C` names, with the line in these variables.
	assert.Regexp(t, `-C '?gateway'? gateway`, term.run(`eval "$(gateway completion bash)"; complete -p gateway`))
	for line, expected := range map[string]string{
		"gateway sta":                   "status",
		"gateway dead red":              "redrive",
		"gateway dead list --top":       "--topology",
		"gateway run --lis":             "--listen",
		"gateway components --format m": "markdown",
	} {
		assert.Equal(t, expected+"\n", term.run(fmt.Sprintf("COMP_LINE=%q COMP_POINT=%d gateway", line, len(line))))
	}
}
