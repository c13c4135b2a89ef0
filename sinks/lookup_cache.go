package sinks

import (
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxCacheBytes limits the cache of one lookup bolt.
const maxCacheBytes = 32 << 20

// cache is an LRU cache of lookup results, each valid for ttl. A nil *cache stores nothing.
type cache struct {
	mu      sync.Mutex
	results *simplelru.LRU[string, cacheEntry]
	bytes   int
	ttl     time.Duration
}

type cacheEntry struct {
	*lookupResult
	expiresAt time.Time
}

func (c cacheEntry) size(key string) int { return len(key) + c.bytes + 256 }

func newCache(ttl time.Duration) *cache {
	if ttl == 0 {
		return nil
	}
	c := &cache{ttl: ttl}
	c.results, _ = simplelru.NewLRU(math.MaxInt, func(key string, old cacheEntry) { c.bytes -= old.size(key) }) // NewLRU fails only for a size below 1
	return c
}

func (c *cache) get(key string) *lookupResult {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if found, ok := c.results.Get(key); ok && time.Now().Before(found.expiresAt) {
		return found.lookupResult
	}
	return nil
}

func (c *cache) put(key string, a *lookupResult) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.results.Remove(key)
	entry := cacheEntry{&lookupResult{rows: a.rows, names: a.names, bytes: a.bytes}, time.Now().Add(c.ttl)}
	c.results.Add(key, entry)
	for c.bytes += entry.size(key); c.bytes > maxCacheBytes; {
		c.results.RemoveOldest()
	}
}
