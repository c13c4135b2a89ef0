package multilang

import (
	"os/exec"
	"syscall"
)

// startInProcessGroup starts cmd in a new process group. The whole group is killed by cmd.Cancel, or when the gateway
// exits.
func startInProcessGroup(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return err
	}
	// Pdeathsig kills only the direct child. A shell in the same group kills the rest when the gateway's exit closes
	// its input.
	watcher := exec.Command("/bin/sh", "-c", "read _; kill -s KILL 0")
	watcher.Env, watcher.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true, Pgid: cmd.Process.Pid}
	if _, err := watcher.StdinPipe(); err == nil && watcher.Start() == nil { // an image may have no shell
		go func() { _ = watcher.Wait() }() // the shell is killed with its group
	}
	return nil
}
