package engine

import (
	"context"

	"example.com/headgate/internal/retry"
)

// intake starts a tuple tree for each entry of the source, while the topology has capacity.
type intake struct {
	g       *generation
	router  *router
	next    uint64  // the first entry that it has not sent
	unsent  []Entry // entries that were read but not sent, starting at next
	readEnd uint64  // the position to read from once unsent is empty
	buffer  []Entry
}

func (g *generation) newIntake(cursor uint64) *intake {
	return &intake{g: g, router: g.newRouter(), next: cursor}
}

// sendEntries waits for entries and for capacity, sends up to limit entries, and returns their count. It returns early
// if ctx ends.
func (in *intake) sendEntries(ctx context.Context, limit int) int {
	if len(in.unsent) == 0 {
		clear(in.buffer)
		in.buffer, in.readEnd = in.readEntries(ctx)
		in.unsent = in.buffer
	}
	n := min(len(in.unsent), limit, in.g.waitForCapacity(ctx))
	if in.next = in.readEnd; n < len(in.unsent) {
		in.next = in.unsent[n].Seq
	}
	roots := in.g.pending.add(in.unsent[:n], in.next)
	for i := range roots {
		in.router.sendRoot(&roots[i], nil)
	}
	if in.router.flush(); in.g.Group() != nil {
		in.g.spouts[0].stats.emitted.Add(uint64(n))
	}
	in.unsent = in.unsent[n:]
	return n
}

// readEntries returns the next entries and the position after them. It retries until ctx ends, so no entry is skipped.
func (in *intake) readEntries(ctx context.Context) ([]Entry, uint64) {
	for attempt := 0; ; attempt++ {
		entries, next, err := in.g.source.Read(ctx, in.next, in.buffer[:0])
		if err == nil {
			in.g.readError.clear()
			return entries, next
		}
		if ctx.Err() == nil {
			in.g.readError.report(in.g.log, "cannot read entries: waiting and retrying", err)
		}
		if !retry.Sleep(ctx, retry.Backoff(attempt)) {
			return nil, in.next
		}
	}
}

// waitForCapacity blocks until more entries may be pending, and returns how many. It returns 0 if ctx ends.
func (g *generation) waitForCapacity(ctx context.Context) int {
	for {
		// A micro-batch frees no memory before it ends, so sendMicroBatch checks the shared budget instead.
		if capacity := g.maxPending - int(g.pending.unacked.Load()); capacity > 0 && g.pending.bytes.Load() < pendingBytes && (g.usesMicroBatches || !g.isOverMemoryLimit()) {
			return capacity
		}
		select {
		case <-g.capacityFreed:
		case <-ctx.Done():
			return 0
		}
	}
}
