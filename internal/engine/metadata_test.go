package engine_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/memlog"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/pipeline"
)

// gatewayLog is one gateway's log: its entry ids depend on number, and every entry has the metadata meta.
type gatewayLog struct {
	*memlog.Log
	number byte
	meta   string
}

func (g gatewayLog) Read(ctx context.Context, from uint64, dst []engine.Entry) ([]engine.Entry, uint64, error) {
	entries, next, err := g.Log.Read(ctx, from, dst)
	for i := range entries {
		entries[i].ID[9], entries[i].Meta = g.number, g.meta
	}
	return entries, next, err
}

// observe runs a topology on one entry, and returns the sorted results of describe for each tuple that reaches the bolt
// end.
func (g gatewayLog) observe(t *testing.T, in pipeline.Schema, payload string, describe func(*pipeline.Task, *pipeline.Tuple) string,
	build func(s *pipeline.Spec, end pipeline.Bolt)) (seen []string) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		spec := pipeline.Spec{Name: "test"}
		build(&spec, pipeline.Manual(func(_ context.Context, tuple *pipeline.Tuple, task *pipeline.Task) error {
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, describe(task, tuple))
			task.Ack(tuple)
			return nil
		}))
		topology, err := engine.Compile(spec, engine.Environment{Streams: []pipeline.Schema{in}})
		require.NoError(t, err)
		g.Log = new(memlog.Log)
		g.Add(in.Name, payload, time.Now())
		ctx, stop := context.WithCancel(t.Context())
		go func() { assert.NoError(t, topology.Await(ctx, g.End())); stop() }()
		topology.Run(ctx, g, new(statestore.Memory), slog.New(slog.DiscardHandler))
	})
	slices.Sort(seen)
	return seen
}

func newRepeatingBolt(n int) pipeline.Auto {
	return func(_ context.Context, t *pipeline.Tuple, out *pipeline.Output) error {
		for range n {
			out.Emit(t)
		}
		return nil
	}
}

func TestDuplicateKeysMatchAcrossGatewaysAndDifferWithinAnEntry(t *testing.T) {
	in := pipeline.From("in")
	keysOn := func(g gatewayLog) []string {
		return g.observe(t, in.Describe(), `{}`, func(_ *pipeline.Task, t *pipeline.Tuple) string { return engine.GetDuplicateKey(t) }, func(s *pipeline.Spec, end pipeline.Bolt) {
			left, right := s.Bolt("left", newRepeatingBolt(300), in), s.Bolt("right", newRepeatingBolt(2), in)
			both := s.Bolt("both", newRepeatingBolt(3), left, right, pipeline.Parallelism(2))
			s.Bolt("one", end, in, left, both)
			s.Bolt("other", end, in)
		})
	}
	keys := keysOn(gatewayLog{number: 1, meta: `{"key":"a-0"}`})
	assert.Equal(t, keys, keysOn(gatewayLog{number: 2, meta: `{"key":"a-0","caller":"x"}`}))
	all := slices.Concat(keys, keysOn(gatewayLog{number: 1, meta: `{"key":"a-1"}`}))
	slices.Sort(all)
	assert.NotEmpty(t, all[0])
	assert.Len(t, slices.Compact(all), 2*(1+300+302*3), "one tuple has one key, at whichever bolt")
	assert.Equal(t, []string{""}, slices.Compact(keysOn(gatewayLog{meta: `{"caller":"x"}`})))
}

func TestAResultOfStateHasNoDuplicateKey(t *testing.T) {
	in := pipeline.From("in")
	keys := gatewayLog{meta: `{"key":"a-0"}`}.observe(t, in.Describe(), `{}`, func(_ *pipeline.Task, t *pipeline.Tuple) string { return engine.GetDuplicateKey(t) }, func(s *pipeline.Spec, end pipeline.Bolt) {
		state := s.Bolt("state", pipeline.Stateful{Tuple: func(_ context.Context, t *pipeline.Tuple, _ *pipeline.Key, out *pipeline.Output) error {
			out.Emit(t)
			return nil
		}}, in)
		s.Bolt("end", end, state, s.Bolt("after", newRepeatingBolt(1), state, in))
	})
	require.Len(t, keys, 3)
	assert.Equal(t, []string{"", ""}, keys[:2])
	assert.NotEmpty(t, keys[2], "the key of the tuple that went past the state")
}

func TestEncodeWithDefaultsAddsTheDefaultedField(t *testing.T) {
	in := pipeline.NewStream[struct {
		At time.Time `json:"at,omitzero" default:"received"`
	}]("in")
	describe := func(_ *pipeline.Task, tuple *pipeline.Tuple) string {
		encoded, err := engine.EncodeWithDefaults(tuple)
		assert.NoError(t, err)
		return string(encoded)
	}
	for payload, expected := range map[string]string{
		`{ } `:                          `{"at":"2000-01-01T00:00:00Z"}`,
		`{"a":{"at":1.0}}`:              `{"a":{"at":1.0},"at":"2000-01-01T00:00:00Z"}`,
		`{"at":"1999-01-01T00:00:00Z"}`: `{"at":"1999-01-01T00:00:00Z"}`,
	} {
		seen := gatewayLog{}.observe(t, in.Describe(), payload, describe, func(s *pipeline.Spec, end pipeline.Bolt) {
			s.Bolt("end", end, in, s.Bolt("on", newRepeatingBolt(1), in))
		})
		assert.Equal(t, []string{expected, expected}, seen)
	}
}
