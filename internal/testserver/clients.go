package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// CheckNodePackages returns an error for [Require] unless Node is on PATH, and npm has installed the packages of dir.
func CheckNodePackages(dir string) error {
	dependOnMatches(filepath.Join(dir, "*.js*"))
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		return fmt.Errorf("%w: the Node clients are not installed; run npm install in %s", ErrMissingTool, dir)
	}
	return CheckProgram("node", "apt-get install nodejs")
}

// CheckProgram returns an error for [Require] unless a program is on PATH.
func CheckProgram(name, install string) error {
	if _, err := exec.LookPath(name); err != nil {
		return fmt.Errorf("%w: %s is not on PATH; run: %s", ErrMissingTool, name, install)
	}
	return nil
}
