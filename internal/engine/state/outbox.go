package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"example.com/headgate/pipeline"
)

// Outbox tracks the stored emissions of stateful bolts. A tuple is sent only after the checkpoint that stored it, so no
// sink sees a result that a replay could change. A later checkpoint deletes it, once its tuple tree is acked.
type Outbox struct {
	// BatchID identifies the latest micro-batch, and Version is the write timestamp of the latest tuple sent. Both
	// increase, and stay near the clock in microseconds.
	BatchID int64 `json:"round"`
	Version int64 `json:"version"`

	SentKey      string `json:"-"` // keys below SentKey have been sent
	CommittedKey string `json:"-"` // keys below CommittedKey are durable and may be sent
	HasPending   bool   `json:"-"` // some keys may lie between the two
}

// LoadOutbox reads the outbox's progress from store. Every stored tuple counts as not yet sent.
func LoadOutbox(store Store) (*Outbox, error) {
	o := &Outbox{SentKey: OutboxPrefix}
	if err := GetJSON(store, OutboxProgressKey, o); err != nil {
		return nil, err
	}
	return o, o.ReleaseCommitted(store)
}

// ReleaseCommitted allows the tuples of all micro-batches so far to be sent. Call it after their commit.
func (o *Outbox) ReleaseCommitted(store Store) error {
	o.CommittedKey = string(AppendOrdered([]byte(OutboxPrefix), o.BatchID+1))
	first, err := store.Scan(o.SentKey, o.CommittedKey, 1)
	o.HasPending = len(first) > 0
	return err
}

// NextBatchID advances BatchID and returns it.
func (o *Outbox) NextBatchID() int64 {
	o.BatchID = max(o.BatchID+1, time.Now().UnixMicro())
	return o.BatchID
}

// HasOutbox reports whether store may hold unsent outbox tuples. It returns true after a read error.
func HasOutbox(store Store) bool {
	o, err := LoadOutbox(store)
	return err != nil || o.HasPending
}

// ErrCorruptOutbox means that an outbox item cannot be decoded.
var ErrCorruptOutbox = errors.New("outbox item is corrupt")

// An outbox item is one tuple or a pack, which amortizes the cost of an item. A pack is 16 zero bytes, and then each
// tuple after its length as a varint.
const packTuples, packBytes = 256, 64 << 10

var packHeader = make([]byte, len(pipeline.ID{}))

// Pack sorts tuples, and joins them into packs of at most limit tuples. Each pack has the key of its first tuple.
func Pack(tuples []KeyValue, limit int) (packs []KeyValue) {
	slices.SortFunc(tuples, CompareKeys)
	for len(tuples) > 0 {
		p, n := KeyValue{Key: tuples[0].Key, Value: slices.Clone(packHeader)}, 0
		for ; n < min(len(tuples), limit, packTuples) && len(p.Value) < packBytes; n++ {
			p.Value = append(binary.AppendUvarint(p.Value, uint64(len(tuples[n].Value))), tuples[n].Value...)
		}
		packs, tuples = append(packs, p), tuples[n:]
	}
	return packs
}

// Unpack appends the tuples of an outbox item to tuples.
func Unpack(tuples [][]byte, item []byte) ([][]byte, error) {
	rest, packed := bytes.CutPrefix(item, packHeader)
	if !packed {
		return append(tuples, item), nil
	}
	for len(rest) > 0 {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > uint64(len(rest)-n) {
			return nil, ErrCorruptOutbox
		}
		tuples, rest = append(tuples, rest[n:n+int(size):n+int(size)]), rest[n+int(size):]
	}
	return tuples, nil
}
