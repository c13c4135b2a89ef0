// Package spout connects the log to the engine: it appends emissions as entries, and reads entries for each topology.
package spout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
	"example.com/headgate/wal"
)

// Entry is one event of the log, with its position (Seq), ID, receive time in microseconds (Received), Stream, JSON
// Payload and request metadata (Meta).
type Entry = engine.Entry

// Source is the log as one topology's source. It returns only the entries of Streams.
type Source struct {
	Log     *wal.Log
	Streams []string
}

// Read waits for entries at or after from, appends some to dst, and returns the position to read next. It skips the
// entries of other streams, so it may append none.
func (s Source) Read(ctx context.Context, from uint64, dst []Entry) ([]Entry, uint64, error) {
	return readEntries(ctx, s.Log, from, dst, func(e wal.Entry) bool { return slices.Contains(s.Streams, e.Stream) })
}

func readEntries(ctx context.Context, log *wal.Log, from uint64, dst []Entry, include func(wal.Entry) bool) ([]Entry, uint64, error) {
	var n requestmeta.RequestMetadata
	var corruption error
	next, err := log.Read(ctx, from, func(e wal.Entry) {
		if e.Stream == requestmeta.Stream {
			corruption = cmp.Or(corruption, annotate(dst, e, &n))
		}
		if include(e) {
			dst = append(dst, Entry{Seq: e.Seq, ID: e.ID, Received: e.Received, Stream: e.Stream, Payload: e.Payload})
		}
	})
	return dst, next, cmp.Or(err, corruption)
}

// End returns the position that the next entry will get.
func (s Source) End() uint64 { return s.Log.End() }

// Append is [Appender.Append], for the topology's own spouts.
func (s Source) Append(ctx context.Context, emissions []pipeline.Emission) (pipeline.ID, error) {
	return Appender{s.Log}.Append(ctx, emissions)
}

// ReadReceiveTime returns the receive time of the entry at seq, which must already be in the log.
func ReadReceiveTime(ctx context.Context, log *wal.Log, seq uint64) (time.Time, error) {
	entry, err := ReadEntry(ctx, log, seq)
	return time.UnixMicro(entry.Received).UTC(), err
}

// ReadEntry returns the entry at seq, which must already be in the log.
func ReadEntry(ctx context.Context, log *wal.Log, seq uint64) (*Entry, error) {
	entry := new(Entry)
	found, _, err := readEntries(ctx, log, seq, nil, func(e wal.Entry) bool { return e.Seq == seq })
	if len(found) > 0 {
		*entry, entry.Payload = found[0], bytes.Clone(found[0].Payload)
	}
	return entry, err
}

// SeekTime returns the position and time of the first retained entry received at or after since, or else the log's end.
func SeekTime(ctx context.Context, log *wal.Log, since time.Time) (seq uint64, at time.Time, err error) {
	seq, at = log.Oldest(), time.Now()
	for end := log.End(); seq < end; {
		middle := seq + (end-seq)/2
		switch t, err := ReadReceiveTime(ctx, log, middle); {
		case err != nil:
			return 0, at, err
		case t.Before(since):
			seq = middle + 1
		default:
			end, at = middle, t
		}
	}
	return seq, at, nil
}

// Appender appends emissions to a log.
type Appender struct {
	Log *wal.Log
}

var batches = sync.Pool{New: func() any { return new(wal.Batch) }}

// Append returns the first entry's id once all emissions are on disk. Its error is [pipeline.Permanent] if they are too
// large, and a [pipeline.Outage] while the log rejects writes.
func (a Appender) Append(_ context.Context, emissions []pipeline.Emission) (first pipeline.ID, err error) {
	batch := batches.Get().(*wal.Batch)
	defer batches.Put(batch)
	defer batch.Reset()
	for _, e := range emissions {
		if n, ok := e.Value.(*requestmeta.RequestMetadata); ok {
			err = batch.Add(e.Stream, n.AppendBinary)
		} else {
			err = batch.Add(e.Stream, func(dst []byte) ([]byte, error) { return value.AppendJSON(dst, e.Value) })
		}
		if err != nil {
			break
		}
	}
	if err == nil {
		// Ignore the caller's context: if callers could leave, their batches would accumulate behind a slow disk.
		first, err = a.Log.Append(batch)
		err = pipeline.Outage(err)
	}
	if errors.Is(err, wal.ErrTooLarge) {
		err = pipeline.Permanent(errors.New(err.Error()))
	}
	return first, err
}
