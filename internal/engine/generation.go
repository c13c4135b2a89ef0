package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/retry"
	"example.com/headgate/pipeline"
)

const (
	// checkpointInterval is the minimum time between commits, whose syncs compete with the log's.
	checkpointInterval = 250 * time.Millisecond
	// stopTimeout is how long a stopping topology waits for its pending entries, and again for its bolts to close.
	stopTimeout = 2 * time.Second
	// maxUncommittedDeadLetters forces a commit when this many dead letters are in memory.
	maxUncommittedDeadLetters = 4096
)

// generation is one run of a topology, from a checkpoint until it stops or fails. It owns its tasks, queues and roots,
// so a bolt that is still running in an ended generation cannot affect any result.
type generation struct {
	*Topology
	ctx     context.Context
	cancel  context.CancelCauseFunc
	tasks   []*boltTask
	running sync.WaitGroup

	pending       pendingEntries
	acked         signal // a tuple tree may have completed
	capacityFreed signal // the intake may send more entries

	usesMicroBatches bool        // a failure then restarts from the checkpoint, instead of replaying one entry
	draining         atomic.Bool // drain is waiting for manual bolts to ack
	bufferedBytes    atomic.Int64
	parking          parking
	query            *queryState // nil unless the generation runs queries
}

// newGeneration starts a goroutine for every task.
func (t *Topology) newGeneration(usesMicroBatches bool, query *queryState) *generation {
	g := &generation{Topology: t, acked: newSignal(), capacityFreed: newSignal(), usesMicroBatches: usesMicroBatches, query: query}
	g.parking = parking{gate: make(chan struct{}, 1), keys: map[*trackedTuple]string{}, changes: map[string][]byte{}}
	g.ctx, g.cancel = context.WithCancelCause(context.Background())
	for _, n := range g.nodes {
		for i := range n.Parallelism {
			g.tasks = append(g.tasks, g.newTask(n, i))
		}
	}
	for _, task := range g.tasks {
		task.router, task.unacked.router = g.newRouter(), g.newRouter()
		context.AfterFunc(g.ctx, task.queue.close)
		g.running.Go(task.run)
	}
	return g
}

// stop cancels the tasks, and waits up to stopTimeout for them to close.
func (g *generation) stop() {
	g.cancel(context.Canceled)
	waitWithTimeout(&g.running, stopTimeout)
}

// runGeneration runs the topology from its last checkpoint until ctx ends, or returns the error that ended the
// generation.
func (t *Topology) runGeneration(ctx context.Context) error {
	t.staging.Lock() // a task of the previous generation may still be writing
	cursor, err := t.store.Load()
	t.staging.Unlock()
	if err == nil {
		err = moveParkedToOutbox(t.store)
	}
	if err != nil {
		return err
	}
	outbox, err := state.LoadOutbox(t.store)
	if err != nil {
		return err
	}
	g := t.newGeneration(t.isStateful() || outbox.HasPending, nil)
	defer g.stop()
	t.current.Store(g)
	g.pending.next = cursor
	t.progress.acked.Store(cursor)
	if g.usesMicroBatches {
		t.progress.publishCommit(cursor - 1) // the outbox may still hold results of earlier entries
	} else {
		t.progress.publishCommit(cursor)
	}
	intakeCtx, stopIntake := context.WithCancel(g.ctx)
	defer stopIntake()
	defer context.AfterFunc(ctx, func() {
		stopIntake()
		retry.Sleep(g.ctx, stopTimeout)
		g.cancel(context.Canceled)
	})()
	go g.runWatchdog()
	if g.usesMicroBatches {
		return g.runMicroBatches(intakeCtx, cursor, outbox)
	}
	go func() {
		for in := g.newIntake(cursor); intakeCtx.Err() == nil; {
			in.sendEntries(intakeCtx, g.maxPending)
		}
	}()
	return g.runStatelessCheckpoints(intakeCtx, state.Checkpoint{Cursor: cursor})
}

// runStatelessCheckpoints advances the cursor of a stateless topology as acks arrive, and commits it periodically.
func (g *generation) runStatelessCheckpoints(intakeCtx context.Context, c state.Checkpoint) error {
	var due <-chan time.Time
	stopped := intakeCtx.Done()
	for committed, last := c.Cursor, false; !last; {
		commit := false
		select {
		case <-g.acked:
		case <-g.progress.commitRequested:
		case <-due:
			commit, due = true, nil
		case <-stopped:
			stopped = nil
		case <-g.ctx.Done():
			last = true
		}
		last = last || stopped == nil && g.pending.unacked.Load() == 0
		if len(c.Dead) < maxUncommittedDeadLetters {
			g.pending.advanceCursor(&c)
		}
		g.progress.acked.Store(c.Cursor)
		g.capacityFreed.notify()
		if c.Cursor == committed && len(c.Dead) == 0 {
			continue
		}
		if commit || last || len(c.Dead) >= maxUncommittedDeadLetters || g.progress.isAwaited(c.Cursor) {
			err := g.commit(c)
			if err == nil {
				g.progress.publishCommit(c.Cursor)
				committed, c.Dead = c.Cursor, nil
				g.acked.notify() // uncommitted dead letters may have held the cursor back
				continue
			} else if pipeline.IsPermanent(err) {
				return err
			}
			g.generationError.report(g.log, "cannot save a checkpoint: retrying", err)
		}
		if due == nil {
			due = time.After(checkpointInterval)
		}
	}
	return context.Cause(g.ctx)
}

func (g *generation) commit(c state.Checkpoint) error {
	if err := g.retryDuringOutage(func() error { return g.store.Commit(c) }); err != nil {
		return err
	}
	for _, letter := range c.Dead {
		if n := g.findNode(letter.Bolt); n != nil {
			n.stats.dead.Add(1)
		}
	}
	g.generationError.clear()
	g.progress.commits.Add(1)
	g.failureCounts.prune(c.Cursor, 10*g.timeout)
	return nil
}
