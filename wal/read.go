package wal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
)

const (
	// readBytes is about how much one Read yields.
	readBytes = 256 << 10
	tailBytes = 8 << 20
	// maxOpen bounds the sealed segments that are open for reading.
	maxOpen = 4
)

// CorruptionError names a range of entries, From to To inclusive, that were acknowledged and cannot be read.
type CorruptionError struct {
	From, To uint64
	Cause    error
}

func (e *CorruptionError) Error() string {
	return fmt.Sprintf("entries %d to %d of the log cannot be read: %v", e.From, e.To, e.Cause)
}

func (e *CorruptionError) Unwrap() error { return e.Cause }

// Read waits until entry from is on disk, yields it and some that follow, and returns the seq after them.
// It never skips an entry: where one is missing or changed, it fails with a [CorruptionError].
func (l *Log) Read(ctx context.Context, from uint64, yield func(Entry)) (next uint64, err error) {
	if err := l.waitForEntry(ctx, from); err != nil {
		return from, err
	}
	records := l.readTail(from)
	if records == nil {
		if records, err = l.readSegment(from); err != nil {
			return from, err
		}
	}
	for _, r := range records {
		r.forEachEntry(from, yield)
	}
	return records[len(records)-1].endSeq(), nil
}

// publish lets readers see a record that is synced.
func (l *Log) publish(r *record) {
	const overhead = 128
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end, l.tail, l.tailSize = r.endSeq(), append(l.tail, r), l.tailSize+cap(r.entries)+overhead
	for l.tailSize > tailBytes {
		l.tailSize -= cap(l.tail[0].entries) + overhead
		l.tail[0], l.tail = nil, l.tail[1:]
	}
	if l.appended != nil {
		close(l.appended)
		l.appended = nil
	}
}

func (l *Log) waitForEntry(ctx context.Context, seq uint64) error {
	for {
		l.mu.Lock()
		if seq < l.end {
			l.mu.Unlock()
			return nil
		}
		if l.appended == nil {
			l.appended = make(chan struct{})
		}
		appended := l.appended
		l.mu.Unlock()
		select {
		case <-appended:
		case <-l.closing:
			return ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *Log) readTail(from uint64) (records []*record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.tail) == 0 || from < l.tail[0].first {
		return nil
	}
	i := sort.Search(len(l.tail), func(i int) bool { return l.tail[i].endSeq() > from })
	for size := 0; i < len(l.tail) && size < readBytes; i++ {
		records, size = append(records, l.tail[i]), size+len(l.tail[i].entries)
	}
	return records
}

func (l *Log) readSegment(from uint64) (records []*record, err error) {
	l.mu.Lock()
	segments, end := l.segments, l.end
	l.mu.Unlock()
	i := sort.Search(len(segments), func(i int) bool { return segments[i].first > from })
	if i < len(segments) {
		end = segments[i].first
	}
	if i == 0 {
		return nil, &CorruptionError{from, end - 1, errors.New("no segment holds them")}
	}
	defer l.markRecentlyRead(segments[i-1])
	records, err = segments[i-1].read(from, end)
	if err != nil && !errors.As(err, new(*CorruptionError)) {
		err = fmt.Errorf("reading entry %d of the log: %w", from, err) // not corruption: the error may be transient, so the entries must not be skipped
	}
	return records, err
}

// markRecentlyRead records that s is open for reading, and closes the least recently read segment if too many are open.
func (l *Log) markRecentlyRead(s *segment) {
	l.mu.Lock()
	l.openSegments = append(slices.DeleteFunc(l.openSegments, func(o *segment) bool { return o == s }), s)
	l.mu.Unlock()
	l.closeIdleSegments(maxOpen)
}

// closeIdleSegments closes all but the maxOpenCount most recently read segments.
func (l *Log) closeIdleSegments(maxOpenCount int) {
	l.mu.Lock()
	excess := slices.Clone(l.openSegments[:max(len(l.openSegments)-maxOpenCount, 0)])
	l.openSegments = slices.Delete(l.openSegments, 0, len(excess))
	l.mu.Unlock()
	for _, s := range excess {
		s.closeIdleFiles()
	}
}
