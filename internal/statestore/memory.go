package statestore

import (
	"slices"
	"sync"

	"github.com/tidwall/btree"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/pipeline"
)

// Memory is a [state.Store] in memory, for dry runs and tests. The zero value is empty, with its cursor at the first
// entry.
type Memory struct {
	mu                sync.Mutex
	cursor            uint64
	dead              []pipeline.DeadLetter
	committed, staged btree.Map[string, []byte]
}

// Cursor returns the cursor of the last commit.
func (c *Memory) Cursor() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return max(c.cursor, 1)
}

// DeadLetters returns the committed dead letters.
func (c *Memory) DeadLetters() []pipeline.DeadLetter {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.dead)
}

// Load implements [state.Store].
func (c *Memory) Load() (uint64, error) {
	c.mu.Lock()
	c.staged = *c.committed.Copy()
	c.mu.Unlock()
	return c.Cursor(), nil
}

// Get implements [state.Store].
func (c *Memory) Get(key string) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, _ := c.staged.Get(key)
	return value, nil
}

// Scan implements [state.Store].
func (c *Memory) Scan(from, to string, limit int) (items []state.KeyValue, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.staged.Ascend(from, func(key string, value []byte) bool {
		if key < to {
			items = append(items, state.KeyValue{Key: key, Value: value})
		}
		return key < to && len(items) < limit
	})
	return items, nil
}

// WriteBatch implements [state.Store].
func (c *Memory) WriteBatch(items []state.KeyValue) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, item := range items {
		if item.Value == nil {
			c.staged.Delete(item.Key)
		} else {
			c.staged.Set(item.Key, item.Value)
		}
	}
	return nil
}

// DeleteRange implements [state.Store].
func (c *Memory) DeleteRange(from, to string) error {
	items, _ := c.Scan(from, to, 1<<62)
	for i := range items {
		items[i].Value = nil
	}
	return c.WriteBatch(items)
}

// Commit implements [state.Store].
func (c *Memory) Commit(checkpoint state.Checkpoint) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cleared := range checkpoint.Cleared {
		c.dead = slices.DeleteFunc(c.dead, func(d pipeline.DeadLetter) bool { return d.Bolt == cleared.Bolt && d.ID == cleared.ID })
	}
	c.cursor, c.dead, c.committed = checkpoint.Cursor, append(c.dead, checkpoint.Dead...), *c.staged.Copy()
	return nil
}
