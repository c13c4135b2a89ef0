package state

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

const (
	entryOverhead = 160
	maxValueBytes = 16 << 20
	// NoExpiry is the expiry time of a value that never expires.
	NoExpiry = math.MaxInt64
)

// Value is one value of state. It is absent if both Decoded and Encoded are nil.
type Value struct {
	Decoded any // set only for types that assignment copies
	Encoded []byte
	Expires int64
	// KeyTypes gives the types of the key as the call that set the value had it.
	KeyTypes value.KeyTypes
}

// IsPresent reports whether the value exists and has not expired at the watermark now.
func (s Value) IsPresent(now int64) bool {
	return (s.Decoded != nil || s.Encoded != nil) && now < s.Expires
}

func (s Value) json() []byte {
	if s.Encoded == nil {
		return value.MustEncode(s.Decoded)
	}
	return s.Encoded
}

// Marshal returns the stored form: NoExpiry minus Expires as a varint, and the JSON. Unless KeyTypes is 0, a zero byte
// and KeyTypes as a varint follow.
func (s Value) Marshal() []byte {
	b := append(binary.AppendUvarint(nil, uint64(NoExpiry-s.Expires)), s.json()...)
	if s.KeyTypes != 0 {
		b = appendKeyTypes(append(b, 0), s.KeyTypes)
	}
	return b
}

// UnmarshalValue decodes the stored form of a value. Empty b gives an absent value.
func UnmarshalValue(b []byte) Value {
	if distance, n := binary.Uvarint(b); n > 0 {
		encoded, types, _ := bytes.Cut(b[n:], []byte{0})
		return Value{Encoded: encoded, Expires: NoExpiry - int64(distance), KeyTypes: readKeyTypes(types)}
	}
	return Value{}
}

type cacheEntry struct {
	Value
	name  string // the key's JSON, a zero byte, and the state's name
	dirty bool
}

// Cache is one task's write-back cache of state, with an undo log for the current call.
type Cache struct {
	store     Store
	onError   func(error)
	prefix    string
	byName    map[string]*cacheEntry
	last      *cacheEntry // a Set mostly follows a Get of the same value
	Bytes     int
	dirty     []*cacheEntry
	undo      []undoRecord
	HasExpiry bool
	buffer    []byte
}

type undoRecord struct {
	entry  *cacheEntry
	before Value
}

// NewCache returns an empty cache of bolt's values in store. If a read fails, the cache calls onError and then panics.
func NewCache(store Store, bolt string, onError func(error)) Cache {
	return Cache{store: store, onError: onError, prefix: ValuePrefix(bolt), byName: map[string]*cacheEntry{}}
}

// Get returns the value that key has under name, and reads it from the store if it is not cached.
func (c *Cache) Get(key, name string) *Value { return &c.getEntry(key, name).Value }

// DirtyNames yields the full name of each value that changed since [Cache.TakeChanges]: the key, a zero byte and the name.
// It yields the types of the key too.
func (c *Cache) DirtyNames(yield func(string, value.KeyTypes) bool) {
	for _, entry := range c.dirty {
		if !yield(entry.name, entry.KeyTypes) {
			return
		}
	}
}

func (c *Cache) getEntry(key, name string) *cacheEntry {
	c.buffer = append(append(append(c.buffer[:0], key...), 0), name...)
	if c.last == nil || c.last.name != string(c.buffer) {
		if c.last = c.byName[string(c.buffer)]; c.last == nil {
			c.last = c.load(string(c.buffer))
		}
	}
	return c.last
}

func (c *Cache) load(name string) *cacheEntry {
	b, err := c.store.Get(c.prefix + name)
	if err != nil {
		c.onError(fmt.Errorf("reading state: %w", err)) // the tuple did not cause this, so it must not become a dead letter
		panic(err)
	}
	return c.add(name, b)
}

func (c *Cache) add(name string, b []byte) *cacheEntry {
	loaded := &cacheEntry{Value: UnmarshalValue(b), name: name}
	c.byName[name] = loaded
	c.Bytes += len(name) + len(b) + entryOverhead
	return loaded
}

// Set changes the value that key has under name. [Cache.RollbackCall] can undo the change.
func (c *Cache) Set(key, name string, next Value) {
	if len(next.Encoded) > maxValueBytes {
		panic(pipeline.Permanent(fmt.Errorf("state %q is larger than the limit of %d MiB", name, maxValueBytes>>20)))
	}
	target := c.getEntry(key, name)
	c.undo = append(c.undo, undoRecord{target, target.Value})
	c.Bytes += len(next.Encoded) - len(target.Encoded)
	target.Value = next
}

// CommitCall keeps the changes of the current call, which succeeded.
func (c *Cache) CommitCall() {
	for _, u := range c.undo {
		c.HasExpiry = c.HasExpiry || u.entry.Expires != NoExpiry && u.entry.IsPresent(-NoExpiry)
		c.addToDirty(u.entry)
	}
	c.undo = c.undo[:0]
}

func (c *Cache) addToDirty(changed *cacheEntry) {
	if !changed.dirty {
		changed.dirty, c.dirty = true, append(c.dirty, changed)
	}
}

// MarkDirty marks the value with this full name as changed. b is its stored form, used only if the value is not cached.
func (c *Cache) MarkDirty(name string, b []byte) {
	if c.byName[name] == nil {
		c.add(name, b)
	}
	c.addToDirty(c.byName[name])
}

// RollbackCall undoes the changes since the last [Cache.CommitCall].
func (c *Cache) RollbackCall() {
	for _, undoRecord := range slices.Backward(c.undo) {
		undoRecord.entry.Value = undoRecord.before
	}
	c.undo = c.undo[:0]
}

// TakeChanges returns the changed values as writes for the store. It then empties the cache if that is over limit
// bytes.
func (c *Cache) TakeChanges(now int64, limit int) []KeyValue {
	items := make([]KeyValue, len(c.dirty))
	for i, d := range c.dirty {
		if d.dirty, items[i].Key = false, c.prefix+d.name; d.IsPresent(now) {
			items[i].Value = d.Marshal()
		}
	}
	if c.dirty = nil; c.Bytes > limit {
		c.byName, c.last, c.Bytes = map[string]*cacheEntry{}, nil, 0
	}
	return items
}
