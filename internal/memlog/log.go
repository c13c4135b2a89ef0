// Package memlog is a log in memory, for dry runs and for tests, including those on a fake clock.
package memlog

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// readSize is the most entries that one Read returns.
const readSize = 100

// Log is a [engine.Source]. Its zero value is empty.
type Log struct {
	mu      sync.Mutex
	entries []engine.Entry
	grown   chan struct{}
}

// EntryID is the id of the entry at seq.
func EntryID(seq uint64) pipeline.ID {
	id := pipeline.ID{0x01, 0x9b, 0x7c, 0xa0, 0, 0, 0x70}
	binary.BigEndian.PutUint64(id[8:], 1<<63|seq)
	return id
}

// Add appends an entry that was received at the given time, or just after the one before.
func (l *Log) Add(stream, payload string, received time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	seq := uint64(len(l.entries) + 1)
	e := engine.Entry{Seq: seq, ID: EntryID(seq), Received: received.UnixMicro(), Stream: stream, Payload: []byte(payload)}
	if seq > 1 {
		e.Received = max(e.Received, l.entries[seq-2].Received+1)
	}
	l.entries = append(l.entries, e)
	if l.grown != nil {
		close(l.grown)
		l.grown = nil
	}
}

// Entries returns all that the log holds.
func (l *Log) Entries() []engine.Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.entries)
}

// Append implements [engine.Source].
func (l *Log) Append(_ context.Context, emissions []pipeline.Emission) (pipeline.ID, error) {
	first := EntryID(l.End())
	for _, e := range emissions {
		payload, err := value.AppendJSON(nil, e.Value)
		if err != nil {
			return first, pipeline.Permanent(err)
		}
		l.Add(e.Stream, string(payload), time.Now())
	}
	return first, nil
}

// End implements [engine.Source].
func (l *Log) End() uint64 { return uint64(len(l.Entries()) + 1) }

// Read implements [engine.Source], for a topology that reads every stream in the log.
func (l *Log) Read(ctx context.Context, from uint64, dst []engine.Entry) ([]engine.Entry, uint64, error) {
	for {
		l.mu.Lock()
		if l.grown == nil {
			l.grown = make(chan struct{})
		}
		rest, grown := l.entries[from-1:], l.grown
		l.mu.Unlock()
		if n := min(len(rest), readSize); n > 0 {
			return append(dst, rest[:n]...), from + uint64(n), nil
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return dst, from, ctx.Err()
		}
	}
}
