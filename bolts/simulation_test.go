package bolts_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/bolts"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/memlog"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

var seeds = flag.Int("seeds", 30, "how many topologies the simulation runs")

// Event times are whole days, and inclusive intervals end at noon. An idle topology's watermark advances by minutes,
// which therefore changes no result, so the models can ignore it.
const day = 24 * time.Hour

// A seed fixes the topology, the events and the crashes. The order in which goroutines meet the other faults still varies.
func TestResultsAreExactThroughFailuresTimeoutsAndCrashes(t *testing.T) {
	seedCount := uint64(*seeds)
	if testing.Short() {
		seedCount = min(seedCount, 6)
	}
	for seed := range seedCount {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				defer time.Sleep(2 * longestHang) // lets hanging bolts finish before synctest ends
				s := newSimulation(t, seed)
				s.build()
				s.run()
				s.check()
			})
		})
	}
}

type simulation struct {
	*rand.Rand
	t      *testing.T
	faults *faultInjector
	events []testEvent
	spec   pipeline.Spec
	models map[string]*model
	counts map[string]int

	log         memlog.Log
	checkpoints statestore.Memory
	store       counterStore
	mu          sync.Mutex
	delivered   map[pipeline.ID]delivery
}

// delivery is an emission of a stateful bolt, as a downstream bolt receives it.
type delivery struct {
	Bolt    string
	Version int64
	JSON    string
}

// modelStream is a stream's name and the events that it is expected to carry.
type modelStream struct {
	stream string
	events []testEvent
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	s := &simulation{
		Rand: rand.New(rand.NewPCG(seed, 1)), t: t, spec: pipeline.Spec{Name: "simulated", Timeout: simulatedTimeout},
		faults: &faultInjector{random: rand.New(rand.NewPCG(seed, 2)), faulted: map[pipeline.ID]bool{}, remaining: 25},
		models: map[string]*model{}, counts: map[string]int{}, delivered: map[pipeline.ID]delivery{},
		store: counterStore{rows: map[[3]any]sinks.Row{}},
	}
	now, keys, perDay := time.Unix(0, 0).UTC().Add(-s.randomDays(1, 40)), s.randomBetween(1, 5), s.randomBetween(1, 8)
	for i := range s.randomBetween(100, 300) {
		if s.IntN(perDay) == 0 {
			now = now.Add(s.randomDays(1, 2))
		}
		f := testEvent{K: fmt.Sprint("k", s.IntN(keys)), TS: now, V: s.IntN(10), entry: i, right: s.IntN(2) == 0}
		if s.IntN(6) == 0 {
			f.TS = now.Add(-s.randomDays(1, 12))
		}
		s.events = append(s.events, f)
	}
	return s
}

func (s *simulation) randomBetween(low, high int) int { return low + s.IntN(high-low+1) }

func (s *simulation) randomDays(low, high int) time.Duration {
	return time.Duration(s.randomBetween(low, high)) * day
}

// build adds a random chain of stateful bolts for each log stream, merges the two chains, and appends a third.
func (s *simulation) build() {
	from := func(stream string, right bool) modelStream {
		return modelStream{stream, slices.DeleteFunc(slices.Clone(s.events), func(f testEvent) bool { return f.right != right })}
	}
	last := s.addChain(s.addMerge(s.addChain(from("a", false)), s.addChain(from("b", true))))
	s.addBolt("count", s.faults.wrapWithFaults(sinks.Count("totals", "k").Named("v")), last.stream)
	for _, f := range last.events {
		s.counts[fmt.Sprint(f.K, "/", f.V)]++
	}

	// This bolt is nondeterministic, like a call to a service. No model can predict the downstream sums, but a replay
	// must never change a sum that was already delivered.
	randomStream := s.addBolt("dice", pipeline.Auto(func(_ context.Context, _ *pipeline.Tuple, out *pipeline.Output) error {
		out.Emit(testEvent{K: "dice", V: s.faults.randomInt(1000)})
		return nil
	}), "a")
	s.addObserver(s.addBolt("sum", s.faults.wrapWithFaults(runningSum), randomStream))
}

