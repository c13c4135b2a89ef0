package idempotency

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"

	"github.com/cockroachdb/pebble/v2"

	"example.com/headgate/internal/disk"
	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/pipeline"
	"example.com/headgate/wal"
)

// cursorKey sorts before every digest, and keyUpperBound after every digest.
var cursorKey, keyUpperBound = []byte{0}, bytes.Repeat([]byte{0xFF}, len(requestmeta.Digest{})+1)

// Cursor returns the sequence number of the first entry that the log must retain for the index, or math.MaxUint64 if
// every key is flushed.
func (x *Index) Cursor() uint64 {
	if x.appendCount.Load() == x.flushedAppendCount.Load() {
		return math.MaxUint64
	}
	return x.savedCursor.Load()
}

// replayLog adds the keys of the log entries after the saved cursor, which the previous run did not flush.
func (x *Index) replayLog() error {
	value, closer, err := x.db.Get(cursorKey)
	if err == nil {
		x.savedCursor.Store(binary.BigEndian.Uint64(value))
		err = closer.Close()
	}
	if err != nil && !errors.Is(err, pebble.ErrNotFound) {
		return err
	}
	if x.savedCursor.Load() > x.log.End() {
		// The index would report events as stored that the log no longer has.
		x.logger.Warn("the index of duplicate keys is ahead of the log, and is rebuilt from it")
		if err := x.db.DeleteRange(cursorKey, keyUpperBound, pebble.NoSync); err != nil {
			return err
		}
		x.savedCursor.Store(0)
	}
	for next := max(x.savedCursor.Load(), x.log.Oldest()); next < x.log.End(); {
		next, err = x.addFromLog(next)
		if corruption, ok := errors.AsType[*wal.CorruptionError](err); ok {
			next = corruption.To + 1 // the events are lost with their keys, so a retry should be stored
		} else if err != nil {
			return err
		}
	}
	return x.flush()
}

func (x *Index) addFromLog(from uint64) (next uint64, err error) {
	var ids []pipeline.ID
	var metadata requestmeta.RequestMetadata
	var putErr error
	next, err = x.log.Read(context.Background(), from, func(e wal.Entry) {
		if ids = append(ids, e.ID); e.Stream == requestmeta.Stream && metadata.UnmarshalInPlace(e.Payload) == nil && metadata.EntryCount < len(ids) {
			x.appendCount.Add(1)
			putErr = errors.Join(putErr, x.putKeys(metadata.Keys, ids[len(ids)-1-metadata.EntryCount]))
		}
	})
	if putErr != nil {
		return next, putErr
	}
	return next, err
}

// flush writes the memtable and the cursor to disk. It does nothing if the disk is nearly full, because Pebble would
// retry forever; the log then continues to retain the keys.
func (x *Index) flush() error {
	if free, err := disk.GetFreeBytes(x.dir); err == nil && free < 2*memTableBytes {
		return nil
	}
	x.flushMu.Lock()
	defer x.flushMu.Unlock()
	x.addMu.Lock()
	end, added := x.log.End(), x.appendCount.Load()
	x.addMu.Unlock()
	if end != x.savedCursor.Load() || added != x.flushedAppendCount.Load() {
		if err := errors.Join(x.db.Set(cursorKey, binary.BigEndian.AppendUint64(nil, end), pebble.NoSync), x.db.Flush()); err != nil {
			return err
		}
	}
	x.savedCursor.Store(end)
	x.flushedAppendCount.Store(added)
	x.updateDiskBytes()
	return nil
}

func (x *Index) updateDiskBytes() { x.diskBytes.Store(int64(x.db.Metrics().DiskSpaceUsage())) }

// CopyTo writes a snapshot of the index to the new directory dir. In a backup, copy the log after the index, so that
// the index is not ahead of the log.
func (x *Index) CopyTo(dir string) error {
	if err := x.flush(); err != nil {
		return err
	}
	return x.db.Checkpoint(dir)
}
