//go:build !linux

package multilang

import "os/exec"

// startInProcessGroup only starts cmd on this platform. When the gateway exits, the child's input closes, which in the
// multilang protocol tells it to exit.
func startInProcessGroup(cmd *exec.Cmd) error { return cmd.Start() }
