package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/retry"
	"example.com/headgate/pipeline"
)

// boltTask implements [pipeline.Task]. One goroutine runs its executor.
type boltTask struct {
	taskInfo
	public pipeline.Task
	g      *generation
	ctx    context.Context
	queue  *queue

	call             func(tuples []*trackedTuple) error
	batchSize        int
	manual           bool
	indivisibleBatch bool // a batch is one tree's tuples, and is never bisected
	closers          []func()
	flusher          func() error
	commands         chan func() // functions to run on the task's goroutine, between tuples
	draining         signal
	operator         *keyedOperator // for a stateful bolt
	out              outputBuffer
	router           *router
	monitor          callMonitor
	unacked          unackedTuples
}

func (g *generation) newTask(n *node, index int) *boltTask {
	t := &boltTask{
		taskInfo: g.newTaskInfo(n, index), g: g, ctx: g.ctx, queue: newQueue(), out: outputBuffer{node: n},
		commands: make(chan func()), draining: newSignal(),
	}
	*handle.Pointer(&t.public), *handle.Pointer(&t.out.public) = t, &t.out
	return t
}

func (t *boltTask) Context() context.Context { return t.ctx }

func (t *boltTask) OnClose(f func()) { t.closers = append(t.closers, f) }

func (t *boltTask) OnTick(interval time.Duration, f func() error) {
	go func() {
		for retry.Sleep(t.ctx, interval) {
			t.runOnTask(func() { t.callHook("a tick", f) })
		}
	}()
}

func (t *boltTask) OnFlush(f func() error) { t.flusher = f }

// runOnTask runs f on the task's goroutine. It returns false if the generation ends first.
func (t *boltTask) runOnTask(f func()) bool {
	done := make(chan struct{})
	select {
	case t.commands <- func() { f(); close(done) }:
		select {
		case <-done:
		case <-t.ctx.Done():
		}
	case <-t.ctx.Done():
	}
	return t.ctx.Err() == nil
}

// callHook calls a tick or flush hook under the watchdog. An error is only logged: the bolt's unacked tuples will time
// out.
func (t *boltTask) callHook(hookName string, f func() error) {
	t.monitor.begin([]*trackedTuple{})
	defer t.monitor.end()
	if err := recoverPanic(f); err != nil && t.ctx.Err() == nil {
		t.node.stats.recordFailure(err)
		t.Logger().Error(hookName+" failed", "error", err)
	}
}

func (t *boltTask) run() {
	defer func() {
		for _, f := range slices.Backward(t.closers) {
			if err := recoverPanic(func() error { f(); return nil }); err != nil {
				t.Logger().Error("closing failed", "error", err)
			}
		}
	}()
	if err := recoverPanic(func() error { return t.open(t.node.executor) }); err != nil {
		t.g.cancel(fmt.Errorf("opening bolt %q: %w", t.node.Name, err))
		return
	}
	var tuples []*trackedTuple
	for {
		select {
		case <-t.queue.arrived:
			tuples = t.queue.take(tuples)
			t.processTuples(tuples)
		case <-t.draining:
		case f := <-t.commands:
			f()
		case <-t.ctx.Done():
			return
		}
		if t.flusher != nil && t.g.draining.Load() {
			t.callHook("a flush", t.flusher)
		}
	}
}

// processTuples executes tuples in batches. It flushes emissions at the end, and about every millisecond for a slow
// bolt.
func (t *boltTask) processTuples(tuples []*trackedTuple) {
	since, batches := time.Now(), 0
	defer t.node.stats.addBusyTime(since)
	t.node.stats.sampler.sampleTuples(tuples, since)
	for len(tuples) > 0 && t.ctx.Err() == nil {
		n := t.nextBatchSize(tuples)
		t.executeBatch(tuples[:n])
		tuples = tuples[n:]
		// The clock costs as much as a fast bolt, so it is read after 1, 2, 4... batches.
		if batches++; batches&(batches-1) == 0 && time.Since(since) > time.Millisecond {
			t.router.flush()
			since, batches = time.Now(), 0
		}
	}
	t.router.flush()
}

// nextBatchSize returns how many of tuples to execute together. A tuple that has failed before runs alone, so that
// another failure is not counted against other tuples.
func (t *boltTask) nextBatchSize(tuples []*trackedTuple) int {
	n := min(t.batchSize, len(tuples))
	if t.g.failureCounts.isActive() {
		if i := slices.IndexFunc(tuples[:n], func(tuple *trackedTuple) bool { return t.g.failureCounts.get(t.node, tuple).count > 0 }); i >= 0 {
			n = max(i, 1)
		}
	}
	for t.node.gathers && (t.batchSize > 1 || t.indivisibleBatch) && n < len(tuples) && tuples[n].root == tuples[n-1].root {
		n++
	}
	return n
}

// executeBatch calls the bolt on batch. Afterwards each tuple is acked, a dead letter, or held by a manual bolt.
func (t *boltTask) executeBatch(batch []*trackedTuple) {
	t.node.stats.executed.Add(uint64(len(batch)))
	if t.manual {
		t.unacked.addTuple(batch[0])
	}
	if !t.executeWithRetries(batch) || t.manual {
		return
	}
	t.sendEmissions(batch)
	for _, tuple := range batch {
		t.g.ack(tuple)
	}
}

func (t *boltTask) sendEmissions(batch []*trackedTuple) {
	emissions := t.out.emissions
	for _, e := range emissions {
		parents := batch
		if e.parent != nil {
			parents = []*trackedTuple{e.parent}
		}
		t.router.emit(t, e, parents, int(parents[0].size)*len(batch)/len(emissions))
	}
	t.out.clear()
}

// recoverPanic turns a panic in f into an error.
func recoverPanic(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			if cause, ok := r.(error); ok && pipeline.IsPermanent(cause) {
				err = cause
			} else {
				err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
			}
		}
	}()
	return f()
}
