package engine

import (
	"sync"
	"sync/atomic"

	"example.com/headgate/internal/engine/state"
)

// pendingBytes limits the entries between the cursor and the read position, which stay in memory for replays.
const pendingBytes = 32 << 20

// pendingEntries holds the roots of the entries that were read and that the cursor has not passed, in order.
type pendingEntries struct {
	unacked atomic.Int64
	bytes   atomic.Int64

	order      int64 // of the last entry added
	unanchored root  // only collects the dead letters of unanchored tuples

	mu    sync.Mutex
	roots [][]root
	next  uint64 // the cursor once all of them are done
}

func (r *root) size() int64 { return int64(len(r.Payload) + tupleOverhead) }

// add creates and returns a root for each entry. next is the source position after entries.
func (p *pendingEntries) add(entries []Entry, next uint64) []root {
	roots := make([]root, len(entries))
	for i, e := range entries {
		p.order = max(p.order+1, e.Received)
		roots[i].treeOrigin = treeOrigin{Entry: e, version: e.Received, order: p.order, tuple: e.ID}
		if a := e.Partition; a != nil {
			roots[i].version, roots[i].tuple = a.Version, a.TupleID
		}
	}
	p.addRoots(roots, next)
	return roots
}

func (p *pendingEntries) addRoots(roots []root, next uint64) {
	var bytes int64
	for i := range roots {
		bytes += roots[i].size()
	}
	p.unacked.Add(int64(len(roots)))
	p.bytes.Add(bytes)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next = max(p.next, next); len(roots) > 0 {
		p.roots = append(p.roots, roots)
	}
}

// oldestReceived returns the receive time of the first pending entry, in microseconds, or 0 if there is none.
func (p *pendingEntries) oldestReceived() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.roots) == 0 {
		return 0
	}
	return p.roots[0][0].Received
}

// advanceCursor moves c.Cursor past the leading entries that are fully acked, and adds their dead letters to c.
func (p *pendingEntries) advanceCursor(c *state.Checkpoint) {
	p.unanchored.mu.Lock()
	c.Dead, p.unanchored.deadLetters = append(c.Dead, p.unanchored.deadLetters...), nil
	p.unanchored.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	var bytes int64
	var last *root // of a partition
	defer func() {
		if p.bytes.Add(-bytes); last != nil {
			c.Last = &state.EntryTimes{Received: last.Received, Version: last.Partition.Version}
		}
	}()
	for ; len(p.roots) > 0; p.roots[0], p.roots = nil, p.roots[1:] {
		for ; len(p.roots[0]) > 0; p.roots[0] = p.roots[0][1:] {
			r := p.roots[0][0].findLatestReplay()
			if !r.done.Load() {
				c.Cursor = r.Seq
				return
			}
			if r.redriveTarget != nil {
				r.deadLetters = r.redriveTarget.filterDeadLetters(r.deadLetters)
			}
			if c.Dead = append(c.Dead, r.deadLetters...); r.Partition != nil {
				last = r
			}
			bytes += r.size()
		}
	}
	c.Cursor = p.next
}
