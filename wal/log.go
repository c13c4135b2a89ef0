// Package wal is the write-ahead log: a series of small Badger databases, called segments, that are written once and
// deleted whole. It stores bytes, and knows nothing of JSON, HTTP or tuples.
package wal

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"example.com/headgate/internal/disk"
)

// Errors of [Log.Append] after which the batch is not in the log. After any other error, the outcome is unknown.
var (
	ErrFull     = errors.New("the log is full")
	ErrTooLarge = errors.New("the request is too large for the log")
	ErrClosed   = errors.New("the log is closed")
)

// DefaultBudget is the default of [Options].Budget.
const DefaultBudget = 10 << 30

// DefaultReserve is the default of [Options.Reserve].
const DefaultReserve = 256 << 20

const (
	defaultSegmentBytes = 8 << 20
	minSegmentBytes     = 1 << 20
)

// Options configure a log. A zero field has its default.
type Options struct {
	// Retain is how long a segment is kept after its last entry, even when every cursor has passed it: 24 hours.
	Retain time.Duration
	// Budget limits the log's bytes on disk: by default 10 GiB, and at least 8 MiB. At the limit, segments that every
	// cursor has passed are deleted early. If there are none, Append fails with ErrFull.
	Budget int64
	// OtherFileBytes returns the bytes of other files that share the budget.
	OtherFileBytes func() int64
	// Reserve is the free space to leave on the disk, enforced as Budget is: by default 256 MiB.
	Reserve int64
	// Cursor returns the first entry that some reader still needs. By default every entry is needed.
	Cursor func() uint64
	// Floor is a position that the log is known to have reached. If the log ends before it, the missing entries count
	// as corrupt, and their positions are not reused.
	Floor uint64
	// Sync wraps each sync of a group commit, so that it can be timed, delayed or made to fail.
	Sync   func(sync func() error) error
	Logger *slog.Logger

	bypassMapping bool // lets tests on Linux take the path of other systems
}

// Log is an open write-ahead log. It is safe for concurrent use. The caller must ensure that only one process opens its
// directory.
type Log struct {
	dir          string
	options      Options
	segmentBytes int64
	now          func() time.Time
	running      sync.WaitGroup
	closing      chan struct{}

	writer
	maintainer
	bounds boundsFile

	mu           sync.Mutex // guards what readers see
	segments     []*segment
	end          uint64
	tail         []*record // the latest records, so that a reader that keeps up does not read the disk
	tailSize     int
	appended     chan struct{} // closed when end moves; nil while nobody waits
	openSegments []*segment    // sealed segments that are open for reading, most recently read last
}

// Open opens or creates the log in dir, and repairs what a crash left. It succeeds on a full log, so that it can drain.
func Open(dir string, options Options) (*Log, error) { return open(dir, options, time.Now) }

func open(dir string, o Options, now func() time.Time) (*Log, error) {
	o.Retain, o.Budget, o.Reserve = cmp.Or(o.Retain, 24*time.Hour), cmp.Or(o.Budget, DefaultBudget), cmp.Or(o.Reserve, DefaultReserve)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.bypassMapping = o.bypassMapping || !syncCoversMappings
	if o.Budget < 8*minSegmentBytes {
		return nil, fmt.Errorf("the disk budget must be at least %d MiB", 8*minSegmentBytes>>20)
	}
	if o.Cursor == nil {
		o.Cursor = func() uint64 { return 0 }
	}
	if o.Sync == nil {
		o.Sync = func(sync func() error) error { return sync() }
	}
	l := &Log{
		dir: dir, options: o, now: now, segmentBytes: min(defaultSegmentBytes, o.Budget/8), closing: make(chan struct{}),
		nonce: rand.Uint64(), arrived: make(chan struct{}, 1),
		rotated: make(chan struct{}, 1), preallocatedSegment: make(chan *segment, 1), preallocating: make(chan struct{}, 1),
	}
	if err := errors.Join(disk.MakeDir(dir), l.recover()); err != nil {
		return nil, fmt.Errorf("opening the log: %w", err)
	}
	l.updateActiveSegment()
	l.running.Go(l.runWriter)
	l.running.Go(l.runMaintenance)
	return l, nil
}

// Close finishes the appends that are waiting, and seals the log.
func (l *Log) Close() error {
	l.queueMu.Lock()
	l.closed = true
	l.queueMu.Unlock()
	close(l.closing)
	l.running.Wait()
	var errs []error
	if len(l.preallocatedSegment) > 0 {
		errs = append(errs, (<-l.preallocatedSegment).delete())
	}
	for _, s := range l.listSegments() {
		if err := l.seal(s); !errors.Is(err, errNoSpaceToSeal) { // without space, the next Open recovers it as after a crash
			errs = append(errs, err)
		}
		s.closeIdleFiles()
	}
	return errors.Join(append(errs, l.bounds.sync(), l.bounds.file.Close())...)
}

// Oldest returns the position of the first retained entry.
func (l *Log) Oldest() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.segments) == 0 {
		return l.end
	}
	return l.segments[0].first
}

// End returns the position that the next entry will get.
func (l *Log) End() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.end
}

// Bytes returns how much of the budget is in use, including the preallocated segment and [Options].OtherFileBytes.
func (l *Log) Bytes() int64 {
	total := l.segmentBytes
	if l.options.OtherFileBytes != nil {
		total += l.options.OtherFileBytes()
	}
	for _, s := range l.listSegments() {
		total += s.bytes.Load()
	}
	return total
}

// FreeBytes returns by how much the log may grow, under its budget and the disk's reserve.
func (l *Log) FreeBytes() int64 {
	free, _ := disk.GetFreeBytes(l.dir) // an error counts as no free space
	return max(0, min(l.options.Budget-l.Bytes(), free-l.options.Reserve))
}

func (l *Log) listSegments() []*segment {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.segments
}

func notify(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
