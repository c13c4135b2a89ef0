package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/pipeline"
)

// ReplayResult lists the bolts that a replay ran and skipped, and counts its failures.
type ReplayResult struct {
	Ran     []string `json:"ran" doc:"The bolts that wrote or called again."`
	Skipped []string `json:"skipped" doc:"The bolts that could not run without repeating an effect, or that follow one."`
	Failed  int      `json:"failed" doc:"How many tuples failed. No dead letter is kept of them."`
	Error   string   `json:"error,omitempty" doc:"The first of their errors."`
}

// Replay runs the entries in [from, to) through a copy of the topology, to refill a store that has lost their results.
// The topology may be running meanwhile. If calls is true, bolts that call external services run too. Replay calls
// progress with each committed position.
func (t *Topology) Replay(ctx context.Context, source Source, from, to uint64, calls bool, progress func(uint64), logger *slog.Logger) (ReplayResult, error) {
	clone, err := Compile(t.spec, t.env)
	if err != nil {
		return ReplayResult{}, err
	}
	s := &replayStore{cursor: from, progress: progress, ReplayResult: clone.pruneForReplay(calls)}
	if len(s.Ran) == 0 || from >= to {
		return s.ReplayResult, nil
	}
	running, stop := context.WithCancel(ctx)
	go func() { _ = clone.Await(running, to); stop() }() // it fails only once ctx has ended
	clone.Run(running, boundedSource{source, to}, s, logger.With("replay", true))
	return s.ReplayResult, ctx.Err()
}

// pruneForReplay replaces the bolts that a replay must not run, or does not need, with bolts that discard their input.
func (t *Topology) pruneForReplay(calls bool) (r ReplayResult) {
	reached, needed, reemitted := map[*node]bool{}, map[*node]bool{}, map[*node]bool{}
	for _, n := range t.nodes {
		fed := slices.ContainsFunc(n.inputs, func(s *stream) bool { return s.logName != "" || reached[s.producer] })
		reached[n] = fed && n.state == nil && n.role != pipeline.Never && (n.role != pipeline.Call || calls)
		reemitted[n] = n.reemitsState() || slices.ContainsFunc(n.inputs, func(s *stream) bool { return reemitted[s.producer] })
		if needed[n] = reached[n] && n.role != pipeline.Carry; needed[n] {
			r.Ran = append(r.Ran, n.Name)
		} else if n.role != pipeline.Carry && !reemitted[n] {
			r.Skipped = append(r.Skipped, n.Name)
		}
	}
	for _, n := range slices.Backward(t.nodes) {
		for _, s := range n.inputs {
			needed[s.producer] = needed[s.producer] || needed[n] && reached[s.producer]
		}
		if !needed[n] {
			n.executor, n.state, n.gathers = pipeline.Batch(func(context.Context, []*pipeline.Tuple, *pipeline.Output) error { return nil }), nil, false
		}
	}
	t.spouts, t.statefulTaskCount = nil, 0
	return r
}

// boundedSource is a Source that returns no entries at or after end.
type boundedSource struct {
	Source
	end uint64
}

func (b boundedSource) Read(ctx context.Context, from uint64, dst []Entry) ([]Entry, uint64, error) {
	if from >= b.end {
		<-ctx.Done()
		return dst, from, ctx.Err()
	}
	entries, next, err := b.Source.Read(ctx, from, dst)
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Seq >= b.end }), min(next, b.end), err
}

// replayStore is the state store of a replay. It holds no state, and only counts dead letters.
type replayStore struct {
	ReplayResult
	cursor   uint64
	progress func(uint64)
}

func (s *replayStore) Load() (uint64, error)                            { return s.cursor, nil }
func (*replayStore) Get(string) ([]byte, error)                         { return nil, nil }
func (*replayStore) Scan(string, string, int) ([]state.KeyValue, error) { return nil, nil }
func (*replayStore) WriteBatch([]state.KeyValue) error                  { return errors.ErrUnsupported }
func (*replayStore) DeleteRange(string, string) error                   { return errors.ErrUnsupported }

func (s *replayStore) Commit(c state.Checkpoint) error {
	if s.Failed == 0 && len(c.Dead) > 0 {
		s.Error = c.Dead[0].Error
	}
	s.cursor, s.Failed = c.Cursor, s.Failed+len(c.Dead)
	s.progress(c.Cursor)
	return nil
}
