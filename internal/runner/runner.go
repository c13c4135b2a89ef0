// Package runner starts, stops and replaces a gateway's topologies, on the log and on Kafka partitions.
package runner

import (
	"sync"
	"sync/atomic"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/statestore"
)

// Runner is one topology with its checkpoint, on the log or on one partition. Its exported fields never change: a reload
// or a reset replaces the whole Runner.
type Runner struct {
	Name     string
	Topology *engine.Topology // nil if the topology was removed from the configuration
	File     *statestore.File // the checkpoint or its cache; nil if it cannot be opened
	Source   Source

	openErr  error                  // why File is nil
	stop     atomic.Pointer[func()] // nil unless the topology is running
	replaced atomic.Bool            // the Supervisor no longer lists this runner under Name

	changeMu sync.Mutex // keeps a partition from being revoked during an operator's change
	revoked  bool
}

func (r *Runner) String() string { return r.Source.Describe(r.Name) }

// Store returns the runner's state store.
func (r *Runner) Store() state.Store { return r.Source.getStore(r.File) }

// IsRunning reports whether the topology is started.
func (r *Runner) IsRunning() bool { return r.stop.Load() != nil }

// CorruptionError returns the error that makes the checkpoint unusable, or nil. It may first appear while r is running.
func (r *Runner) CorruptionError() error {
	if r.File == nil {
		return r.openErr
	}
	return r.File.CorruptionError()
}

// CheckUsable rejects a runner whose checkpoint is corrupt or, if needsTopology is true, whose topology was removed.
func (r *Runner) CheckUsable(needsTopology bool) error {
	switch {
	case r.CorruptionError() != nil:
		return operation.RequestError{Err: r.CorruptionError()}
	case needsTopology && r.Topology == nil:
		return operation.Reject("topology %q is not in the configuration; put it back, or name its configuration with --config", r.Name)
	}
	return nil
}

// CountBacklog returns the number of entries, of any stream, from cursor to the source's end.
func (r *Runner) CountBacklog(cursor uint64) uint64 { return max(r.Source.End(), cursor) - cursor }

// UpdateCheckpoint commits the checkpoint that change fills in, which starts at the current cursor. r must be stopped.
func (r *Runner) UpdateCheckpoint(change func(*state.Checkpoint)) (err error) {
	var c state.Checkpoint
	if c.Cursor, err = r.Store().Load(); err != nil {
		return err
	}
	change(&c)
	return r.Store().Commit(c)
}

// closeFile ignores the error, because every commit was already synced.
func (r *Runner) closeFile() {
	if r.File != nil {
		_ = r.File.Close()
	}
}

// stopRunners stops runners concurrently. Each commits its finished work first.
func stopRunners(runners ...*Runner) {
	var stopping sync.WaitGroup
	for _, r := range runners {
		if stop := r.stop.Swap(nil); stop != nil {
			stopping.Go(*stop)
		}
	}
	stopping.Wait()
}
