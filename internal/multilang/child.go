package multilang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxQueuedBytes limits the input queued for a child that does not read it.
	maxQueuedBytes = 4 * MaxMessage
	// exitTimeout is the time allowed for a child to exit before it is killed, and then for its standard error to
	// drain.
	exitTimeout     = 500 * time.Millisecond
	maxLogTextBytes = 8 << 10
)

// Options configure a child process and its handshake.
type Options struct {
	Command []string
	Dir     string
	Env     []string
	// Secrets are masked in log messages and errors.
	Secrets       []string
	Conf, Context map[string]any
	// Timeout is how long one Expect waits before it kills the child.
	Timeout time.Duration
	Logger  *slog.Logger
}

// Child is a running subprocess. One goroutine calls Receive and then Close. The other methods are safe for concurrent
// use.
type Child struct {
	Options
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr *os.File
	reader         *Reader
	pidDir         string
	mask           *strings.Replacer

	ctx            context.Context
	kill           context.CancelCauseFunc
	exited         chan struct{}
	stderrDrained  chan struct{}
	lastError      string
	lastStderrLine atomic.Value

	mu          sync.Mutex
	queuedInput []byte
	inputQueued chan struct{}
}

// Start runs the program and completes the handshake.
func Start(ctx context.Context, o Options) (_ *Child, err error) {
	c := &Child{Options: o, exited: make(chan struct{}), stderrDrained: make(chan struct{}), inputQueued: make(chan struct{}, 1)}
	var masks []string
	for _, secret := range o.Secrets {
		masks = append(masks, secret, "***")
	}
	c.mask = strings.NewReplacer(masks...)
	c.ctx, c.kill = context.WithCancelCause(context.Background())
	if err := c.spawn(); err != nil {
		c.releaseResources()
		return nil, errors.New(c.mask.Replace(err.Error()))
	}
	defer context.AfterFunc(ctx, func() { c.Kill(ctx.Err()) })()
	c.Post(map[string]any{"conf": o.Conf, "context": o.Context, "pidDir": c.pidDir})
	m, err := c.Expect()
	if err == nil && m.Pid == 0 {
		err = errors.New("the subprocess did not answer the handshake with its pid")
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Child) spawn() (err error) {
	if c.pidDir, err = os.MkdirTemp("", "headgate-shell-"); err != nil {
		return err
	}
	c.cmd = exec.CommandContext(c.ctx, c.Command[0], c.Command[1:]...)
	c.cmd.Dir, c.cmd.Env = c.Dir, append([]string{}, c.Env...) // a nil Env would inherit the gateway's environment
	// Use os.Pipe, because Wait closes exec.Cmd's own pipes before the child's final output is read.
	var stdout, stderr *os.File
	if c.stdout, stdout, err = os.Pipe(); err != nil {
		return err
	}
	defer stdout.Close()
	if c.stderr, stderr, err = os.Pipe(); err != nil {
		return err
	}
	defer stderr.Close()
	c.cmd.Stdout, c.cmd.Stderr = stdout, stderr
	if c.stdin, err = c.cmd.StdinPipe(); err != nil {
		return err
	}
	if err := startInProcessGroup(c.cmd); err != nil {
		return err
	}
	c.reader = NewReader(c.stdout)
	go c.writeInput()
	go c.logStderr()
	go func() {
		_ = c.cmd.Wait()   // ProcessState has the outcome
		_ = c.cmd.Cancel() // kill the rest of the child's process group
		close(c.exited)
		select {
		case <-c.stderrDrained:
		case <-time.After(exitTimeout):
			c.stderr.Close() // a process outside the child's group holds the pipe open
		}
	}()
	return nil
}

// Post queues a message for the child. It never blocks, because the child may be blocked writing to the gateway.
func (c *Child) Post(message any) {
	encoded, err := Append(nil, message)
	if err != nil {
		c.Kill(err)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queuedInput) > maxQueuedBytes {
		c.Kill(errors.New("the subprocess does not read its input"))
		return
	}
	c.queuedInput = append(c.queuedInput, encoded...)
	select {
	case c.inputQueued <- struct{}{}:
	default:
	}
}

func (c *Child) writeInput() {
	var batch []byte
	for {
		select {
		case <-c.inputQueued:
		case <-c.exited:
			return
		}
		c.mu.Lock()
		batch, c.queuedInput = c.queuedInput, batch[:0]
		c.mu.Unlock()
		if _, err := c.stdin.Write(batch); err != nil {
			return // Receive reports the cause
		}
	}
}

// Expect is Receive with a deadline: it kills the child if no message arrives within c.Timeout.
func (c *Child) Expect() (*Message, error) {
	defer time.AfterFunc(c.Timeout, c.KillAsHung).Stop()
	return c.Receive()
}

// KillAsHung kills the child with an error that says that it did not respond within c.Timeout.
func (c *Child) KillAsHung() { c.Kill(fmt.Errorf("the subprocess did not answer for %v", c.Timeout)) }

// Receive returns the next message other than a log line, an error report or a metric. An error describes how the child
// failed, and the caller must then close the child.
func (c *Child) Receive() (*Message, error) {
	for {
		m := new(Message)
		if err := c.reader.Read(m); err != nil {
			return nil, c.describeReadError(err)
		}
		switch m.Command {
		case "log":
			c.Logger.Log(c.ctx, m.getLogLevel(), "subprocess output", "text", c.sanitizeLogText(m.Text))
		case "error":
			c.lastError = c.sanitizeLogText(m.Text)
			c.Logger.Error("subprocess reported an error", "text", c.lastError)
		case "metrics":
		case "sync":
			c.removePidDir() // the handshake is over; remove the directory now, in case the gateway is killed later
			return m, nil
		default:
			return m, nil
		}
	}
}

// TakeError returns and clears the child's last error report.
func (c *Child) TakeError() (text string) {
	text, c.lastError = c.lastError, ""
	return text
}

func (c *Child) describeReadError(err error) error {
	if text, ok := errors.AsType[invalidMessageError](err); ok {
		return invalidMessageError(c.mask.Replace(string(text)))
	} else if !errors.Is(err, io.EOF) {
		return err
	} else if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	c.waitForExit()
	lastStderrLine, _ := c.lastStderrLine.Load().(string)
	if lastOutput := cmp.Or(c.TakeError(), lastStderrLine); lastOutput != "" {
		return fmt.Errorf("the subprocess ended with %v; last output: %s", c.cmd.ProcessState, lastOutput)
	}
	return fmt.Errorf("the subprocess ended with %v", c.cmd.ProcessState)
}

// Kill ends the child, and makes cause the error of Receive.
func (c *Child) Kill(cause error) {
	c.kill(cause)
	c.stdout.Close()
}

// Dismiss closes the child's standard input, which tells it to exit, and kills it after exitTimeout.
func (c *Child) Dismiss() {
	c.stdin.Close()
	time.AfterFunc(exitTimeout, func() { c.Kill(errors.New("the subprocess was stopped")) })
}

// Close calls Dismiss, and waits for the child to exit.
func (c *Child) Close() {
	c.Dismiss()
	c.waitForExit()
	c.releaseResources()
}

func (c *Child) waitForExit() {
	defer time.AfterFunc(exitTimeout, func() { c.kill(nil) }).Stop()
	<-c.exited
	<-c.stderrDrained
}

func (c *Child) releaseResources() {
	c.Kill(nil)
	c.stderr.Close()
	c.removePidDir()
}

func (c *Child) removePidDir() {
	if c.pidDir != "" {
		os.RemoveAll(c.pidDir)
		c.pidDir = ""
	}
}
