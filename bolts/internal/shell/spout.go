package shell

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/headgate/internal/multilang"
	"example.com/headgate/internal/retry"
	"example.com/headgate/pipeline"
)

const (
	// maxSpoutPollDelay is the longest delay between "next" commands to a spout that emits nothing.
	maxSpoutPollDelay = 100 * time.Millisecond
	// spoutShutdownTimeout is how long a stopping spout has to process its last acks.
	spoutShutdownTimeout = 500 * time.Millisecond
)

// SpoutOptions holds the properties of [example.com/headgate/bolts.ShellSpout], which documents each field.
type SpoutOptions struct {
	Program string
	Streams pipeline.Pairs[pipeline.Names]
	Conf    map[string]any
}

// DeclareSpout validates s against d, declares the output streams, and returns the feed.
func DeclareSpout(d *pipeline.Declaration, s SpoutOptions) (pipeline.Feed, error) {
	program, err := declareProgram(d, s.Program, s.Streams, s.Conf)
	return func(ctx context.Context, out *pipeline.Feeder) error {
		child, err := program.start(ctx, out)
		if err == nil {
			defer child.Close()
			defer context.AfterFunc(ctx, func() { time.AfterFunc(spoutShutdownTimeout, child.Dismiss) })()
			err = (&spoutSession{child: child, out: out, wake: make(chan struct{}, 1)}).run(ctx)
		}
		if err != nil {
			return fmt.Errorf("program %q: %w", s.Program, err)
		}
		return nil
	}, err
}

// spoutSession is the state of one subprocess of a shell spout.
type spoutSession struct {
	child   *multilang.Child
	out     *pipeline.Feeder
	emitted bool // the spout has emitted since the last "next" command

	mu              sync.Mutex
	pendingCommands []multilang.Command // ack and fail commands that are not yet sent
	wake            chan struct{}
}

func (s *spoutSession) run(ctx context.Context) error {
	err := s.sendCommands(multilang.Command{Name: "activate"})
	for delay := time.Duration(0); err == nil && ctx.Err() == nil; {
		s.emitted = false
		if err = s.sendCommands(append(s.takePendingCommands(), multilang.Command{Name: "next"})...); s.emitted {
			delay = 0
		} else {
			delay = min(2*delay+time.Millisecond, maxSpoutPollDelay)
			retry.SleepOrWake(ctx, delay, s.wake)
		}
	}
	if err != nil {
		return err
	}
	return s.sendCommands(append(s.takePendingCommands(), multilang.Command{Name: "deactivate"})...)
}

// sendCommands sends each command in turn, and handles the subprocess's emissions until it replies "sync".
func (s *spoutSession) sendCommands(commands ...multilang.Command) error {
	for _, command := range commands {
		s.child.Post(command)
		for {
			m, err := s.child.Expect()
			if err != nil {
				return err
			} else if m.Command == "sync" {
				break
			} else if err := s.handleEmit(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *spoutSession) handleEmit(m *multilang.Message) error {
	stream, value, err := encodeEmission(s.out, m)
	switch {
	case m.Command != "emit":
		return fmt.Errorf("sent the command %.80q, which is not valid for a spout", m.Command)
	case m.Task != 0:
		return errors.New("emitted directly to a task, which a spout cannot do: its emissions go to the log")
	case err != nil:
		return err
	case m.WantsTasks():
		s.child.Post([]int{s.out.ID()})
	}
	var onDone func(error)
	if len(m.ID) > 0 && m.ID.Kind() != 'n' {
		onDone = func(err error) { s.queueAckOrFail(m, err) }
	}
	s.emitted = true
	s.out.EmitTo(stream, value, onDone)
	return nil
}

func (s *spoutSession) queueAckOrFail(m *multilang.Message, err error) {
	command := multilang.Command{Name: "ack", ID: m.ID}
	if err != nil {
		command.Name = "fail"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pendingCommands = append(s.pendingCommands, command)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *spoutSession) takePendingCommands() (commands []multilang.Command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	commands, s.pendingCommands = s.pendingCommands, nil
	return commands
}
