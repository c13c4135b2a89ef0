package testserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

// GetRepositoryRoot returns the root of the source tree.
func GetRepositoryRoot() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "../../..")
}

// BuildGateway returns the path of the stock binary.
func BuildGateway(t testing.TB) string {
	t.Helper()
	return Build(t, "gateway", "./cmd/gateway")
}

var built sync.Map // paths, by name

// Build makes a binary as `make build` does, once for each name, and returns its path. The arguments are those of
// go build in the checkout. The binary stays in bin/test, so the tests of other packages need not link it again.
func Build(t testing.TB, name string, args ...string) string {
	t.Helper()
	if path, ok := built.Load(name); ok {
		return path.(string)
	}
	path := filepath.Join(GetRepositoryRoot(), "bin", "test", name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	lock := flock.New(path + ".lock")
	require.NoError(t, lock.Lock())
	defer lock.Close()

	runGoTool(t, append([]string{"build", "-o", path}, args...)...)
	const sources = `{{if and .Module .Module.Main}}{{.Module.GoMod}}
{{.Dir}}
{{range .GoFiles}}{{$.Dir}}/{{.}}
{{end}}{{range .EmbedFiles}}{{$.Dir}}/{{.}}
{{end}}{{end}}`
	DependOn(strings.Split(runGoTool(t, append([]string{"list", "-deps", "-f", sources}, args...)...), "\n"))
	built.Store(name, path)
	return path
}

// DependOn makes Go's test cache rerun the package's tests when one of files changes. The cache tracks only the files
// that the test process itself opens during a test: not those of a child process, or of TestMain.
func DependOn(files []string) {
	for _, file := range files {
		_, _ = os.Stat(file) // the cache also records that a file is missing
	}
}

// dependOnMatches is [DependOn] for the scripts that a child process reads.
func dependOnMatches(patterns ...string) {
	for _, pattern := range patterns {
		files, _ := filepath.Glob(pattern) // the patterns are well formed
		DependOn(files)
	}
}

func runGoTool(t testing.TB, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = GetRepositoryRoot(), append(os.Environ(), "CGO_ENABLED=0"), &stderr
	output, err := cmd.Output()
	require.NoError(t, err, "go %s:\n%s", args[0], &stderr)
	return string(output)
}
