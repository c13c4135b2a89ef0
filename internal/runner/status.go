package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/retry"
)

// TopologyStatus is one topology's progress.
type TopologyStatus struct {
	Name          string                `json:"name"`
	State         string                `json:"state" doc:"running, waiting, paused, damaged, removed or stopped."`
	Cursor        uint64                `json:"cursor"`
	Backlog       uint64                `json:"backlog" doc:"Entries of any stream from the cursor to the log's end; or the lag of the partitions held."`
	Oldest        time.Time             `json:"oldest,omitzero" doc:"When the entry at the cursor was received."`
	DeadLetters   int64                 `json:"dead_letters"`
	Error         string                `json:"error,omitempty" doc:"Why it waits, or else its last error."`
	Partitions    int                   `json:"partitions,omitzero" doc:"How many its group has among all workers. Absent for a topology that reads the log."`
	Held          []PartitionStatus     `json:"held,omitempty" doc:"The partitions that this worker runs."`
	MissingFields []engine.MissingField `json:"missing_fields,omitempty" doc:"The fields that its bolts read and that no recent tuple had."`
}

// PartitionStatus is one partition's progress.
type PartitionStatus struct {
	Partition   int    `json:"partition"`
	State       string `json:"state" doc:"restoring, or as for a topology."`
	Offset      uint64 `json:"offset" doc:"The first whose results are not all out."`
	Lag         uint64 `json:"lag" doc:"The offsets from there to the partition's end."`
	DeadLetters int64  `json:"dead_letters"`
	Error       string `json:"error,omitempty"`
}

// ListStatuses returns the status of every topology on the log and of every partitioned topology, sorted by name.
func (s *Supervisor) ListStatuses(ctx context.Context) (statuses []TopologyStatus) {
	for _, r := range s.LogRunners() {
		statuses = append(statuses, s.GetStatus(ctx, r))
	}
	for _, a := range *s.assignments.Load() {
		statuses = append(statuses, s.getAssignmentStatus(ctx, a))
	}
	slices.SortStableFunc(statuses, func(a, b TopologyStatus) int { return cmp.Compare(a.Name, b.Name) })
	return statuses
}

// GetStatus returns r's progress. It is safe to call at any time.
func (s *Supervisor) GetStatus(ctx context.Context, r *Runner) TopologyStatus {
	t := TopologyStatus{Name: r.Name, Cursor: s.log.Oldest()}
	var live engine.Status
	blocker := r.CorruptionError()
	if r.File != nil {
		t.Cursor, t.DeadLetters = r.File.CommittedCursor(), r.File.CountDeadLetters()
	}
	if r.IsRunning() && blocker == nil {
		if live = r.Topology.Status(); live.Cursor > 0 {
			t.Cursor = live.Cursor
		} else { // the outbox is not sent yet, and may hold results of earlier entries
			t.Cursor = max(t.Cursor-1, 1)
		}
		blocker = live.Blocker
	}
	t.Backlog = r.CountBacklog(t.Cursor)
	if oldest, err := r.Source.readOldestTime(ctx, t.Cursor, live); err == nil {
		t.Oldest = oldest
	} else if blocker == nil && !r.IsRunning() {
		blocker = err
	}
	if t.State = s.DescribeState(r, blocker); t.State == "running" {
		t.State = r.Source.describeRunning(live)
	}
	lastErr := blocker
	for _, b := range live.Bolts {
		lastErr, t.MissingFields = cmp.Or(lastErr, b.LastError), append(t.MissingFields, b.MissingFields...)
	}
	if lastErr != nil {
		t.Error = retry.TruncateError(lastErr)
	}
	return t
}

// getAssignmentStatus sums the partitions of a. The state and error are the group's, or else those of a blocked partition.
func (s *Supervisor) getAssignmentStatus(ctx context.Context, a *partitionAssignment) TopologyStatus {
	partitionCount, groupErr := a.topology.Group().Status()
	all := TopologyStatus{Name: a.name(), Partitions: partitionCount, State: s.DescribeState(&Runner{Name: a.name(), Topology: a.topology}, groupErr)}
	if groupErr != nil {
		all.Error = retry.TruncateError(groupErr)
	}
	for _, b := range a.topology.Status().Bolts { // the partitions share their bolts' samples
		all.MissingFields = append(all.MissingFields, b.MissingFields...)
	}
	for _, r := range a.listRunners() {
		t := s.GetStatus(ctx, r)
		all.Held = append(all.Held, PartitionStatus{*r.Source.PartitionIndex(), t.State, t.Cursor - 1, t.Backlog, t.DeadLetters, t.Error})
		all.Backlog, all.DeadLetters, all.Error = all.Backlog+t.Backlog, all.DeadLetters+t.DeadLetters, cmp.Or(all.Error, t.Error)
		if all.State == "running" && t.State != "running" && t.State != "restoring" {
			all.State, all.Error = t.State, t.Error
		}
		if !t.Oldest.IsZero() && (all.Oldest.IsZero() || t.Oldest.Before(all.Oldest)) {
			all.Oldest = t.Oldest
		}
	}
	return all
}

// DescribeState returns the value of [TopologyStatus].State for r. blocker is the error that r is waiting on, or nil.
func (s *Supervisor) DescribeState(r *Runner, blocker error) string {
	switch {
	case r.CorruptionError() != nil:
		return "damaged"
	case s.dir.IsPaused(r.Name):
		return "paused"
	case !s.started:
		return "stopped"
	case r.Topology == nil:
		return "removed"
	case blocker != nil:
		return "waiting"
	}
	return "running"
}
