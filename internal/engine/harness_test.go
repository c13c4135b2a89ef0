package engine_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/memlog"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/pipeline"
)

type number struct {
	N int `json:"n"`
}

var numbers = pipeline.NewStream[number]("numbers")

// testEngine runs a topology on an in-memory log and state store, with fault injection, inside a synctest bubble.
type testEngine struct {
	memlog.Log
	statestore.Memory
	t        *testing.T
	topology *engine.Topology
	stop     func()

	readPosition          atomic.Uint64 // where the topology last read
	appendsFail, diskFull atomic.Bool   // the log's appends fail; the commits fail
}

// runTopology builds a topology, and runs test against it on a fake clock.
func runTopology(t *testing.T, build func(*pipeline.Spec), test func(*testing.T, *testEngine)) {
	synctest.Test(t, func(t *testing.T) {
		spec := pipeline.Spec{Name: "test"}
		build(&spec)
		w := &testEngine{t: t}
		w.start(spec)
		defer func() { w.stop() }()
		test(t, w)
	})
}

func (w *testEngine) start(spec pipeline.Spec) {
	var err error
	w.topology, err = engine.Compile(spec, engine.Environment{Streams: []pipeline.Schema{numbers.Describe(), {Name: "any"}}})
	require.NoError(w.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.topology.Run(ctx, w, w, slog.New(slog.DiscardHandler)) })
	w.stop = func() { cancel(); running.Wait() }
}

func (w *testEngine) restart() {
	w.stop()
	w.start(w.topology.Spec())
}

func (w *testEngine) append(stream, payload string) { w.Add(stream, payload, time.Now()) }

// appendNumbers appends the numbers from 1 to n.
func (w *testEngine) appendNumbers(n int) {
	for i := range n {
		w.append("numbers", fmt.Sprintf(`{"n":%d}`, i+1))
	}
}

func (w *testEngine) waitForCatchUp() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	require.NoError(w.t, w.topology.Await(ctx, w.End()))
}

func (w *testEngine) Read(ctx context.Context, from uint64, dst []engine.Entry) ([]engine.Entry, uint64, error) {
	w.readPosition.Store(from)
	return w.Log.Read(ctx, from, dst)
}

func (w *testEngine) Append(ctx context.Context, emissions []pipeline.Emission) (pipeline.ID, error) {
	if w.appendsFail.Load() {
		return pipeline.ID{}, pipeline.Outage(errBroken)
	}
	return w.Log.Append(ctx, emissions)
}

func (w *testEngine) Commit(c state.Checkpoint) error {
	if w.diskFull.Load() {
		return errBroken
	}
	return w.Memory.Commit(c)
}

func (w *testEngine) deadPayloads() (payloads []string) {
	for _, d := range w.DeadLetters() {
		payloads = append(payloads, string(d.Payload))
	}
	return payloads
}

// recorder records what bolts get.
type recorder[T any] struct {
	mu     sync.Mutex
	values []T
}

func (s *recorder[T]) add(value T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values = append(s.values, value)
}

func (s *recorder[T]) all() []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.values)
}

func newRecordingBolt(into *recorder[int]) pipeline.Auto {
	return func(_ context.Context, t *pipeline.Tuple, _ *pipeline.Output) error {
		into.add(getNumber(t))
		return nil
	}
}

func getNumber(t *pipeline.Tuple) int {
	value, _ := t.Field("n")
	return int(value.(int64))
}

func countOccurrences[T comparable](values []T, value T) int {
	return len(slices.DeleteFunc(values, func(v T) bool { return v != value }))
}
