package testserver

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// killOnParentExitScript execs its arguments, beside a watcher that kills their process group when standard input
// closes. This process holds the other end of that pipe, so the child dies however this process ends.
const killOnParentExitScript = `exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@" </dev/null 3<&-`

// Process is a child that does not outlive this process.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// StartProcess runs a program and appends its output to the file log.
func StartProcess(log, program string, args ...string) (*Process, error) {
	output, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()

	cmd := exec.Command("/bin/sh", append([]string{"-c", killOnParentExitScript, "sh", program}, args...)...)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil { // Wait closes it
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, log: log, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ExitCode reports the outcome
		close(p.exited)
	}()
	return p, nil
}

// startServer runs a program that will listen on addr, and waits until it is ready.
func startServer(ctx context.Context, addr, log, program string, args []string, ready func(context.Context) error) (*Process, error) {
	// Otherwise another server's answer could be taken for this one's.
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	listener.Close()

	p, err := StartProcess(log, program, args...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	if err := p.Await(ctx, func() error { return ready(ctx) }); err != nil {
		p.Kill()
		return nil, err
	}
	return p, nil
}

// Await polls ready until it succeeds. It fails, quoting the log, if the process or ctx ends first.
func (p *Process) Await(ctx context.Context, ready func() error) error {
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("exited with status %d; its log ends:\n%s", p.ExitCode(), p.LogTail())
		case <-ctx.Done():
			return fmt.Errorf("%w: %w; its log ends:\n%s", ctx.Err(), err, p.LogTail())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Pid is the program's process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends sig, unless the process has already exited.
func (p *Process) Signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

// Stop sends sig and waits for the process to exit. After timeout it kills the process.
func (p *Process) Stop(sig syscall.Signal, timeout time.Duration) {
	p.Signal(sig)
	p.awaitExit(timeout)
}

// Interrupt is [Process.Stop] by Ctrl-C, which reaches the program's children too.
func (p *Process) Interrupt(timeout time.Duration) {
	select {
	case <-p.exited: // its id may be another's by now
	default:
		_ = syscall.Kill(-p.Pid(), syscall.SIGINT) // it fails only if all have exited
		p.awaitExit(timeout)
	}
}

func (p *Process) awaitExit(timeout time.Duration) {
	select {
	case <-p.exited:
	case <-time.After(timeout):
		p.Kill()
	}
}

// Shutdown stops the process as an operator would, letting it flush.
func (p *Process) Shutdown() { p.Stop(syscall.SIGTERM, time.Minute) }

// Kill ends the process with SIGKILL and waits until it is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// ExitCode waits for the process to end and returns its status, or -1 if a signal ended it.
func (p *Process) ExitCode() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Log returns the process's output.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// LogTail returns the last 4 KiB of the process's output.
func (p *Process) LogTail() string {
	text := p.Log()
	return text[max(0, len(text)-4096):]
}

// FindFreePorts returns n different loopback ports that nothing listens on.
func FindFreePorts(n int) ([]int, error) {
	ports := make([]int, n)
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}
