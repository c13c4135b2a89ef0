package bolts_test

import (
	"context"
	"log/slog"
	"strings"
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

// fixture runs one bolt on a fake clock, which starts at 2000-01-01T00:00:00Z. The log's streams are a and b.
type fixture struct {
	memlog.Log
	statestore.Memory
	t        testing.TB
	spec     pipeline.Spec
	topology *engine.Topology
	stop     func()

	mu      sync.Mutex
	emitted []string
}

var logStreams = engine.Environment{Streams: []pipeline.Schema{{Name: "a"}, {Name: "b"}}}

func withBolt(t *testing.T, bolt pipeline.Bolt, test func(r *fixture)) {
	withTopology(t, func(s *pipeline.Spec) pipeline.BoltOption {
		return s.Bolt("bolt", bolt, pipeline.From("a"), pipeline.From("b"))
	}, test)
}

// withTopology records the stream that build returns.
func withTopology(t *testing.T, build func(*pipeline.Spec) pipeline.BoltOption, test func(r *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		r := &fixture{t: t, spec: pipeline.Spec{Name: "test"}}
		r.spec.Bolt("record", pipeline.Auto(r.record), build(&r.spec))
		r.start()
		defer func() { r.stop() }()
		test(r)
	})
}

func (r *fixture) record(_ context.Context, t *pipeline.Tuple, _ *pipeline.Output) error {
	encoded, err := t.JSON()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.emitted = append(r.emitted, string(encoded))
	return err
}

func (r *fixture) start() {
	var err error
	r.topology, err = engine.Compile(r.spec, logStreams)
	require.NoError(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.topology.Run(ctx, &r.Log, &r.Memory, slog.New(slog.DiscardHandler)) })
	r.stop = func() { cancel(); running.Wait() }
}

// Tests write a time of the day before the clock starts as @12:00:00~.
var (
	longTimes  = strings.NewReplacer("@", `"1999-12-31T`, "~", `Z"`)
	shortTimes = strings.NewReplacer(`"1999-12-31T`, "@", `Z"`, "~")
)

func (r *fixture) post(stream string, payloads ...string) {
	for _, payload := range payloads {
		r.Add(stream, longTimes.Replace(payload), time.Now())
	}
}

func (r *fixture) waitForLog() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	require.NoError(r.t, r.topology.Await(ctx, r.End()))
}

// takeEmitted returns what was emitted since the last call, once the topology has caught up.
func (r *fixture) takeEmitted() (emitted []string) {
	r.waitForLog()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, payload := range r.emitted {
		emitted = append(emitted, shortTimes.Replace(payload))
	}
	r.emitted = nil
	return emitted
}

func (r *fixture) expect(expected ...string) {
	r.t.Helper()
	assert.Equal(r.t, expected, r.takeEmitted())
}

// expectDeadLetters checks that the error of the ith dead letter contains expected[i].
func (r *fixture) expectDeadLetters(expected ...string) {
	r.t.Helper()
	r.waitForLog()
	letters := r.DeadLetters()
	require.Len(r.t, letters, len(expected))
	for i, letter := range letters {
		assert.Contains(r.t, letter.Error, expected[i])
	}
}
