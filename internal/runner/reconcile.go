package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/engine"
)

// CheckState returns an error for each of topologies whose saved state is incompatible with its changes.
func (s *Supervisor) CheckState(topologies []*engine.Topology) (err error) {
	var lastRejected *engine.Topology // its other partitions would give the same error
	for _, r := range s.AllRunners() {
		if t := deployment.FindTopology(topologies, r.Name); t != nil && t != lastRejected && r.File != nil && r.Source.accepts(t) {
			if stateErr := t.CheckState(r.File); stateErr != nil && r.CorruptionError() == nil {
				lastRejected, err = t, errors.Join(err, stateErr)
			}
		}
	}
	return err
}

// ReconcileTopologies runs at startup. It creates a checkpoint for each new topology, and releases each removed topology
// that has no pending work.
func (s *Supervisor) ReconcileTopologies(topologies []*engine.Topology) error {
	if err := errors.Join(s.CheckState(topologies), s.CheckStreams(context.Background(), topologies)); err != nil {
		return err
	}
	for _, r := range s.LogRunners() {
		if r.CorruptionError() != nil {
			s.logger.Error("a topology cannot run; its entries wait in the log", "error", r.CorruptionError())
		} else if r.Topology == nil {
			s.releaseIfDone(r, s.log.End())
		} else if err := s.recordInputStreams(r, s.log.End()); err != nil {
			return err
		}
	}
	err := s.CreateMissing(topologies)
	s.reconciled.Store(err == nil)
	return err
}

// CreateMissing creates a checkpoint and a stopped runner for each of topologies that has none.
func (s *Supervisor) CreateMissing(topologies []*engine.Topology) error {
	for _, t := range topologies {
		if _, notFound := s.FindLogRunner(t.Spec().Name); notFound != nil {
			if err := s.createRunner(t, t.Spec().StartOldest); err != nil {
				return err
			}
		}
	}
	return nil
}

// createRunner creates a checkpoint for t, with its cursor at the oldest retained entry or at the log's end.
func (s *Supervisor) createRunner(t *engine.Topology, startOldest bool) error {
	defer s.RetainLog()()
	name, start := t.Spec().Name, s.log.End()
	if startOldest {
		start = s.log.Oldest()
	}
	if err := s.dir.WriteStreams(name, t.InputStreams()); err != nil {
		return err
	}
	file, err := s.dir.Create(name, start)
	if err == nil {
		s.putLogRunner(name, t, file, nil)
	}
	return err
}

// SwapTopologies stops, at a checkpoint, each runner on the log whose topology differs from the one in topologies, and
// starts the replacements. It returns their names. The caller holds ChangeMu.
func (s *Supervisor) SwapTopologies(ctx context.Context, topologies []*engine.Topology) (names []string) {
	stale := slices.DeleteFunc(slices.Clone(s.LogRunners()), func(r *Runner) bool { return r.Topology == deployment.FindTopology(topologies, r.Name) })
	ctx, cancel := context.WithTimeout(ctx, CatchUpTimeout)
	defer cancel()
	end := s.log.End()
	for _, r := range stale {
		next := deployment.FindTopology(topologies, r.Name)
		if r.IsRunning() && (next == nil || len(s.listDroppedStreams(r, next)) > 0) {
			_ = r.Topology.Await(ctx, end) // let the old version finish the entries that were accepted for it
		}
	}
	stopRunners(stale...)
	for _, r := range stale {
		if next := s.putLogRunner(r.Name, deployment.FindTopology(topologies, r.Name), r.File, r.openErr); next.Topology == nil {
			s.releaseIfDone(next, end)
		} else if err := s.recordInputStreams(next, end); err != nil {
			s.logger.Error("cannot record the streams that a topology reads", "topology", r.Name, "error", err)
		}
		names = append(names, r.Name)
	}
	s.startLogRunners()
	return names
}

// releaseIfDone releases the removed topology r if it has finished every entry before end.
func (s *Supervisor) releaseIfDone(r *Runner, end uint64) {
	if r.File == nil || r.File.HasPendingWork(end) || r.CorruptionError() != nil {
		s.logger.Warn("a removed topology has work left, and keeps the log from being deleted: put it back, or use gateway forget", "topology", r.Name)
	} else if err := s.releaseRunner(r); err != nil {
		s.logger.Error("cannot release a removed topology", "topology", r.Name, "error", err)
	}
}

// releaseRunner removes r, so that its cursor no longer retains the log. Its state stays on disk, in case it is added again.
func (s *Supervisor) releaseRunner(r *Runner) error {
	r.closeFile()
	s.replaceLogRunner(r.Name)
	return s.dir.Release(r.Name)
}

// DeleteRunner removes the stopped runner r and deletes its checkpoint.
func (s *Supervisor) DeleteRunner(r *Runner) error {
	if err := s.releaseRunner(r); err != nil {
		return err
	}
	return s.dir.Delete(r.Name)
}

// RecreateRunner replaces the checkpoint of the stopped runner r with an empty one.
func (s *Supervisor) RecreateRunner(r *Runner, startOldest bool) error {
	r.closeFile()
	s.putLogRunner(r.Name, r.Topology, nil, fmt.Errorf("the reset of topology %q did not finish; reset it again", r.Name))
	if err := s.dir.Delete(r.Name); err != nil {
		return err
	}
	return s.createRunner(r.Topology, startOldest)
}
