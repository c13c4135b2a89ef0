package kafka

import (
	"maps"
	"slices"
	"sync"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/engine/state"
)

const (
	// maxStagedBytes limits the values held in memory for the next commit. Further values are read back from the cache
	// at commit time, unless they are no longer than their keys.
	maxStagedBytes = 16 << 20
	// maxScanItems is how many items one scan of the cache takes.
	maxScanItems = 4096
)

// stagingCache is a partition's cache that also tracks the changes not yet committed to the state topic. It must
// override every method of the embedded cache that changes items.
type stagingCache struct {
	engine.PartitionCache

	mu      sync.Mutex
	changed map[string]change
	bytes   int
}

// change is an uncommitted write. If spilled is set, its value is only in the cache.
type change struct {
	value   []byte // nil for a deletion
	spilled bool
}

// Load discards the tracked changes, and loads the cache's last commit.
func (s *stagingCache) Load() (uint64, error) {
	s.takeChanges()
	return s.PartitionCache.Load()
}

// WriteBatch writes items to the cache, and tracks them for the next commit to the state topic.
func (s *stagingCache) WriteBatch(items []state.KeyValue) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, item := range items {
		if s.bytes += len(item.Value); s.bytes > maxStagedBytes && len(item.Value) > len(item.Key) {
			s.changed[item.Key] = change{spilled: true}
		} else {
			s.changed[item.Key] = change{value: item.Value}
		}
	}
	return s.PartitionCache.WriteBatch(items)
}

// DeleteRange records a tombstone for each key in the range, because a compacted topic has no range deletion.
func (s *stagingCache) DeleteRange(from, to string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Start with small pages, because the items' sizes are unknown.
	for next, page := from, 1; ; {
		items, err := s.Scan(next, to, page)
		if err != nil {
			return err
		}
		bytes := 1
		for _, item := range items {
			s.changed[item.Key], next, bytes = change{}, item.Key+"\x00", bytes+len(item.Value)
		}
		if len(items) < page {
			return s.PartitionCache.DeleteRange(from, to)
		}
		page = max(1, min(4*page, maxScanItems, page*maxStagedBytes/bytes))
	}
}

// takeChanges returns and resets the tracked changes.
func (s *stagingCache) takeChanges() map[string]change {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.changed
	s.changed, s.bytes = map[string]change{}, 0
	return changed
}

// sortedItems returns values as items in key order, which is the order on disk.
func sortedItems(values map[string][]byte) []state.KeyValue {
	items := make([]state.KeyValue, 0, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		items = append(items, state.KeyValue{Key: key, Value: values[key]})
	}
	return items
}
