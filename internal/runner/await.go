package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/headgate/internal/operation"
)

// Await blocks until every running topology on the log, but for those named in except, has delivered and checkpointed
// the results of every entry that was accepted before the call.
func (s *Supervisor) Await(ctx context.Context, except []string) error {
	end := s.log.End()
	for {
		r, err := s.awaitOneSecond(ctx, end, except) // each attempt sees runners that an operator replaced or stopped
		if err == nil {
			return nil
		}
		status := s.GetStatus(context.WithoutCancel(ctx), r)
		if ctx.Err() != nil {
			return fmt.Errorf("topology %q has not caught up: %w", r.Name, errors.Join(ctx.Err(), errors.New(status.Error)))
		}
		operation.ReportProgress(ctx, min(status.Cursor, end), end)
	}
}

// awaitOneSecond is one attempt of Await. If it times out, it returns the runner that is behind.
func (s *Supervisor) awaitOneSecond(ctx context.Context, end uint64, except []string) (behind *Runner, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, r := range s.LogRunners() {
		if r.Topology == nil || r.CorruptionError() != nil || s.dir.IsPaused(r.Name) || slices.Contains(except, r.Name) {
			continue
		}
		if err := r.Topology.Await(ctx, end); err != nil {
			return r, err
		}
	}
	return nil, nil
}
