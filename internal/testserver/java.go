package testserver

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

var javaVersion = regexp.MustCompile(`version "(?:1\.)?(\d+)`)

// jdkPatterns match the directories in which package managers install JDKs. A leading ~ is the home directory.
var jdkPatterns = []string{
	"/usr/lib/jvm/*", "/usr/lib64/jvm/*", "/opt/java/*",
	"/Library/Java/JavaVirtualMachines/*/Contents/Home", "/opt/homebrew/opt/openjdk*", "/usr/local/opt/openjdk*",
	"~/.sdkman/candidates/java/*", "~/.jdks/*",
}

// FindStormJava returns the path of a java that runs Storm 2.8.3, or an error for [Require].
func FindStormJava(ctx context.Context) (string, error) { return findJava(ctx, "Storm 2.8.3", "17") }

// findJava returns the path of the first java that has one of the major versions that server runs on, which must
// include 17. It tries JAVA_HOME, then PATH, then the installed JDKs.
func findJava(ctx context.Context, server string, versions ...string) (string, error) {
	var found []string
	for _, java := range listJavaPrograms() {
		output, _ := exec.CommandContext(ctx, java, "-version").CombinedOutput() // a failure prints no version
		match := javaVersion.FindSubmatch(output)
		if match == nil {
			continue
		}
		version := string(match[1])
		if slices.Contains(versions, version) {
			return java, nil
		} else if !slices.Contains(found, version) {
			found = append(found, version)
		}
	}
	if len(found) == 0 {
		found = []string{"none"}
	}
	return "", fmt.Errorf("%w: %s needs JDK %s (found: %s); install it beside the default with:\n\n  %s",
		ErrMissingTool, server, strings.Join(versions, " or "), strings.Join(found, ", "), getJDKInstallCommand())
}

func listJavaPrograms() (paths []string) {
	if home := os.Getenv("JAVA_HOME"); home != "" {
		paths = append(paths, filepath.Join(home, "bin", "java"))
	}
	if java, err := exec.LookPath("java"); err == nil {
		paths = append(paths, java)
	}
	for _, pattern := range jdkPatterns {
		matches, _ := filepath.Glob(filepath.Join(strings.Replace(pattern, "~", os.Getenv("HOME"), 1), "bin", "java")) // the patterns are well formed
		paths = append(paths, matches...)
	}
	return paths
}

func getJDKInstallCommand() string {
	if runtime.GOOS == "darwin" {
		return "brew install openjdk@17"
	} else if _, err := exec.LookPath("dnf"); err == nil {
		return "sudo dnf install java-17-openjdk-devel"
	}
	return "sudo apt-get install openjdk-17-jdk-headless"
}
