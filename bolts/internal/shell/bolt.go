// Package shell implements the shell bolt and spout, which run a program over Apache Storm's multilang protocol.
package shell

import (
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/headgate/bolts/internal/tuplefields"
	"example.com/headgate/internal/multilang"
	"example.com/headgate/internal/retry"
	"example.com/headgate/pipeline"
)

const (
	// maxTupleBytes limits a tuple's values, leaving 64 KiB of a multilang message for the envelope.
	maxTupleBytes   = multilang.MaxMessage - 64<<10
	minRestartDelay = 20 * time.Millisecond
	maxRestartDelay = 2 * time.Second
)

// Options holds the properties of [example.com/headgate/bolts.Shell], which documents each field.
type Options struct {
	Program string
	Streams pipeline.Pairs[pipeline.Names]
	Conf    map[string]any
	Tick    time.Duration
}

// DeclareBolt validates s against d, declares the output streams, and returns the executor.
func DeclareBolt(d *pipeline.Declaration, s Options) (pipeline.Executor, error) {
	fields := map[string][]string{}
	for _, input := range d.Inputs {
		if fields[input.Name] = getFieldNames(input); len(input.Fields) == 0 {
			return nil, fmt.Errorf("a program takes values by position, so stream %q must declare its fields; "+
				"add `fields:` to the route or the bolt that emits it", input.Name)
		}
	}
	program, err := declareProgram(d, s.Program, s.Streams, s.Conf)
	if err != nil {
		return nil, err
	}
	d.Untimed() // time spent queued in the subprocess's input must not count toward the timeout
	isolation := new(crashIsolation)
	return pipeline.Open(func(task *pipeline.Task) (pipeline.Executor, error) {
		t := &shellTask{Task: task, program: program, fields: fields, tick: s.Tick, isolation: isolation, incoming: make(chan *inFlightTuple)}
		var supervisor sync.WaitGroup
		supervisor.Go(t.supervise)
		task.OnClose(supervisor.Wait)
		return pipeline.Manual(t.enqueueTuple), nil
	}), nil
}

// shellTask is one task of a shell bolt. It keeps one subprocess running.
type shellTask struct {
	*pipeline.Task
	program   *launcher
	fields    map[string][]string // the field names of each input stream
	tick      time.Duration
	isolation *crashIsolation
	incoming  chan *inFlightTuple
}

// enqueueTuple passes tuple to the current session, and blocks until the session accepts it.
func (t *shellTask) enqueueTuple(ctx context.Context, tuple *pipeline.Tuple, _ *pipeline.Task) error {
	values, err := tuplefields.EncodeValues(tuple, t.fields[tuple.Schema().Name])
	if err != nil {
		return err
	} else if len(values) > maxTupleBytes {
		return pipeline.Permanent(fmt.Errorf("the tuple is larger than the limit of %d MiB for a program", multilang.MaxMessage>>20))
	}
	select {
	case t.incoming <- &inFlightTuple{tuple: tuple, values: values, maxInFlight: t.isolation.getMaxInFlight(tuple.ID())}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// supervise restarts the subprocess, with backoff, until the task stops. A subprocess that exits before it receives a
// tuple fails no tuple, so such restarts continue without limit.
func (t *shellTask) supervise() {
	var pending *inFlightTuple
	var lastWarning time.Time
	for delay := minRestartDelay; ; delay = min(2*delay, maxRestartDelay) {
		s := &shellSession{shellTask: t, next: pending, inFlight: map[uint64]*inFlightTuple{}}
		err := s.run()
		if t.Context().Err() != nil {
			return
		}
		if pending = s.next; s.lastID > 0 {
			delay = minRestartDelay
		}
		t.CountFailure(err)
		if s.lastID > 0 || time.Since(lastWarning) >= time.Minute {
			lastWarning = time.Now()
			t.Logger().Warn("restarting the program; no tuples are lost", "error", err)
		}
		if !retry.Sleep(t.Context(), delay) {
			return
		}
	}
}
