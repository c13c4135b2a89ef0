package engine

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"example.com/headgate/pipeline"
)

// Status is a topology's progress, and its counts since the process started.
type Status struct {
	// Cursor is the first entry whose results are not all delivered, or 0 until the topology runs.
	Cursor uint64
	// Loaded is false until it has loaded its checkpoint.
	Loaded bool
	// Oldest is the receive time of the first pending entry, in microseconds, or 0.
	Oldest int64
	// Blocker is the error that currently stops the topology from making progress, or nil.
	Blocker       error
	Spouts, Bolts []BoltStatus
}

// BoltStatus is one bolt's wiring and counters.
type BoltStatus struct {
	Name, Use                       string
	Parallelism                     int
	Stateful                        bool
	Inputs                          []pipeline.Input
	Outputs                         []pipeline.Schema
	Executed, Emitted, Failed, Dead uint64
	// Busy is the time that its tasks have spent on tuples, and Queued how full their fullest queue is, up to 1.
	Busy          time.Duration
	Queued        float64
	LastError     error
	MissingFields []MissingField
}

// Status returns the topology's progress and counters. It is safe to call at any time.
func (t *Topology) Status() Status {
	s := Status{Cursor: t.progress.acked.Load()}
	if t.isStateful() {
		s.Cursor = t.progress.committed.Load()
	}
	conditions := []*errorState{&t.generationError, &t.readError, &t.commitOutage}
	for _, n := range t.nodes {
		s.Bolts = append(s.Bolts, n.status())
	}
	for _, spout := range t.spouts {
		s.Spouts = append(s.Spouts, spout.status())
	}
	if g := t.current.Load(); g != nil {
		s.Loaded, s.Oldest = true, g.pending.oldestReceived()
		for _, task := range g.tasks {
			conditions = append(conditions, &task.monitor.outage)
		}
	}
	for _, c := range t.listRunningCopies() {
		if g := c.current.Load(); g != nil {
			for _, task := range g.tasks {
				b := &s.Bolts[task.node.index]
				b.Queued = max(b.Queued, task.queue.utilization())
			}
		}
	}
	for _, condition := range conditions {
		if condition.isActive() {
			s.Blocker = *condition.cause.Load()
		}
	}
	return s
}

func (n *node) status() BoltStatus {
	b := BoltStatus{
		Name: n.Name, Use: n.Use, Parallelism: n.Parallelism, Stateful: n.state != nil, Busy: time.Duration(n.stats.busy.Load()),
		Executed: n.stats.executed.Load(), Emitted: n.stats.emitted.Load(), Failed: n.stats.failed.Load(), Dead: n.stats.dead.Load(),
	}
	b.MissingFields = n.stats.sampler.listMissingFields(n.Name)
	for _, s := range n.inputs {
		own := slices.IndexFunc(s.subscribers, func(to *subscription) bool { return to.node == n })
		b.Inputs = append(b.Inputs, pipeline.Input{Stream: s.Schema, Grouping: s.subscribers[own].Grouping})
	}
	for _, name := range slices.Sorted(maps.Keys(n.outputs)) {
		b.Outputs = append(b.Outputs, n.outputs[name].Schema)
	}
	if err := n.stats.lastError.Load(); err != nil {
		b.LastError = *err
	}
	return b
}

type boltStats struct {
	executed, emitted, failed, dead atomic.Uint64
	busy                            atomic.Int64
	lastError                       atomic.Pointer[error]
	sampler                         fieldSampler
}

func (s *boltStats) addBusyTime(since time.Time) { s.busy.Add(int64(time.Since(since))) }

func (s *boltStats) recordFailure(err error) {
	s.failed.Add(1)
	s.lastError.Store(&err)
}
