package wal

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/headgate/internal/disk"
)

// maintainer does the slow work on segments on its own goroutine, so that the writer does not wait: it preallocates,
// seals and deletes them.
type maintainer struct {
	rotated             chan struct{}
	preallocatedSegment chan *segment
	preallocating       chan struct{} // a lock, held while a segment is preallocated or acquired
	writerWaiting       atomic.Bool   // the writer is waiting for that lock
	deleting            sync.Mutex
}

func (l *Log) runMaintenance() {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-l.rotated:
			l.sealInactiveSegments()
			l.preallocateSegment()
		case <-tick.C:
			l.closeIdleSegments(0)
			l.sealInactiveSegments()
			_ = l.bounds.sync() // the bounds may lag behind the segments
			// Deleting ahead of need keeps that work off the writer.
			l.deleteWhile(func(expiry time.Time) bool { return l.now().After(expiry) || l.checkDiskSpace(2*l.segmentBytes) != nil })
		case <-l.closing:
			return
		}
	}
}

func (l *Log) sealInactiveSegments() {
	segments := l.listSegments()
	for _, s := range segments[:max(len(segments)-1, 0)] {
		if err := l.seal(s); err != nil && !errors.Is(err, errNoSpaceToSeal) {
			l.options.Logger.Error("sealing a segment", "dir", s.dir, "error", err)
		}
	}
}

func (l *Log) seal(s *segment) error { return s.seal(l.options.Reserve / 8) }

func (l *Log) preallocateSegment() {
	l.preallocating <- struct{}{}
	defer func() { <-l.preallocating }()
	if len(l.preallocatedSegment) > 0 || l.reclaimSpace(0) != nil {
		return
	}
	// Pause between steps: one burst of writes would delay the syncs that requests wait for.
	s, err := l.createSegment(l.segmentBytes, func() {
		if !l.writerWaiting.Load() {
			time.Sleep(time.Millisecond)
		}
	})
	if err == nil { // otherwise the writer creates a segment itself, and reports the error
		l.preallocatedSegment <- s
	}
}

func (l *Log) acquireSegment(size int64) (*segment, error) {
	l.writerWaiting.Store(true)
	l.preallocating <- struct{}{}
	defer func() { <-l.preallocating }()
	l.writerWaiting.Store(false)
	if size == l.segmentBytes && len(l.preallocatedSegment) > 0 {
		return <-l.preallocatedSegment, nil
	}
	s, err := l.createSegment(size, func() {})
	if err != nil {
		return nil, fmt.Errorf("the log could not start a segment: %w", err)
	}
	return s, nil
}

// reclaimSpace deletes segments that every cursor has passed until size more bytes fit. It returns [ErrFull] if they do
// not.
func (l *Log) reclaimSpace(size int64) error {
	l.deleteWhile(func(time.Time) bool { return l.checkDiskSpace(size) != nil })
	return l.checkDiskSpace(size)
}

// checkDiskSpace returns [ErrFull] if size more bytes would exceed the budget or the disk's reserve.
func (l *Log) checkDiskSpace(size int64) error {
	if l.Bytes()+size > l.options.Budget {
		return fmt.Errorf("%w (%s)", ErrFull, humanize.IBytes(uint64(l.options.Budget)))
	}
	free, err := disk.GetFreeBytes(l.dir)
	if err == nil && free-size < l.options.Reserve {
		err = fmt.Errorf("%w: the disk has less than %s free", ErrFull, humanize.IBytes(uint64(l.options.Reserve+size)))
	}
	return err
}

// deleteWhile deletes the oldest segments that every cursor has passed, while shouldDelete returns true for the time at
// which the oldest expires. The last segment is never deleted, because it holds the last position and time.
func (l *Log) deleteWhile(shouldDelete func(expiry time.Time) bool) {
	l.deleting.Lock()
	defer l.deleting.Unlock()
	for segments := l.listSegments(); len(segments) > 1; segments = segments[1:] {
		oldest, next := segments[0], segments[1]
		if !shouldDelete(time.UnixMicro(next.startTime).Add(l.options.Retain)) || next.first > l.options.Cursor() {
			return
		}
		if l.seal(oldest) != nil || l.bounds.setOldest(next.first) != nil { // Badger cannot close without sealing
			return
		}
		l.mu.Lock()
		l.segments = l.segments[1:]
		l.mu.Unlock()
		if err := oldest.delete(); err != nil {
			l.options.Logger.Error("deleting a segment", "dir", oldest.dir, "error", err)
		}
	}
}
