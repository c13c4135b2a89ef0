package runner

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/pipeline"
	"example.com/headgate/wal"
)

// CatchUpTimeout is how long a topology may process its backlog before a reload or a shutdown stops it.
const CatchUpTimeout = 2 * time.Second

// ErrPartitionRevoked means that a partition moved to another worker during an operator's request.
var ErrPartitionRevoked = errors.New("has just moved to another worker; try again")

// Appender appends emissions to the log. The topologies' own spouts use it.
type Appender interface {
	Append(ctx context.Context, emissions []pipeline.Emission) (first pipeline.ID, err error)
}

// Supervisor owns every [Runner] of a gateway.
type Supervisor struct {
	// ChangeMu serializes changes to the set of runners, and starts and stops of those on the log.
	ChangeMu sync.Mutex

	ctx      context.Context // ends when the gateway drains or closes
	dir      statestore.Dir
	logger   *slog.Logger
	log      *wal.Log
	appender Appender
	started  bool // false while a command has the data directory open offline

	logRunners  atomic.Pointer[[]*Runner] // sorted by name
	assignments atomic.Pointer[[]*partitionAssignment]
	reconciled  atomic.Bool  // every topology has its runner
	retainCount atomic.Int64 // callers of RetainLog that have not released it
}

// Open opens the checkpoint of each topology that has one in dir. A corrupt checkpoint stops only its own topology.
// The caller must call [Supervisor.AttachLog] next, and [Supervisor.Close] even after an error.
func Open(ctx context.Context, dir statestore.Dir, topologies []*engine.Topology, logger *slog.Logger) (*Supervisor, error) {
	s := &Supervisor{ctx: ctx, dir: dir, logger: logger}
	s.logRunners.Store(new([]*Runner))
	s.assignments.Store(new([]*partitionAssignment))
	names, err := dir.ListTopologies()
	for _, name := range names {
		file, openErr := dir.Open(name)
		if file != nil && file.DetectRollback() != nil {
			logger.Error("results may be repeated", "error", file.DetectRollback())
		}
		s.putLogRunner(name, deployment.FindTopology(topologies, name), file, openErr)
	}
	return s, err
}

// AttachLog sets the log that the runners read, and the appender for their spouts.
func (s *Supervisor) AttachLog(log *wal.Log, appender Appender) { s.log, s.appender = log, appender }

// Start starts the topologies on the log, and joins the groups of partitioned.
func (s *Supervisor) Start(partitioned []*engine.Topology) {
	s.started = true
	s.startLogRunners()
	s.PruneCaches(partitioned)
	s.SyncGroups(partitioned)
}

// IsStarted reports whether [Supervisor.Start] was called.
func (s *Supervisor) IsStarted() bool { return s.started }

// Stop stops every runner permanently.
func (s *Supervisor) Stop() {
	s.ChangeMu.Lock() // never unlocked, so that nothing starts them again
	stopRunners(s.LogRunners()...)
	s.SyncGroups(nil)
}

// Close closes the checkpoint files.
func (s *Supervisor) Close() error {
	for _, r := range s.LogRunners() {
		r.closeFile()
	}
	return nil
}

func (s *Supervisor) startLogRunners() {
	for _, r := range s.LogRunners() {
		s.startRunner(r)
	}
}

// startRunner does nothing if r is running, removed, corrupt or paused, or the supervisor is not started.
func (s *Supervisor) startRunner(r *Runner) {
	if !s.started || r.IsRunning() || r.Topology == nil || r.CorruptionError() != nil || s.dir.IsPaused(r.Name) {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	logger := r.Source.attach(ctx, r.File, s.logger)
	var running sync.WaitGroup
	running.Go(func() { r.Topology.Run(ctx, r.Source, r.Store(), logger) })
	r.stop.Store(new(func() { cancel(); running.Wait() }))
}

// WhileStopped stops r, or the runner that has replaced it, calls change unless that is nil, and restarts the runner.
func (s *Supervisor) WhileStopped(r *Runner, change func(*Runner) error) (err error) {
	s.ChangeMu.Lock()
	defer s.ChangeMu.Unlock()
	if r, err = s.findSuccessor(r); err != nil {
		return err
	}
	r.changeMu.Lock()
	defer r.changeMu.Unlock()
	if r.revoked {
		return operation.Reject("%s %w", r, ErrPartitionRevoked)
	}
	stopRunners(r)
	if change != nil && r.File != nil { // a paused partition has not seen other workers' commits
		err = r.Source.refresh(s.ctx, r.File)
	}
	if change != nil && err == nil {
		err = change(r)
	}
	if r, removedErr := s.findSuccessor(r); removedErr == nil { // change may have replaced r
		s.startRunner(r)
	}
	return err
}

// WhileAllStopped calls f while every runner on the log is stopped.
func (s *Supervisor) WhileAllStopped(f func() error) error {
	s.ChangeMu.Lock()
	defer s.ChangeMu.Unlock()
	stopRunners(s.LogRunners()...)
	defer s.startLogRunners()
	return f()
}

// SetPaused pauses or resumes all of a topology's runners. The setting persists across restarts.
func (s *Supervisor) SetPaused(topology string, paused bool) error {
	err := s.dir.SetPaused(topology, paused)
	for _, r := range s.AllRunners() {
		if err == nil && r.Name == topology {
			if err = s.WhileStopped(r, nil); errors.Is(err, ErrPartitionRevoked) {
				err = nil
			}
		}
	}
	return err
}
