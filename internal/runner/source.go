package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"example.com/headgate/internal/datadir"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/pipeline"
	"example.com/headgate/spout"
	"example.com/headgate/wal"
)

// Source is where a runner's entries come from and where its checkpoints go: the log, or one Kafka partition.
type Source interface {
	engine.Source
	// Oldest returns the position of the first retained entry.
	Oldest() uint64
	// PartitionIndex returns the partition's index, or nil for the log.
	PartitionIndex() *int
	// Describe names the runner of topology on this source, in messages.
	Describe(topology string) string
	// DescribeRange names the entries from first to last, in messages.
	DescribeRange(first, last uint64) string
	// FindSkipTarget returns the position to which `gateway skip` moves cursor. requested is the operator's choice, or 0
	// to skip only unreadable entries. A result that is not above cursor means that there is nothing to skip.
	FindSkipTarget(ctx context.Context, cursor, requested uint64) (uint64, error)
	// CheckReset returns an error if this gateway may not delete the whole checkpoint of topology.
	CheckReset(topology string) error

	// accepts reports whether t reads this kind of source.
	accepts(t *engine.Topology) bool
	// getStore returns the state store, given the runner's local checkpoint file.
	getStore(file *statestore.File) state.Store
	// attach prepares a run that ends with ctx, and returns the logger for it.
	attach(ctx context.Context, file *statestore.File, logger *slog.Logger) *slog.Logger
	// refresh brings file up to date with commits that were made elsewhere.
	refresh(ctx context.Context, file *statestore.File) error
	// readOldestTime returns the receive time of the entry at cursor, or zero if it is not known.
	readOldestTime(ctx context.Context, cursor uint64, status engine.Status) (time.Time, error)
	// describeRunning returns the state of a runner that nothing blocks.
	describeRunning(status engine.Status) string
}

// logSource is the gateway's log, filtered to the streams of one topology.
type logSource struct {
	supervisor *Supervisor // it gets the log after the runners are opened
	streams    []string
}

func (s logSource) Read(ctx context.Context, from uint64, dst []engine.Entry) ([]engine.Entry, uint64, error) {
	return spout.Source{Log: s.supervisor.log, Streams: s.streams}.Read(ctx, from, dst)
}

func (s logSource) Append(ctx context.Context, emissions []pipeline.Emission) (pipeline.ID, error) {
	return s.supervisor.appender.Append(ctx, emissions)
}

func (s logSource) End() uint64                   { return s.supervisor.log.End() }
func (s logSource) Oldest() uint64                { return s.supervisor.log.Oldest() }
func (logSource) PartitionIndex() *int            { return nil }
func (logSource) Describe(topology string) string { return fmt.Sprintf("topology %q", topology) }
func (logSource) CheckReset(string) error         { return nil }

func (logSource) DescribeRange(first, last uint64) string {
	return datadir.Range{From: first, To: last}.String()
}

func (s logSource) FindSkipTarget(ctx context.Context, cursor, requested uint64) (uint64, error) {
	switch end := s.End(); {
	case requested != 0 && (requested <= cursor || requested > end):
		return 0, operation.Reject("nothing to skip: the topology is at entry %d, and the log ends before %d", cursor, end)
	case requested == 0 && cursor < end:
		_, err := s.supervisor.log.Read(ctx, cursor, func(wal.Entry) {})
		if corruption, ok := errors.AsType[*wal.CorruptionError](err); ok {
			return corruption.To + 1, nil
		}
	}
	return requested, nil
}

func (logSource) accepts(t *engine.Topology) bool                 { return t.Group() == nil }
func (logSource) getStore(file *statestore.File) state.Store      { return file }
func (logSource) refresh(context.Context, *statestore.File) error { return nil }
func (logSource) describeRunning(engine.Status) string            { return "running" }

func (logSource) attach(_ context.Context, _ *statestore.File, logger *slog.Logger) *slog.Logger {
	return logger
}

func (s logSource) readOldestTime(ctx context.Context, cursor uint64, _ engine.Status) (time.Time, error) {
	if cursor >= s.End() {
		return time.Time{}, nil
	}
	return spout.ReadReceiveTime(ctx, s.supervisor.log, cursor)
}

// partitionSource is one partition. An entry's position is its offset plus one, and the checkpoint file is only a cache.
type partitionSource struct{ engine.Partition }

func (s partitionSource) PartitionIndex() *int { return new(s.Index()) }

func (s partitionSource) Describe(topology string) string {
	return fmt.Sprintf("partition %d of topology %q", s.Index(), topology)
}

func (partitionSource) DescribeRange(first, last uint64) string {
	return fmt.Sprintf("offsets %d to %d", first-1, last-1)
}

func (s partitionSource) FindSkipTarget(_ context.Context, _, requested uint64) (uint64, error) {
	if requested != 0 {
		return 0, operation.Reject("each partition has its own offsets, so --to does not apply; leave it out, or use --all")
	}
	return s.Oldest(), nil
}

func (partitionSource) CheckReset(topology string) error {
	return operation.Reject("the checkpoint of topology %q belongs to its group; to start from scratch, give its spout another group", topology)
}

func (partitionSource) accepts(t *engine.Topology) bool         { return t.Group() != nil }
func (s partitionSource) getStore(*statestore.File) state.Store { return s.Partition }

func (s partitionSource) attach(ctx context.Context, cache *statestore.File, logger *slog.Logger) *slog.Logger {
	s.Attach(ctx, cache)
	return logger.With("partition", s.Index())
}

func (s partitionSource) refresh(ctx context.Context, cache *statestore.File) error {
	s.Attach(ctx, cache)
	_, err := s.Load()
	return err
}

func (partitionSource) readOldestTime(_ context.Context, _ uint64, status engine.Status) (time.Time, error) {
	if status.Oldest == 0 {
		return time.Time{}, nil
	}
	return time.UnixMicro(status.Oldest).UTC(), nil
}

func (partitionSource) describeRunning(status engine.Status) string {
	if !status.Loaded {
		return "restoring"
	}
	return "running"
}
