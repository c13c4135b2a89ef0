package statestore

import (
	"database/sql"
	"errors"
	"slices"
	"strings"

	"example.com/headgate/internal/engine/state"
)

// rowsPerInsert spreads the cost of a statement over several rows.
const rowsPerInsert = 64

// A B-tree search that a corrupt key misdirects ends next to that key. So a read also verifies the items on both sides
// of its result, and a corrupt key is never mistaken for an absent one.
const (
	itemsFrom  = `SELECT key, value FROM items WHERE key >= ? ORDER BY key`
	itemBefore = `SELECT key, value FROM items WHERE key < ? ORDER BY key DESC LIMIT 1`
)

// Get implements [state.Store].
func (f *File) Get(key string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.begin(); err != nil || f.filter.isAbsent(key) {
		return nil, err
	}
	found, value, err := f.readFirstItem(itemsFrom+` LIMIT 1`, key)
	if err == nil && string(found) != key {
		_, _, err = f.readFirstItem(itemBefore, key)
		value, f.filter.misses = nil, f.filter.misses+1
	}
	return value, err
}

func (f *File) readFirstItem(query, key string) (found, value []byte, err error) {
	statement, err := f.prepare(query)
	if err == nil {
		found, value, err = scanItem(statement.QueryRow([]byte(key)))
	}
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil, nil
	}
	return found, value, f.recordCorruption(err)
}

// Scan implements [state.Store].
func (f *File) Scan(from, to string, limit int) (items []state.KeyValue, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, _, err := f.readFirstItem(itemBefore, from); err != nil {
		return nil, err
	}
	err = f.queryLocked(itemsFrom+` LIMIT ?`, func(rows *sql.Rows) error {
		key, value, err := scanItem(rows)
		if err == nil && string(key) >= to {
			return errStopIteration
		}
		items = append(items, state.KeyValue{Key: string(key), Value: value})
		return err
	}, []byte(from), limit)
	if err != nil {
		return nil, err
	}
	return items, nil
}

// WriteBatch implements [state.Store].
func (f *File) WriteBatch(items []state.KeyValue) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var puts []any
	for _, item := range items {
		if item.Value != nil {
			f.filter.add(item.Key)
			key := append(make([]byte, 0, len(item.Key)+len(item.Value)+checksumSize), item.Key...)
			puts = append(puts, key, appendWithChecksum(key[len(key):], key, item.Value))
		} else if err := f.execInTransaction(`DELETE FROM items WHERE key = ?`, []byte(item.Key)); err != nil {
			return err
		}
	}
	for chunk := range slices.Chunk(puts, 2*rowsPerInsert) {
		if err := f.execInTransaction(insertItems[:len(insertItems)-len(",(?,?)")*(rowsPerInsert-len(chunk)/2)], chunk...); err != nil {
			return err
		}
	}
	return nil
}

var insertItems = `INSERT OR REPLACE INTO items VALUES (?,?)` + strings.Repeat(",(?,?)", rowsPerInsert-1)

// DeleteRange implements [state.Store].
func (f *File) DeleteRange(from, to string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.execInTransaction(`DELETE FROM items WHERE key >= ? AND key < ?`, []byte(from), []byte(to))
}
