// Package state holds what a topology checkpoints: keyed values, timers and the outbox. It defines their layout in an
// ordered key-value [Store], and caches them for the engine.
package state

import (
	"strings"

	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// Store holds a topology's checkpoint: its cursor, its dead letters, and an ordered map of state, timers and outbox.
// Writes are staged until Commit, and reads see staged writes. A Store must be safe for concurrent use.
type Store interface {
	// Load discards staged writes, and returns the cursor of the last commit.
	Load() (cursor uint64, err error)
	// Get returns nil when there is no such key.
	Get(key string) ([]byte, error)
	// Scan returns up to limit items with keys in [from, to), in key order.
	Scan(from, to string, limit int) ([]KeyValue, error)
	// WriteBatch stages items. An item with a nil value is a deletion.
	WriteBatch(items []KeyValue) error
	// DeleteRange stages the deletion of the keys in [from, to).
	DeleteRange(from, to string) error
	// Commit saves c and the staged writes atomically, and returns once they are on disk. After an outage the caller
	// retries it, so the staged writes must remain.
	Commit(c Checkpoint) error
}

// KeyValue is a key and its value in [Store].
type KeyValue struct {
	Key   string
	Value []byte
}

// Checkpoint is a topology's progress since its previous commit.
type Checkpoint struct {
	// Cursor is the position of the first entry that is not fully processed.
	Cursor uint64
	// Last describes the latest entry of a partition that the cursor has passed since Load. It is nil if there is none.
	Last *EntryTimes
	// Cleared lists dead letters to delete, identified by bolt and id. Dead lists those to add.
	Cleared, Dead []pipeline.DeadLetter
}

// EntryTimes are an entry's receive time and write timestamp, in microseconds.
type EntryTimes struct{ Received, Version int64 }

// GetJSON decodes the value at key into target, and leaves target unchanged if there is none.
func GetJSON(store Store, key string, target any) error {
	encoded, err := store.Get(key)
	if err != nil || encoded == nil {
		return err
	}
	return value.DecodeJSON(encoded, target)
}

// CompareKeys orders two items by key.
func CompareKeys(a, b KeyValue) int { return strings.Compare(a.Key, b.Key) }

// WriteStartCursor commits the cursor at which a new topology starts.
func WriteStartCursor(store Store, cursor uint64) error {
	if err := store.WriteBatch([]KeyValue{{Key: startCursorKey, Value: value.MustEncode(cursor)}}); err != nil {
		return err
	}
	return store.Commit(Checkpoint{Cursor: cursor})
}

// ReadStartCursor returns the cursor of [WriteStartCursor], or 0 if it cannot be read.
func ReadStartCursor(store Store) (cursor uint64) {
	_ = GetJSON(store, startCursorKey, &cursor)
	return cursor
}
