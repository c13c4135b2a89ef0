package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/value"
)

const (
	// microBatchBytes is the approximate size of the tuples that stateful bolts buffer before a micro-batch ends.
	microBatchBytes = 16 << 20
	// idleCommitInterval is how often a watermark that advanced without any call is committed.
	idleCommitInterval = 10 * time.Second
	// maxCommitInterval is the longest time between commits under a backlog.
	maxCommitInterval = 8 * time.Second
)

// microBatchRunner runs a stateful topology. Each micro-batch has three steps:
//
//  1. Send the outbox and then the source's entries. Stateless bolts run at once; stateful bolts only buffer tuples.
//  2. Once no more tuples can reach them, run each stateful bolt on its buffer, in log order.
//  3. Drain: wait until every tuple tree is acked. With a manual or gathering upstream bolt, this comes before step 2.
//
// State then reflects exactly the entries before the cursor. After some micro-batches it is committed together with the
// cursor, the outbox and the dead letters. Only then is that part of the outbox sent.
type microBatchRunner struct {
	*generation
	intake         *intake
	outbox         *state.Outbox
	bolts          []*boltState
	batchLimit     int // tuple trees in one micro-batch; it adapts to keep the buffers near microBatchBytes
	outboxPageSize int

	checkpoint     state.Checkpoint
	changed        bool // since the last commit
	watermarkMoved bool
	lastCommit     time.Time
	// The next commit is at commitDue if the cursor has reached backlogEnd, the source's end at the last commit.
	// Otherwise it is at commitDeadline.
	commitDue, commitDeadline time.Time
	backlogEnd                uint64
	// pendingCursors holds the cursors of recent commits. Each commit moves results past one stateful bolt. When
	// len(pendingCursors) > maxDepth, all results up to pendingCursors[0] are delivered.
	pendingCursors []uint64
	maxDepth       int
}

func (g *generation) runMicroBatches(intakeCtx context.Context, cursor uint64, outbox *state.Outbox) error {
	g.capacityFreed = g.acked // one goroutine waits for both
	r := &microBatchRunner{generation: g, intake: g.newIntake(cursor), outbox: outbox, batchLimit: 64, outboxPageSize: 1, lastCommit: time.Now()}
	r.checkpoint.Cursor, r.commitDue = cursor, time.Now().Add(checkpointInterval)
	for _, n := range g.nodes {
		if n.state != nil {
			b, err := g.loadBoltState(g.store, n)
			if err == nil && !b.TextKeys {
				var moved bool
				moved, err = g.migrateKeys(b)
				r.changed = r.changed || moved
			}
			if err == nil && b.PendingToken != 0 && n.state.Fence != nil {
				if err = g.checkFence(b); err == nil && len(b.ReemitFrom) == 0 { // otherwise the re-emitted state must be committed first
					err = g.writeFencingToken(b)
				}
			}
			if err != nil {
				return err
			}
			r.bolts, r.maxDepth = append(r.bolts, b), max(r.maxDepth, int(n.stateDepth)+1)
		}
	}
	for last := false; !last; {
		sent, idle, err := r.sendMicroBatch(intakeCtx)
		early := err == nil && r.flushToStatefulBolts()
		if !early {
			err = errors.Join(err, r.drainAndLockParking())
		}
		if err != nil {
			return err
		}
		last = intakeCtx.Err() != nil
		commit := last || !time.Now().Before(r.nextCommit()) || r.progress.isAwaited(r.intake.next) && !r.outbox.HasPending ||
			len(r.checkpoint.Dead) >= maxUncommittedDeadLetters
		start := time.Now()
		err = r.processStatefulBolts(sent, idle, commit)
		processingTime := time.Since(start)
		if err == nil && early {
			err = r.drainAndLockParking()
		}
		items, parked := r.parking.takeChanges()
		if err = cmp.Or(err, r.writeBatch(items)); err != nil {
			return err
		}
		r.changed = r.changed || len(items) > 0 || sent > 0 || r.checkpoint.Cursor != r.intake.next
		r.pending.advanceCursor(&r.checkpoint)
		if r.progress.acked.Store(r.checkpoint.Cursor); commit {
			if err := r.commitIfChanged(last, time.Now().Add(-processingTime)); err != nil {
				return err
			}
		}
		r.parking.unlock()
		if !g.isStateful() && !last && !parked && !r.outbox.HasPending && !r.changed {
			return nil // the outbox is empty, so restart as a stateless generation
		}
	}
	return context.Cause(g.ctx)
}

func (r *microBatchRunner) nextCommit() time.Time {
	if r.intake.next < r.backlogEnd {
		return r.commitDeadline
	}
	return r.commitDue
}

// scheduleCommit sets the next commit time in proportion to the duration of the last commit, which started at began. A
// longer interval amortizes that cost, because a key costs as much for one change as for many.
func (r *microBatchRunner) scheduleCommit(began time.Time) {
	now := time.Now()
	took := now.Sub(began)
	r.commitDue = now.Add(min(max(checkpointInterval, 4*took), 8*checkpointInterval))
	r.commitDeadline, r.backlogEnd = now.Add(min(max(checkpointInterval, 32*took), maxCommitInterval)), r.source.End()
}

