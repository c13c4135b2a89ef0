package bolts_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

const (
	simulatedTimeout = time.Second
	// longestHang exceeds the tuple timeout plus the time that the engine waits for a timed-out generation to stop.
	longestHang = 8 * time.Second
)

var errInjected = errors.New("injected")

// faultInjector decides which calls fail. Each tuple gets at most one fault, so injected faults make no dead letters.
type faultInjector struct {
	mu        sync.Mutex
	random    *rand.Rand
	faulted   map[pipeline.ID]bool
	remaining int
}

// randomInt returns a number below n.
func (f *faultInjector) randomInt(n int) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.random.IntN(n)
}

func (f *faultInjector) shouldInject(id pipeline.ID, oneIn int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.remaining == 0 || f.faulted[id] || f.random.IntN(oneIn) > 0 {
		return false
	}
	f.remaining, f.faulted[id] = f.remaining-1, true
	return true
}

// injectFault sometimes fails, panics, or hangs past the timeout and then goes on as if nothing had happened.
func (f *faultInjector) injectFault(t *pipeline.Tuple) error {
	if !f.shouldInject(t.ID(), 150) {
		return nil
	}
	switch f.randomInt(5) {
	case 0:
		return errInjected
	case 1:
		return pipeline.Outage(errInjected)
	case 2:
		panic(errInjected)
	}
	time.Sleep(longestHang/2 + time.Duration(f.randomInt(int(longestHang/2))))
	return nil
}

// newFlakyBolt returns a manual bolt that re-emits each tuple. It may also fail a tuple after emitting it, or never ack
// it.
func (f *faultInjector) newFlakyBolt() pipeline.Bolt {
	return pipeline.Manual(func(_ context.Context, t *pipeline.Tuple, task *pipeline.Task) error {
		if err := f.injectFault(t); err != nil {
			return err
		}
		err := task.Emit(t, t)
		if !f.shouldInject(t.ID(), 300) {
			task.Ack(t)
		} else if f.randomInt(2) == 0 {
			task.Fail(t, errInjected)
		}
		return err
	})
}

// wrapWithFaults makes a stateful bolt inject a fault after it has changed its state.
func (f *faultInjector) wrapWithFaults(bolt pipeline.Bolt) pipeline.Bolt {
	return pipeline.BoltFunc(func(d *pipeline.Declaration) (pipeline.Executor, error) {
		executor, err := bolt.Declare(d)
		s, _ := executor.(pipeline.Stateful)
		original := s.Tuple
		s.Tuple = func(ctx context.Context, t *pipeline.Tuple, key *pipeline.Key, out *pipeline.Output) error {
			if err := original(ctx, t, key, out); err != nil {
				return err
			}
			return f.injectFault(t)
		}
		return s, err
	})
}

// faultyStateStore is one process's view of the checkpoints. Some commits fail, and after a crash nothing more is written.
type faultyStateStore struct {
	*statestore.Memory
	faults  *faultInjector
	mu      sync.Mutex
	crashed bool
}

func (d *faultyStateStore) crash() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.crashed = true
}

func (d *faultyStateStore) write(f func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.crashed {
		return errInjected
	}
	return f()
}

func (d *faultyStateStore) WriteBatch(items []state.KeyValue) error {
	return d.write(func() error { return d.Memory.WriteBatch(items) })
}

func (d *faultyStateStore) DeleteRange(from, to string) error {
	return d.write(func() error { return d.Memory.DeleteRange(from, to) })
}

func (d *faultyStateStore) Commit(c state.Checkpoint) error {
	return d.write(func() error {
		switch d.faults.randomInt(25) {
		case 0:
			return errInjected
		case 1: // the commit succeeds, but the caller sees an error
			return errors.Join(d.Memory.Commit(c), errInjected)
		}
		return d.Memory.Commit(c)
	})
}

// counterStore is the table of one count bolt. As in a real store, the highest version of a row wins.
type counterStore struct {
	sinks.Store
	mu     sync.Mutex
	rows   map[[3]any]sinks.Row
	tokens sync.Map
}

func (s *counterStore) Describe(_ context.Context, name string) (*sinks.Table, error) {
	table := &sinks.Table{Name: name, Key: []int{0, 1, 2}}
	columns := []string{"key", "name", "writer", "value"}
	if name == "headgate_marks" {
		columns = []string{"writer", "mark"}
	}
	for _, column := range columns {
		table.Columns = append(table.Columns, sinks.Column{Name: column, Convert: func(value any) (any, error) { return value, nil }})
	}
	return table, nil
}

func (s *counterStore) Write(_ context.Context, _ *sinks.Table, rows []sinks.Row) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, row := range rows {
		if len(row.Cells) == 2 {
			s.tokens.Store(row.Cells[0], row.Cells[1])
		} else if key := [3]any(row.Cells); row.Version > s.rows[key].Version {
			s.rows[key] = sinks.Row{Cells: append([]any{}, row.Cells...), Version: row.Version}
		}
	}
	return nil
}

func (s *counterStore) Read(_ context.Context, _ sinks.Selection, writer []any, each func([]any) error) error {
	token, _ := s.tokens.Load(writer[0])
	return each([]any{token})
}

// totals sums over the writers, as a reader does.
func (s *counterStore) totals() map[string]int {
	totals := map[string]int{}
	for key, row := range s.rows {
		totals[key[0].(string)+"/"+key[1].(string)] += int(row.Cells[3].(int64))
	}
	return totals
}
