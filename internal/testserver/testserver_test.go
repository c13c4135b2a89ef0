package testserver

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// installFakeProgram puts a shell script on PATH, ahead of the real program.
func installFakeProgram(t *testing.T, name, script string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir
}

func useEmptyCache(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
}

func TestAJDKBesideTheDefaultIsFoundAndAMissingOneIsNamed(t *testing.T) {
	useEmptyCache(t)
	t.Setenv("JAVA_HOME", "")
	t.Setenv("PATH", t.TempDir())
	defer func(original []string) { jdkPatterns = original }(jdkPatterns)
	jdkPatterns = []string{"~/jvm/*"}
	getStartError := func() string {
		_, err := StartCassandra(t.Context(), CassandraConfig{Dir: t.TempDir()})
		require.ErrorIs(t, err, ErrMissingTool)
		return err.Error()
	}
	assert.Contains(t, getStartError(), "Cassandra 5.0 needs JDK 11 or 17 (found: none)")
	installFakeProgram(t, "java", `echo 'openjdk version "25.0.3" 2026-04-21' >&2`)
	assert.Regexp(t, `\(found: 25\).*\n\n  .* install openjdk.17`, getStartError())

	java := filepath.Join(os.Getenv("HOME"), "jvm", "jdk-17", "bin", "java")
	require.NoError(t, os.MkdirAll(filepath.Dir(java), 0o700))
	require.NoError(t, os.WriteFile(java, []byte("#!/bin/sh\necho 'openjdk version \"17\" 2021-09-14' >&2"), 0o700))
	assert.Contains(t, getStartError(), "needs Maven")
	found, err := FindStormJava(t.Context())
	require.NoError(t, err)
	assert.Equal(t, java, found)
}

type recordingTB struct {
	testing.TB
	first chan string
}

func (v recordingTB) Skip(...any)  { v.first <- "skip" }
func (v recordingTB) Fatal(...any) { v.first <- "fail" }

func TestAMissingToolSkipsExceptInCI(t *testing.T) {
	for ci, expected := range map[string]string{"": "skip", "true": "fail"} {
		t.Setenv("CI", ci)
		v := recordingTB{t, make(chan string, 2)}
		Require(v, ErrMissingTool)
		assert.Equal(t, expected, <-v.first)
	}
}

func TestJarsAreDownloadedOnceAndWhole(t *testing.T) {
	useEmptyCache(t)
	const fetch = `for last; do :; done; into=${last#*=}; mkdir "$into"; echo run >> "$(dirname "$0")/runs"; `
	artifact := Artifact{"group", "name", "1"}

	installFakeProgram(t, "mvn", fetch+`touch "$into/half.jar"; echo no route; exit 1`)
	_, err := DownloadJars(t.Context(), artifact)
	require.ErrorContains(t, err, "no route")

	dir := installFakeProgram(t, "mvn", fetch+`touch "$into/whole.jar"`)
	var callers errgroup.Group
	for range 4 {
		callers.Go(func() error {
			lib, err := DownloadJars(t.Context(), artifact)
			assert.FileExists(t, filepath.Join(lib, "whole.jar"))
			assert.NoFileExists(t, filepath.Join(lib, "half.jar"))
			return err
		})
	}
	require.NoError(t, callers.Wait())
	runs, err := os.ReadFile(filepath.Join(dir, "runs"))
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(runs), "run"))
}

func TestAProcessDiesWithItsParent(t *testing.T) {
	if pipe := os.Getenv("TESTSERVER_PIPE"); pipe != "" { // this run is the parent
		p, err := StartProcess(pipe, "sh", "-c", "echo up; exec sleep 120")
		require.NoError(t, err)
		<-p.Exited()
		return
	}
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "TESTSERVER_PIPE="+pipe)
	require.NoError(t, parent.Start())
	output, err := os.Open(pipe)
	require.NoError(t, err)
	defer output.Close()
	_, err = io.ReadFull(output, make([]byte, len("up\n")))
	require.NoError(t, err)

	require.NoError(t, parent.Process.Kill())
	_ = parent.Wait()
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, output) // until nobody holds the other end
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(30 * time.Second):
		t.Fatal("the process outlived its parent")
	}
}
