// Package testserver runs real servers on loopback, for tests and for trying Headgate out.
// They come from their Maven artifacts, so Java and Maven are all that a machine needs.
// It also builds the gateway for the tests that run it.
package testserver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// ErrMissingTool marks a test that cannot run because this machine lacks a program, a privilege or sample files.
var ErrMissingTool = errors.New("missing prerequisite")

// Require ends the test if err is not nil. [ErrMissingTool] skips the test, except under CI=true.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrMissingTool) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// SkipIfShort skips, under go test -short, a test that needs an outside server or takes many seconds.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("not in make test-short")
	}
}

// FindSamples returns the paths of the public sample files that match pattern, or ends the test as [Require] does.
// The samples are kept outside the repository, in ../shared/samples.
func FindSamples(t testing.TB, pattern string) []string {
	t.Helper()
	pattern = filepath.Join(GetRepositoryRoot(), "..", "shared", "samples", pattern)
	paths, err := filepath.Glob(pattern)
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%w: no public sample file matches %s", ErrMissingTool, pattern)
	}
	Require(t, err)
	return paths
}
