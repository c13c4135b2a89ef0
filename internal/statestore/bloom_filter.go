package statestore

import (
	"database/sql"

	"github.com/cespare/xxhash/v2"
	"github.com/dgraph-io/ristretto/v2/z"
)

// maxFilterKeys limits a filter to 16 MiB. With more keys it has more false positives, which only cost time.
const maxFilterKeys = 16_000_000

// keyFilter is a Bloom filter of a file's keys. It saves two B-tree searches for a key that is absent. The zero value
// reports no key as absent.
type keyFilter struct {
	bloom  *z.Bloom
	keys   int // in the file when the filter was built
	misses int // searches for absent keys since then
}

func (f *keyFilter) isAbsent(key string) bool {
	return f.bloom != nil && !f.bloom.Has(xxhash.Sum64String(key))
}

func (f *keyFilter) add(key string) {
	if f.bloom != nil {
		f.bloom.Add(xxhash.Sum64String(key))
	}
}

// rebuildFilter rebuilds the filter once its misses have cost about as much as a rebuild. No write may be staged,
// because a key whose deletion is rolled back would be missing from the filter.
func (f *File) rebuildFilter() error {
	if f.filter.misses < 1000+f.filter.keys/4 || f.filter.keys > maxFilterKeys {
		return nil
	}
	var next keyFilter
	if err := f.queryLocked(`SELECT count(*) FROM items`, func(rows *sql.Rows) error { return rows.Scan(&next.keys) }); err != nil {
		return err
	}
	next.bloom = z.NewBloomFilter(float64(min(1<<18+4*next.keys, maxFilterKeys)), 0.02)
	err := f.queryLocked(`SELECT key, value FROM items`, func(rows *sql.Rows) error {
		key, _, err := scanItem(rows)
		next.add(string(key))
		return err
	})
	if err == nil {
		f.filter = next
	}
	return err
}