// sendMicroBatch sends one micro-batch. It returns the number of tuple trees, and how long the source had no new
// entries.
func (r *microBatchRunner) sendMicroBatch(intakeCtx context.Context) (sent int, idle time.Duration, err error) {
	deadline := r.nextCommit()
	ctx, cancel := context.WithDeadline(intakeCtx, deadline)
	defer cancel()
	go func() {
		select {
		case <-r.progress.commitRequested:
			cancel()
		case <-ctx.Done():
		}
	}()
	var caughtUp time.Time
	for err == nil && ctx.Err() == nil && sent < r.batchLimit && max(r.bufferedBytes.Load(), r.pending.bytes.Load()) < microBatchBytes && !r.isOverMemoryLimit() {
		n := 0
		if r.outbox.HasPending {
			n, err = r.sendOutbox(ctx, r.batchLimit-sent)
		} else if r.progress.isAwaited(r.intake.next) || r.nextCommit().Before(deadline) {
			break
		} else {
			if caughtUp.IsZero() && r.intake.next >= r.source.End() {
				caughtUp = time.Now()
			}
			n = r.intake.sendEntries(ctx, r.batchLimit-sent)
		}
		sent += n
	}
	if !caughtUp.IsZero() {
		idle = time.Since(caughtUp)
	}
	return sent, idle, err
}

// processStatefulBolts runs each stateful bolt on its buffered tuples. commit is true if a checkpoint follows.
func (r *microBatchRunner) processStatefulBolts(sent int, idle time.Duration, commit bool) error {
	if buffered := int(r.bufferedBytes.Swap(0)); buffered > microBatchBytes {
		r.batchLimit = max(1, sent*microBatchBytes/buffered)
	} else if sent == r.batchLimit {
		r.batchLimit *= 2
	}
	r.clearCombiners()
	batchID := r.outbox.NextBatchID()
	for _, b := range r.bolts {
		tuples, err := r.collectBuffered(b.node)
		if err != nil {
			return err
		}
		r.changed = r.changed || len(tuples) > 0
		if tuples, err = r.deferThroughOutbox(b.node, batchID, tuples); err != nil {
			return err
		}
		if commit && len(b.ReemitFrom) > 0 && !r.outbox.HasPending {
			if r.changed, b.changed, err = true, true, r.markStateDirty(b); err != nil {
				return err
			}
		}
		before := b.Watermark
		called, err := r.processMicroBatch(b, batchID, tuples, idle, commit)
		if err != nil {
			return err
		}
		b.changed = b.changed || called
		r.changed, r.watermarkMoved = r.changed || called, r.watermarkMoved || b.Watermark != before
	}
	return nil
}

// commitIfChanged commits the micro-batches so far if they changed anything, and publishes the cursor. began is when
// the work for this commit started.
func (r *microBatchRunner) commitIfChanged(last bool, began time.Time) error {
	defer r.scheduleCommit(began)
	if !r.outbox.HasPending {
		r.pendingCursors = append(r.pendingCursors, r.checkpoint.Cursor)
	}
	if r.changed || len(r.checkpoint.Dead) > 0 || r.watermarkMoved && (last || time.Since(r.lastCommit) > idleCommitInterval) {
		if err := r.commitMicroBatches(); err != nil {
			return err
		}
	}
	switch {
	case slices.ContainsFunc(r.bolts, func(b *boltState) bool { return len(b.ReemitFrom) > 0 }):
		r.pendingCursors = nil
	case !r.outbox.HasPending:
		r.progress.publishCommit(r.checkpoint.Cursor)
		r.pendingCursors = nil
	case len(r.pendingCursors) > r.maxDepth:
		r.progress.publishCommit(r.pendingCursors[0])
		r.pendingCursors = r.pendingCursors[1:]
	}
	return nil
}

func (r *microBatchRunner) commitMicroBatches() error {
	for _, b := range r.bolts {
		if b.changed && b.node.state.Fence != nil {
			if err := r.checkFence(b); err != nil {
				return err
			}
			b.PendingToken = r.outbox.BatchID
		}
		b.changed = false
		if err := r.stageBoltState(b); err != nil {
			return err
		}
	}
	err := errors.Join(r.store.DeleteRange(state.OutboxPrefix, r.outbox.SentKey), r.writeBatch([]state.KeyValue{{Key: state.OutboxProgressKey, Value: value.MustEncode(r.outbox)}}))
	if err == nil {
		err = r.commit(r.checkpoint)
	}
	for _, b := range r.bolts {
		if err == nil && b.node.state.Fence != nil {
			err = r.writeFencingToken(b)
		}
	}
	if err != nil {
		return err
	}
	r.checkpoint.Dead, r.changed, r.watermarkMoved, r.lastCommit = nil, false, false, time.Now()
	return r.outbox.ReleaseCommitted(r.store)
}

// writeBatch stages items in the store. Tasks write only through it. It fails once g has ended, because the next
// generation has then reloaded the checkpoint.
func (g *generation) writeBatch(items []state.KeyValue) error {
	g.staging.Lock()
	defer g.staging.Unlock()
	if g.ctx.Err() != nil || len(items) == 0 {
		return context.Cause(g.ctx)
	}
	slices.SortFunc(items, state.CompareKeys) // writes in key order are faster
	return g.store.WriteBatch(items)
}
