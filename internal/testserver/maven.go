package testserver

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Artifact names a jar in Maven Central.
type Artifact struct {
	Group, Name, Version string
}

// DownloadJars returns a directory that holds the artifacts and all that they need to run. The first call
// downloads them into the user's cache; other processes that call meanwhile wait for it.
func DownloadJars(ctx context.Context, artifacts ...Artifact) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	var names []string
	for _, a := range artifacts {
		names = append(names, a.Name+"-"+a.Version)
	}
	dir := filepath.Join(cache, "headgate", strings.Join(names, "+"))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", fmt.Errorf("waiting for another download into %s: %w", dir, err)
	}
	defer lock.Close()

	lib := filepath.Join(dir, "lib")
	if _, err := os.Stat(lib); err == nil {
		return lib, nil
	}
	// The directory gets its name last, so an interrupted download is never taken for a whole one.
	partial := lib + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := download(ctx, dir, partial, artifacts); err != nil {
		return "", err
	}
	return lib, os.Rename(partial, lib)
}

func download(ctx context.Context, project, into string, artifacts []Artifact) error {
	if _, err := exec.LookPath("mvn"); err != nil {
		return fmt.Errorf("%w: downloading %s needs Maven, and mvn is not on PATH", ErrMissingTool, artifacts[0].Name)
	}
	pom := []byte("<project><modelVersion>4.0.0</modelVersion><groupId>headgate</groupId>" +
		"<artifactId>server</artifactId><version>1</version><dependencies>\n")
	for _, a := range artifacts {
		pom = fmt.Appendf(pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n",
			a.Group, a.Name, a.Version)
	}
	pom = append(pom, "</dependencies></project>\n"...)
	if err := os.WriteFile(filepath.Join(project, "pom.xml"), pom, 0o600); err != nil {
		return err
	}
	mvn := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet",
		"org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies",
		"-DincludeScope=runtime", "-DoutputDirectory="+into)
	mvn.Dir = project
	if output, err := mvn.CombinedOutput(); err != nil {
		return fmt.Errorf("downloading %s with Maven: %w\n%s", artifacts[0].Name, err, output)
	}
	return nil
}
