// Package idempotency is the index of deduplication keys, which tells whether a request or an item was stored before.
//
// A key is durable because it is in the log, in its request's metadata. The index is a Pebble database with its WAL
// disabled: keys enter the memtable after the append returns, and a flush saves them together with a log cursor. The
// log retains the entries after that cursor, and Open replays them.
package idempotency

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/dustin/go-humanize"

	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/pipeline"
	"example.com/headgate/wal"
)

// Index is the set of unexpired deduplication keys. It is safe for concurrent use.
type Index struct {
	db          *pebble.DB
	dir         string
	log         *wal.Log
	maxBytes    int64
	logger      *slog.Logger
	now         func() time.Time
	stop        context.CancelFunc
	maintenance sync.WaitGroup
	diskBytes   atomic.Int64
	claimsMu    sync.Mutex
	claims      map[requestmeta.Digest]chan struct{} // the channel is nil until a request waits for the key

	addMu                           sync.RWMutex // held for reading from before an append until its keys are in db
	appendCount, flushedAppendCount atomic.Int64 // appends with keys: all so far, and those that are flushed
	flushMu                         sync.Mutex
	savedCursor                     atomic.Uint64 // keys of entries before this sequence number are flushed
}

// expiryBytes is the size of the Unix expiry time that starts each value. For a request's key, the id of its first
// entry and its response follow.
const expiryBytes = 5

// Open opens or creates the index in dir, and replays the log into it. Add fails while the index is larger than
// maxBytes.
func Open(dir string, log *wal.Log, maxBytes int64, logger *slog.Logger) (*Index, error) {
	return open(dir, log, maxBytes, logger, time.Now)
}

func open(dir string, log *wal.Log, maxBytes int64, logger *slog.Logger, now func() time.Time) (*Index, error) {
	x := &Index{dir: dir, log: log, maxBytes: maxBytes, logger: logger, now: now, claims: map[requestmeta.Digest]chan struct{}{}}
	var err error
	if x.db, err = openDB(dir, logger); err == nil {
		if err = x.replayLog(); err != nil {
			err = errors.Join(err, x.db.Close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the index of duplicate keys cannot be read: %w; delete %s to rebuild it from the retained log", err, dir)
	}
	ctx, stop := context.WithCancel(context.Background())
	x.stop = stop
	x.maintenance.Go(func() { x.runMaintenance(ctx) })
	return x, nil
}

// Close flushes and closes the index.
func (x *Index) Close() error {
	x.stop()
	x.maintenance.Wait()
	err := x.flush()
	x.addMu.Lock()
	defer x.addMu.Unlock()
	db := x.db
	x.db = nil
	return errors.Join(err, db.Close())
}

var errClosed = pipeline.Outage(errors.New("the gateway is stopping"))

// Claim waits up to timeout until no other request holds any of keys, and then locks them all atomically, which
// prevents deadlock. The caller must call Release.
func (x *Index) Claim(ctx context.Context, keys []requestmeta.Digest, timeout time.Duration) error {
	released := x.tryClaim(keys)
	if released == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for ; released != nil; released = x.tryClaim(keys) {
		select {
		case <-released:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// tryClaim locks keys and returns nil. If one is held, it locks none, and returns a channel that is closed on that
// key's release.
func (x *Index) tryClaim(keys []requestmeta.Digest) <-chan struct{} {
	x.claimsMu.Lock()
	defer x.claimsMu.Unlock()
	for _, key := range keys {
		if released, held := x.claims[key]; held {
			if released == nil {
				released = make(chan struct{})
				x.claims[key] = released
			}
			return released
		}
	}
	for _, key := range keys {
		x.claims[key] = nil
	}
	return nil
}

// Release unlocks keys that Claim locked.
func (x *Index) Release(keys []requestmeta.Digest) {
	x.claimsMu.Lock()
	defer x.claimsMu.Unlock()
	for _, key := range keys {
		if released := x.claims[key]; released != nil {
			close(released)
		}
		delete(x.claims, key)
	}
}

// Find calls found, with its index in keys, for each key that is stored and has not expired.
func (x *Index) Find(keys []requestmeta.Digest, found func(i int, first pipeline.ID, reply []byte)) error {
	x.addMu.RLock()
	defer x.addMu.RUnlock()
	if x.db == nil {
		return errClosed
	}
	// Use an iterator: Get skips the lowest level's Bloom filters, and so would read the disk for nearly every new key.
	it, err := x.db.NewIter(&pebble.IterOptions{UseL6Filters: true})
	if err != nil {
		return err
	}
	for i := range keys {
		if !it.SeekPrefixGE(keys[i][:]) {
			if it.Error() != nil {
				break
			}
		} else if value := it.Value(); !x.isExpired(value) {
			var first pipeline.ID
			value = value[expiryBytes:]
			reply := bytes.Clone(value[copy(first[:], value):])
			found(i, first, reply)
		}
	}
	return it.Close()
}

func (x *Index) isExpired(value []byte) bool {
	return len(value) < expiryBytes || int64(value[0])<<32|int64(binary.BigEndian.Uint32(value[1:])) <= x.now().Unix()
}

// Add calls store, which appends a request to the log, and adds keys to the index if it succeeds. The caller must have
// claimed keys.
func (x *Index) Add(keys []requestmeta.Key, store func() (pipeline.ID, error)) (first pipeline.ID, err error) {
	if x.isFull() {
		return first, pipeline.Outage(fmt.Errorf("duplicate keys take their limit of %s, half of the disk budget", humanize.IBytes(uint64(x.maxBytes))))
	}
	x.addMu.RLock()
	defer x.addMu.RUnlock()
	if x.db == nil {
		return first, errClosed
	}
	x.appendCount.Add(1)
	if first, err = store(); err == nil {
		err = x.putKeys(keys, first)
	}
	return first, err
}

func (x *Index) isFull() bool { return x.diskBytes.Load() > x.maxBytes }

func (x *Index) putKeys(keys []requestmeta.Key, first pipeline.ID) error {
	batch := x.db.NewBatch()
	defer batch.Close()
	value := make([]byte, 0, 64)
	for i := range keys {
		k := &keys[i]
		value = binary.BigEndian.AppendUint32(append(value[:0], byte(k.Expires>>32)), uint32(k.Expires))
		if len(k.Reply) > 0 {
			value = append(append(value, first[:]...), k.Reply...)
		}
		if err := batch.Set(k.Digest[:], value, nil); err != nil {
			return err
		}
	}
	return batch.Commit(pebble.NoSync)
}

// Bytes returns the size of the index on disk.
func (x *Index) Bytes() int64 { return x.diskBytes.Load() }
