package engine

import (
	"context"
	"sync"
	"sync/atomic"
)

// progress publishes the cursor to Status and Await.
type progress struct {
	commits                         atomic.Uint64
	acked, committed, awaitedCursor atomic.Uint64 // committed: and none of its results is still in the outbox
	commitRequested                 signal        // Await is waiting

	mu               sync.Mutex
	committedChanged chan struct{} // closed and replaced at each commit
}

// isAwaited reports whether an Await call would return once cursor is committed.
func (p *progress) isAwaited(cursor uint64) bool {
	awaitedCursor := p.awaitedCursor.Load()
	return p.committed.Load() < awaitedCursor && awaitedCursor <= cursor
}

func (p *progress) publishCommit(cursor uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.committed.Store(cursor)
	close(p.committedChanged)
	p.committedChanged = make(chan struct{})
}

// Await blocks until the results of every entry before seq are delivered and checkpointed.
func (t *Topology) Await(ctx context.Context, seq uint64) error {
	p := &t.progress
	for {
		p.mu.Lock()
		moved, reached := p.committedChanged, p.committed.Load() >= seq
		p.mu.Unlock()
		if reached {
			return nil
		}
		p.awaitedCursor.Store(seq)
		p.commitRequested.notify()
		select {
		case <-moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
