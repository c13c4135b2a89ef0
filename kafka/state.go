package kafka

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// The kinds of record in the state topic, given by the key's first byte. A record with a null value is a tombstone.
const (
	claimKind    = 'c' // a worker has taken the partition
	deadKind     = 'd' // ID BOLT: a dead letter, in JSON
	itemKind     = 'i' // KEY: an item of the checkpoint
	progressKind = 'p' // the progress, in JSON, which ends each commit
)

const (
	stateFormat = 2
	// maxStateRecord has room for the largest value of state, and for a dead letter of the largest event.
	maxStateRecord = 32 << 20
	// tombstoneRetention is how long compaction keeps a tombstone, so that a stale cache can still read it.
	tombstoneRetention = 24 * time.Hour
)

var stateConfigs = map[string]*string{
	"cleanup.policy":      new("compact"),
	"max.message.bytes":   new(strconv.Itoa(maxStateRecord)),
	"delete.retention.ms": new(strconv.FormatInt(tombstoneRetention.Milliseconds(), 10)),
	"segment.bytes":       new(strconv.Itoa(2 * maxStateRecord)), // the active segment is never compacted, and a new owner reads all of it
}

// stateSettings holds the state topic's relevant configuration, which an administrator may have changed.
type stateSettings struct {
	maxBytes           int
	tombstoneRetention time.Duration
}

func (p *partition) readStateSettings(ctx context.Context) (s stateSettings, err error) {
	configs, err := getTopicConfigs(ctx, p.admin, p.stateTopic())
	if err != nil {
		return s, err
	} else if policy := configs["cleanup.policy"]; policy != "compact" {
		return s, fmt.Errorf("the state topic's cleanup.policy is %q, under which retention would delete state; set it to compact", policy)
	}
	milliseconds, _ := strconv.Atoi(configs["delete.retention.ms"]) // on error 0, so that only an up-to-date cache is reused
	s.tombstoneRetention = time.Duration(min(milliseconds, int(tombstoneRetention.Milliseconds()))) * time.Millisecond
	s.maxBytes, err = parseMaxMessageBytes(configs)
	return s, err
}

// progress is the part of a checkpoint other than its items and dead letters.
type progress struct {
	Format  int         `json:"format"`
	Topic   pipeline.ID `json:"topic"`
	Cursor  uint64      `json:"cursor"`
	Last    entryTime   `json:"last"`    // the receive time and version of the entry before the cursor
	Horizon int64       `json:"horizon"` // the start of the deduplication window, in microseconds
}

// position records how much of the state topic a cache contains.
type position struct {
	progress `json:"progress"`
	State    pipeline.ID `json:"state"`
	Next     int64       `json:"next"`          // the first offset that is not in the cache
	Time     time.Time   `json:"time,omitzero"` // when the cache was last up to date
}

// The keys of this package's own items in the checkpoint. positionKey is stored only in the cache.
const (
	positionKey = "xp"
	idsPrefix   = "xi" // BUCKET SEQ: the ids that were received in one time bucket
	keysPrefix  = "xu" // KEY: the uses of a duplicate key
)

// commitCache stores at in the local cache, and commits the cache with checkpoint c.
func (p *partition) commitCache(c state.Checkpoint, at position) error {
	encoded, err := value.AppendJSON(nil, at)
	if err == nil {
		err = p.PartitionCache.WriteBatch([]state.KeyValue{{Key: positionKey, Value: encoded}})
	}
	if c.Cursor = max(at.Cursor, 1); err == nil {
		err = p.ForceCommit(c)
	}
	return err
}
