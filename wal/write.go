package wal

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"uuid"
)

// groupBytes is the size at which a group commit takes no more batches.
const groupBytes = 1 << 20

// writer is the group commit. Two things always hold:
//
//  1. Append returns nil, and readers see an entry, only after the sync that covers it has succeeded.
//  2. A segment in which a write or a sync failed is never written again. The kernel may have dropped those pages,
//     so a second sync could succeed with the data gone.
//
// Callers join the last group in the queue and wait. One goroutine takes the first, makes it one record and one sync,
// and wakes them all. There is no timer: groups grow by themselves while the sync before them runs.
// Badger's own SyncWrites syncs each transaction in turn, which is a tenth as fast under load.
type writer struct {
	queueMu   sync.Mutex
	queue     []*group
	closed    bool
	arrived   chan struct{}
	rejection atomic.Pointer[error]

	// Used only by the writer goroutine:
	active         *segment // nil after a failed write, until a new segment is created
	lastTime       int64
	nonce          uint64
	buffer         []byte
	fragmentBuffer []byte
}

type group struct {
	record
	batches [][]byte // not copied: their callers are blocked until done is closed
	size    int
	done    chan struct{}
	err     error
}

// Append returns the id of the batch's first entry once the batch is on disk. The batch may then be Reset.
func (l *Log) Append(b *Batch) (uuid.UUID, error) {
	if b.count == 0 {
		return uuid.Nil(), nil
	}
	g, index := l.enqueue(b)
	if g == nil {
		return uuid.Nil(), ErrClosed
	}
	notify(l.arrived)
	<-g.done
	if g.err != nil {
		return uuid.Nil(), g.err
	}
	return g.entryID(index), nil
}

// Err returns the reason why the log rejects appends, or nil while it accepts them.
func (l *Log) Err() error {
	if err := l.rejection.Load(); err != nil {
		return *err
	}
	return nil
}

func (w *writer) enqueue(b *Batch) (g *group, index int) {
	w.queueMu.Lock()
	defer w.queueMu.Unlock()
	if w.closed {
		return nil, 0
	}
	if n := len(w.queue); n > 0 && w.queue[n-1].size+len(b.entries) <= groupBytes {
		g = w.queue[n-1]
	} else {
		g = &group{done: make(chan struct{})}
		w.queue = append(w.queue, g)
	}
	index = g.count
	g.batches, g.size, g.count = append(g.batches, b.entries), g.size+len(b.entries), g.count+b.count
	return g, index
}

func (w *writer) dequeue() *group {
	w.queueMu.Lock()
	defer w.queueMu.Unlock()
	if len(w.queue) == 0 {
		return nil
	}
	g := w.queue[0]
	w.queue[0], w.queue = nil, w.queue[1:]
	return g
}

// merge returns the group's record, in newly allocated memory that readers may retain.
func (g *group) merge() *record {
	if g.size > groupBytes {
		g.entries = g.batches[0] // such a batch is alone in its group, and Reset does not reuse its memory
	} else {
		g.entries = bytes.Join(g.batches, nil)
	}
	g.batches = nil
	return &g.record
}

func (l *Log) runWriter() {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for closing := false; ; {
		if g := l.dequeue(); g != nil {
			g.err = l.commit(g.merge())
			close(g.done)
			notify(l.arrived) // more groups may be queued; the select below also lets the tick run
		} else if closing {
			return
		}
		select {
		case <-l.arrived:
		case <-tick.C:
			l.updateActiveSegment()
		case <-l.closing:
			closing = true
		}
	}
}

func (l *Log) commit(r *record) error {
	if err := l.Err(); err != nil {
		return err
	}
	r.first, r.received, r.nonce = l.end, max(l.now().UnixMicro(), l.lastTime+1), l.nonce
	encoded := r.encode(l.buffer)
	need := getMemtableBytes(len(encoded))
	if need > l.active.remainingBytes {
		if err := l.rotate(need); err != nil {
			return err
		}
		return l.commit(r) // again, so that the record's time is after the new segment's
	}
	if cap(encoded) <= 2*groupBytes {
		l.buffer = encoded
	}
	l.active.remainingBytes -= need
	l.lastTime = r.lastTime()
	err := l.active.put(r.endSeq()-1, encoded, &l.fragmentBuffer)
	if err == nil {
		err = l.options.Sync(l.active.memtable.sync)
	}
	if err == nil {
		err = l.bounds.update(func(b *bounds) { b.end, b.time = r.endSeq(), r.lastTime() })
	}
	if err != nil {
		l.active = nil
		return l.rejectAppends(fmt.Errorf("the log could not write to the disk: %w", err))
	}
	l.publish(r)
	return nil
}

// rejectAppends makes appends fail with err until updateActiveSegment has a writable segment with free space. It
// returns err.
func (l *Log) rejectAppends(err error) error {
	if l.rejection.Swap(&err) == nil {
		l.options.Logger.Error("refusing events", "error", err)
	}
	return err
}

// updateActiveSegment runs each second. It resumes appends once they can succeed, and rotates an idle log so that its
// last entries can expire.
func (l *Log) updateActiveSegment() {
	expired := l.active != nil && l.active.first < l.end && l.now().Sub(time.UnixMicro(l.active.startTime)) > l.options.Retain/2
	var err error
	if l.active == nil || expired {
		err = l.rotate(0)
	} else if err = l.reclaimSpace(0); err != nil {
		err = l.rejectAppends(err)
	}
	if err == nil && l.rejection.Swap(nil) != nil {
		l.options.Logger.Info("accepting events again")
	}
}

// rotate starts a new segment with space for need bytes. A record never spans two segments, so a large record gets a
// larger segment.
func (l *Log) rotate(need int64) error {
	size := max(l.segmentBytes, need+2*segmentOverhead)
	if size > l.options.Budget/2 {
		return fmt.Errorf("%w: a segment of %d bytes would take over half of the disk budget", ErrTooLarge, size)
	}
	err := l.reclaimSpace(size)
	if err != nil && size > l.segmentBytes {
		return err // smaller requests may still fit
	}
	// From here the next segment may exist on disk, and would hide whatever more went into this one.
	l.active = nil
	var s *segment
	if err == nil {
		s, err = l.acquireSegment(size)
	}
	if err == nil {
		l.lastTime = max(l.now().UnixMicro(), l.lastTime+1)
		if err = s.activate(l.end, l.lastTime); err != nil {
			_ = s.delete()
		}
	}
	if err != nil {
		return l.rejectAppends(err)
	}
	l.mu.Lock()
	l.active, l.segments = s, append(l.segments, s)
	l.mu.Unlock()
	notify(l.rotated)
	return nil
}
