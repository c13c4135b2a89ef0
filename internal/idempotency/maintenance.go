package idempotency

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/pipeline"
)

const (
	maintenanceInterval = 250 * time.Millisecond
	// flushInterval bounds how much of the log Open must replay.
	flushInterval = 30 * time.Second
	// lowSpaceThreshold is the log's free space, in bytes, below which it will soon reject appends unless it can be
	// truncated.
	lowSpaceThreshold = 64 << 20
	// shardCount is the number of key ranges. One is swept per maintenanceInterval, so a full pass takes 68 minutes.
	shardCount = 1 << 14
	// shardsPerTickWhenFull is the number of shards swept per maintenanceInterval while the index is full.
	shardsPerTickWhenFull = 64
)

// runMaintenance periodically flushes the index and deletes expired keys, until ctx ends.
func (x *Index) runMaintenance(ctx context.Context) {
	ticks := time.Tick(maintenanceInterval)
	shard := int(time.Now().UnixNano() / int64(maintenanceInterval)) // so that frequent restarts still reach every shard
	for lastFlush := time.Now(); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		var err error
		if time.Since(lastFlush) > flushInterval || x.isBlockingLogTruncation() {
			lastFlush, err = time.Now(), x.flush()
		}
		shard %= shardCount
		end := shard + 1
		if x.isFull() {
			end = min(shard+shardsPerTickWhenFull, shardCount)
		}
		if err = errors.Join(err, x.sweepShards(ctx, shard, end)); err != nil && ctx.Err() == nil {
			x.logger.Error("maintenance of the index of duplicate keys failed", "error", err)
		}
		shard = end
		x.updateDiskBytes()
	}
}

// isBlockingLogTruncation reports whether the log is low on space and the index's cursor pins at least half of it.
func (x *Index) isBlockingLogTruncation() bool {
	oldest, end := x.log.Oldest(), x.log.End()
	return x.Cursor() <= oldest+(end-oldest)/2 && x.log.FreeBytes() < lowSpaceThreshold
}

// sweepShards deletes the expired keys of the shards in [from, to). If the index is full, it compacts that range at
// once to reclaim the space.
func (x *Index) sweepShards(ctx context.Context, from, to int) error {
	getShardStart := func(shard int) []byte {
		if shard == shardCount {
			return keyUpperBound
		}
		return binary.BigEndian.AppendUint16(nil, uint16(shard*(1<<16/shardCount)))
	}
	it, err := x.db.NewIter(&pebble.IterOptions{LowerBound: getShardStart(from), UpperBound: getShardStart(to)})
	if err != nil {
		return err
	}
	deleted := false
	for valid := it.First(); valid && err == nil; valid = it.Next() {
		if x.isExpired(it.Value()) {
			deleted, err = true, x.deleteExpired(requestmeta.Digest(it.Key()))
		}
	}
	if err = errors.Join(err, it.Close()); err == nil && deleted && x.isFull() {
		err = x.db.Compact(ctx, getShardStart(from), getShardStart(to), false)
	}
	return err
}

// deleteExpired claims key and deletes it if it is still expired. A concurrent request may have renewed it.
func (x *Index) deleteExpired(key requestmeta.Digest) error {
	keys, renewed := []requestmeta.Digest{key}, false
	if x.tryClaim(keys) != nil {
		return nil
	}
	defer x.Release(keys)
	if err := x.Find(keys, func(int, pipeline.ID, []byte) { renewed = true }); err != nil || renewed {
		return err
	}
	return x.db.Delete(key[:], pebble.NoSync)
}