func (s *simulation) addBolt(kind string, bolt pipeline.Bolt, from ...string) (name string) {
	var inputs []pipeline.BoltOption
	for _, stream := range from {
		inputs = append(inputs, pipeline.From(stream))
	}
	name = fmt.Sprint(kind, len(s.spec.Bolts))
	s.spec.Bolt(name, bolt, inputs...)
	return name
}

var runningTotal = pipeline.NewState[int]("")

var runningSum = pipeline.Stateful{Key: byK, Tuple: func(_ context.Context, t *pipeline.Tuple, key *pipeline.Key, out *pipeline.Output) error {
	f, err := pipeline.Value[testEvent](t)
	sum, _ := runningTotal.Get(key)
	f.V += sum
	runningTotal.Set(key, f.V)
	out.Emit(f)
	return err
}}

func (s *simulation) addChain(in modelStream) modelStream {
	for range s.IntN(3) {
		w := bolts.Window{Key: byK, Time: "ts", Values: windowValues}
		size := s.randomBetween(1, []int{3, 6, 40}[s.IntN(3)])
		step := []int{size, s.randomBetween(1, size), (size + 19) / 20}[s.IntN(3)]
		switch s.IntN(8) {
		case 0:
			in = s.addStage("sum", runningSum, runningSumModel(), "ts", "v % 10", in)
		case 1:
			in = s.addStage("dedupe", bolts.Dedupe{Key: pipeline.Names{"k", "ts"}}, dedupeModel(), "ts", "v", in)
		case 2, 3:
			w.Count, w.Every = int64(size), int64(step)
			in = s.addStage("run", w, countWindowModel(w), "start", "sum % 10", in)
		case 4, 5:
			w.Gap, w.Wait, w.Keep = s.randomDays(1, 5), s.randomDays(0, 2), s.randomDays(1, 10)
			in = s.addStage("session", w, sessionModel(w), "start", "sum % 10", in)
		default:
			w.Size, w.Slide, w.Wait, w.Keep = time.Duration(size)*day, time.Duration(step)*day, s.randomDays(0, 2), s.randomDays(1, 10)
			in = s.addStage("window", w, timeWindowModel(w), "start", "sum % 10", in)
		}
	}
	return modelStream{s.addBolt("flaky", s.faults.newFlakyBolt(), in.stream), in.events}
}

func (s *simulation) addMerge(a, b modelStream) modelStream {
	if s.IntN(2) == 0 {
		j := bolts.Join{Key: byK, Time: "ts", Kind: []string{"inner", "left"}[s.IntN(2)], Latest: pipeline.Names{b.stream}}
		if s.IntN(4) > 0 {
			j.Latest, j.Within, j.Keep = nil, s.randomDays(0, 2)+day/2, s.randomDays(0, 20)+day/2
		}
		return s.addStage("join", j, joinModel(j), "left.ts", "right.v ?? 0", a, b)
	}
	p := bolts.Pattern{Key: byK, Time: "ts", Within: s.randomDays(1, 15) + day/2, Wait: s.randomDays(0, 1) * time.Duration(s.randomBetween(1, 12))}
	var predicates []func(testEvent) bool
	final := 0
	for i := range s.randomBetween(1, 4) {
		side, below := s.IntN(3), s.randomBetween(3, 10)
		step := bolts.Step{Stream: []string{a.stream, b.stream, ""}[side], Where: fmt.Sprint("v < ", below), Absent: i > 0 && s.IntN(3) == 0}
		if !step.Absent {
			step.Times, final = int64(max(1, s.IntN(4))), i
		}
		p.Steps = append(p.Steps, step)
		predicates = append(predicates, func(f testEvent) bool { return f.V < below && (side == 2 || f.right == (side == 1)) })
	}
	p.Steps[final].Name = "final"
	return s.addStage("pattern", p, patternModel(p, predicates), "start", "final.v", a, b)
}

