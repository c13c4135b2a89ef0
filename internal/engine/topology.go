package engine

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/retry"
	"example.com/headgate/pipeline"
)

const (
	defaultTimeout    = 30 * time.Second
	defaultMaxPending = 16384
	defaultMaxQueries = 256
	maxTasks          = 4096
	defaultBatchSize  = 1024
	maxParallelism    = 1024
)

// Topology is a compiled [Spec].
type Topology struct {
	spec              pipeline.Spec
	env               Environment
	sharedTopology    *Topology // itself, unless it is a partition's copy
	nodes             []*node   // in graph order
	streams           map[string]*stream
	tasks             int
	timeout           time.Duration
	maxPending        int
	spouts            []*spoutNode
	statefulTaskCount int
	queries           *queryPool // nil unless the topology answers queries
	result            *stream    // the stream whose tuples answer a query

	source          Source
	store           state.Store
	log             *slog.Logger
	debug           bool
	staging         sync.Mutex
	failureCounts   failureCounts
	current         atomic.Pointer[generation]
	readError       errorState // of the source
	commitOutage    errorState // of a fence or a commit
	generationError errorState // what ended a generation since the last commit
	watchers        watchers
	progress        progress
}

func newTopology(spec pipeline.Spec, env Environment) *Topology {
	env.MemoryBudget = cmp.Or(env.MemoryBudget, new(MemoryBudget))
	if env.DescribeReset == nil {
		env.DescribeReset = func(_, bolt string) string { return "a reset of " + bolt }
	}
	t := &Topology{spec: spec, env: env, streams: map[string]*stream{},
		timeout: cmp.Or(spec.Timeout, defaultTimeout), maxPending: cmp.Or(spec.MaxPending, defaultMaxPending)}
	t.sharedTopology = t
	t.progress.commitRequested, t.progress.committedChanged = newSignal(), make(chan struct{})
	return t
}

// Spec returns what the topology was compiled from.
func (t *Topology) Spec() pipeline.Spec { return t.spec }

// InputStreams returns the names of the log streams that the topology reads.
func (t *Topology) InputStreams() []string {
	var names []string
	for name, s := range t.streams {
		if s.logName == name && len(s.subscribers) > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Streams lists the names of all the streams that the topology reads or emits.
func (t *Topology) Streams() (names []string) {
	for name, s := range t.streams {
		if name == s.Name && (s.producer != nil || len(s.subscribers) > 0) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Needs returns what the bolts recorded with [pipeline.Declaration.Needs].
func (t *Topology) Needs() (needs []any) {
	for _, n := range t.nodes {
		needs = append(needs, n.needs...)
	}
	return needs
}

func (t *Topology) isStateful() bool { return t.statefulTaskCount > 0 }

func (t *Topology) findNode(name string) *node {
	if i := slices.IndexFunc(t.nodes, func(n *node) bool { return n.Name == name }); i >= 0 {
		return t.nodes[i]
	}
	return nil
}

// Run processes source's entries from the last checkpoint in store, until ctx ends. source must return only the streams
// of [Topology.InputStreams]. After any failure Run logs it and restarts from the checkpoint. When ctx ends, Run
// commits the finished work and returns within seconds, even if a bolt hangs. A logger at debug level logs every tuple.
func (t *Topology) Run(ctx context.Context, source Source, store state.Store, logger *slog.Logger) {
	t.source, t.store = source, store
	t.setLogger(ctx, logger)
	defer t.env.MemoryBudget.addTopology(t)()
	defer t.current.Store(nil)
	defer t.readError.clear()
	defer t.generationError.clear()
	var spouts sync.WaitGroup
	defer waitWithTimeout(&spouts, stopTimeout)
	for _, s := range t.spouts {
		if s.feed != nil {
			t.startSpout(ctx, s, &spouts)
		}
	}
	for attempt := 0; ; attempt++ {
		before := t.progress.commits.Load()
		err := t.runGeneration(ctx)
		if ctx.Err() != nil {
			return
		}
		if t.progress.commits.Load() != before {
			attempt = 0
		}
		if err != nil {
			t.generationError.report(t.log, "starting again from the last checkpoint", err)
		}
		if !retry.Sleep(ctx, retry.Backoff(attempt)) {
			return
		}
	}
}

func (t *Topology) setLogger(ctx context.Context, logger *slog.Logger) {
	t.log, t.debug = logger.With("topology", t.spec.Name), logger.Enabled(ctx, slog.LevelDebug)
}

// waitWithTimeout waits for running, and abandons the goroutines that are still running after limit.
func waitWithTimeout(running *sync.WaitGroup, limit time.Duration) {
	ended, allEnded := context.WithCancel(context.Background())
	go func() { running.Wait(); allEnded() }()
	retry.Sleep(ended, limit)
}