// addStage adds a stateful bolt, and a map whose expressions ts and v convert the bolt's emissions to test events.
func (s *simulation) addStage(kind string, bolt pipeline.Bolt, each func(*model, testEvent), ts, v string, inputs ...modelStream) modelStream {
	var streams []string
	var events []testEvent
	for i, in := range inputs {
		streams = append(streams, in.stream)
		for _, f := range in.events {
			f.right = i == 1
			events = append(events, f)
		}
	}
	slices.SortStableFunc(events, func(a, b testEvent) int { return a.entry - b.entry })
	name := s.addBolt(kind, s.faults.wrapWithFaults(bolt), streams...)
	s.models[name] = runModel(events, each)
	s.addObserver(name)
	s.t.Logf("%s reads %v, %d tuples, and should emit %d", name, streams, len(events), len(s.models[name].emitted))
	return modelStream{s.addBolt("map", bolts.Map{Fields: bolts.Pairs("k", "k", "ts", ts, "v", v)}, name), s.models[name].events}
}

func (s *simulation) addObserver(bolt string) {
	s.addBolt("observe", pipeline.Auto(func(_ context.Context, t *pipeline.Tuple, _ *pipeline.Output) error {
		encoded, err := t.JSON()
		s.mu.Lock()
		defer s.mu.Unlock()
		actual := delivery{bolt, t.Version(), string(encoded)}
		if before, exists := s.delivered[t.ID()]; exists && before != actual && !s.t.Failed() {
			s.t.Errorf("a replay changed a delivered result: %+v, and then %+v", before, actual)
		}
		s.delivered[t.ID()] = actual
		return err
	}), bolt)
}

// start runs the topology with a new parallelism for each bolt.
func (s *simulation) start() (_ *engine.Topology, _ *faultyStateStore, stop func()) {
	spec := s.spec
	spec.Bolts, spec.MaxPending = slices.Clone(spec.Bolts), []int{0, 3, 50}[s.IntN(3)]
	for i := range spec.Bolts {
		spec.Bolts[i].Parallelism = s.randomBetween(1, 3)
	}
	topology, err := engine.Compile(spec, engine.Environment{
		Streams: logStreams.Streams, Resources: []engine.NamedResource{{Name: "default", Value: &s.store}},
	})
	require.NoError(s.t, err)
	d := &faultyStateStore{Memory: &s.checkpoints, faults: s.faults}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { topology.Run(ctx, &s.log, d, slog.New(slog.DiscardHandler)) })
	return topology, d, func() { cancel(); running.Wait() }
}

func (s *simulation) run() {
	topology, d, stop := s.start()
	defer func() { stop() }()
	for _, f := range s.events {
		s.log.Add(map[bool]string{false: "a", true: "b"}[f.right], f.String(), time.Now())
		if s.IntN(8) == 0 {
			time.Sleep(time.Duration(s.IntN(3000)) * time.Millisecond)
		}
		if s.IntN(60) == 0 {
			if s.IntN(4) > 0 {
				d.crash()
			}
			stop()
			topology, d, stop = s.start()
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	require.NoError(s.t, topology.Await(ctx, s.log.End()))
}

func (s *simulation) check() {
	s.mu.Lock()
	defer s.mu.Unlock()
	emitted, dead := map[string][]string{}, map[string]int{}
	for _, d := range slices.SortedFunc(maps.Values(s.delivered), func(a, b delivery) int { return cmp.Compare(a.Version, b.Version) }) {
		emitted[d.Bolt] = append(emitted[d.Bolt], d.JSON)
	}
	for _, letter := range s.checkpoints.DeadLetters() {
		dead[letter.Bolt]++
		require.Regexp(s.t, "too late|out of order", letter.Error, letter.Bolt)
	}
	for _, b := range s.spec.Bolts {
		if m := s.models[b.Name]; m != nil {
			if strings.HasPrefix(b.Name, "join") { // unmatched left tuples with the same key and time are emitted in any order
				slices.Sort(m.emitted)
				slices.Sort(emitted[b.Name])
			}
			require.Equal(s.t, m.emitted, emitted[b.Name], "what %s emitted", b.Name)
			require.Equal(s.t, m.deadLetterCount, dead[b.Name], "the dead letters of %s", b.Name)
		}
	}
	assert.Equal(s.t, s.counts, s.store.totals(), "the counts")
}
