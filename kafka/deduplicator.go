package kafka

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/pipeline"
)

const (
	// bucketBits divides receive times into buckets of 2^18 microseconds, about a quarter of a second.
	bucketBits = 18
	// maxIDsPerItem keeps a stored item under 1,000 bytes. SQLite reads a larger item in full whenever it compares the
	// item's key.
	maxIDsPerItem = 48
	// maxCachedIDs limits the ids and keys in memory, not counting the buckets that the last Read used.
	maxCachedIDs = 1 << 16
)

// deduplicator detects forwarded records that a partition has already read. Each id or duplicate key is stored with the
// sequence number of its first record. Rereading that record is therefore not a duplicate, and the stored state may be
// ahead of the cursor.
//
// Duplicates of an id have the same receive time, so ids are stored in buckets by receive time. Most need no lookup,
// because they are the latest in their bucket. Records with the same duplicate key have different receive times, so
// each key is a separate item.
type deduplicator struct {
	items   state.Store
	window  int64
	horizon int64 // ids and keys received before this time may have been deleted

	buckets      map[int64]*idBucket
	keys         map[string][]byte // the encoded uses of each duplicate key that changed since stageChanges
	cachedCount  int
	expiryCursor string // the key at which the scan for expired keys resumes
}

// idBucket holds the ids that were received in one time bucket.
type idBucket struct {
	ids          []seenID
	stagedCount  int
	firstSeq     map[pipeline.ID]uint64 // an index of ids[:indexedCount], built on demand
	indexedCount int
	latest       int64 // an upper bound on the receive times of ids
	used         bool  // the last Read used this bucket
}

type seenID struct {
	id  pipeline.ID
	seq uint64
}

var errCorruptDeduplicationState = errors.New("the stored deduplication state is corrupt")

func newDeduplicator(items state.Store, remember time.Duration, horizon int64) *deduplicator {
	return &deduplicator{items: items, window: remember.Microseconds(), horizon: horizon, buckets: map[int64]*idBucket{}, keys: map[string][]byte{}}
}

// checkDuplicate records the record at seq, and reports whether it duplicates an earlier one. It returns a permanent
// error if the record is too old to be checked.
func (r *deduplicator) checkDuplicate(e *envelope, key []byte, seq uint64) (isDuplicate bool, err error) {
	recordKey := xxhash.Sum64(key) // one tuple may be forwarded under two keys
	if e.duplicateKey != "" {
		isDuplicate, err = r.checkKey(e, recordKey, seq)
	} else {
		id := e.id
		binary.BigEndian.PutUint64(id[8:], binary.BigEndian.Uint64(id[8:])^recordKey)
		isDuplicate, err = r.checkID(id, e.received, seq)
	}
	if err == nil && !isDuplicate && e.received < r.horizon {
		err = pipeline.Permanent(fmt.Errorf("receive time %s is older than the deduplication window (remember=%v, cutoff %s), so the record may be a duplicate; redrive it if it is not",
			time.UnixMicro(e.received).UTC().Format(time.RFC3339), time.Duration(r.window)*time.Microsecond, time.UnixMicro(r.horizon).UTC().Format(time.RFC3339)))
	}
	return isDuplicate, err
}

func (r *deduplicator) checkID(id pipeline.ID, received int64, seq uint64) (bool, error) {
	s, err := r.loadBucket(received >> bucketBits)
	if err != nil {
		return false, err
	}
	if s.used = true; received <= s.latest {
		if first, seen := s.find(id); seen {
			return first != seq, nil
		}
	}
	s.ids, s.latest = append(s.ids, seenID{id, seq}), max(s.latest, received)
	r.cachedCount++
	return false, nil
}

func (s *idBucket) find(id pipeline.ID) (seq uint64, seen bool) {
	if s.firstSeq == nil {
		s.firstSeq = make(map[pipeline.ID]uint64, len(s.ids))
	}
	for ; s.indexedCount < len(s.ids); s.indexedCount++ {
		s.firstSeq[s.ids[s.indexedCount].id] = s.ids[s.indexedCount].seq
	}
	seq, seen = s.firstSeq[id]
	return seq, seen
}

func bucketKey(number int64) []byte {
	return binary.BigEndian.AppendUint64([]byte(idsPrefix), uint64(number))
}

func (r *deduplicator) loadBucket(number int64) (*idBucket, error) {
	if s := r.buckets[number]; s != nil {
		return s, nil
	}
	items, err := r.items.Scan(string(bucketKey(number)), string(bucketKey(number+1)), 1<<30)
	if err != nil {
		return nil, err
	}
	s := new(idBucket)
	for _, item := range items {
		if s.ids, err = appendSeenIDs(s.ids, item.Value); err != nil {
			return nil, err
		}
		s.stagedCount, s.latest = len(s.ids), (number+1)<<bucketBits
	}
	r.buckets[number], r.cachedCount = s, r.cachedCount+len(s.ids)+1
	return s, nil
}

// marshalSeenIDs encodes each element as its 16-byte id and a varint of the difference from the previous sequence
// number.
func marshalSeenIDs(ids []seenID) []byte {
	b, before := make([]byte, 0, 8+17*len(ids)), uint64(0)
	for _, s := range ids {
		b, before = binary.AppendUvarint(append(b, s.id[:]...), s.seq-before), s.seq
	}
	return b
}

func appendSeenIDs(dst []seenID, b []byte) ([]seenID, error) {
	for s := (seenID{}); len(b) > 0; dst = append(dst, s) {
		b = b[copy(s.id[:], b):]
		distance, n := binary.Uvarint(b)
		if n <= 0 {
			return nil, errCorruptDeduplicationState
		}
		s.seq, b = s.seq+distance, b[n:]
	}
	return dst, nil
}

// checkKey reports whether e's duplicate key was already used in an overlapping period. As at the gateway, a key that
// is reused after its route's period is new, so each key stores a list of uses.
func (r *deduplicator) checkKey(e *envelope, recordKey, seq uint64) (_ bool, err error) {
	name := string(binary.BigEndian.AppendUint64([]byte(keysPrefix+e.duplicateKey), recordKey))
	saved := r.keys[name]
	if saved == nil {
		if saved, err = r.items.Get(name); err != nil {
			return false, err
		}
	}
	current := keyUse{received: e.received, expires: max(cmp.Or(e.getKeyExpiry(), e.received+r.window), e.received+1), seq: seq}
	var kept []byte
	for b := range slices.Chunk(saved, keyUseBytes) {
		if u := readKeyUse(b); u.seq == seq || u.seq < seq && current.received < u.expires && u.received < current.expires {
			return u.seq != seq, nil
		} else if u.expires > r.horizon {
			kept = append(kept, b...)
		}
	}
	r.keys[name] = current.append(kept)
	r.cachedCount++
	return false, nil
}

// keyUse is the first record with a duplicate key in one period.
type keyUse struct {
	received, expires int64
	seq               uint64
}

const keyUseBytes = 24

func (u keyUse) append(b []byte) []byte {
	order := binary.BigEndian
	return order.AppendUint64(order.AppendUint64(order.AppendUint64(b, uint64(u.received)), uint64(u.expires)), u.seq)
}

func readKeyUse(b []byte) keyUse {
	order := binary.BigEndian
	return keyUse{int64(order.Uint64(b)), int64(order.Uint64(b[8:])), order.Uint64(b[16:])}
}

// evictIfFull is called after each Read. If the cache is over maxCachedIDs, it stages all changes and evicts the
// buckets that the Read did not use.
func (r *deduplicator) evictIfFull() error {
	full := r.cachedCount > maxCachedIDs
	if full {
		if err := r.stageChanges(); err != nil {
			return err
		}
		r.cachedCount = 0
	}
	for number, s := range r.buckets {
		if full && !s.used {
			delete(r.buckets, number)
		}
		s.used = false
	}
	return nil
}

// stageChanges writes new ids and keys to the state store, and deletes some expired ones.
func (r *deduplicator) stageChanges() error {
	items := sortedItems(r.keys)
	for number, s := range r.buckets {
		for chunk := range slices.Chunk(s.ids[s.stagedCount:], maxIDsPerItem) {
			items = append(items, state.KeyValue{Key: string(binary.BigEndian.AppendUint64(bucketKey(number), chunk[0].seq)), Value: marshalSeenIDs(chunk)})
		}
	}
	// Delete up to twice as many items as are added, so that expired items neither accumulate nor all go in one commit.
	keys, keysErr := r.findExpiredKeys(2 * len(r.keys))
	ids, idsErr := r.items.Scan(idsPrefix, string(bucketKey(r.horizon>>bucketBits)), 2*(len(items)-len(r.keys)))
	if err := errors.Join(keysErr, idsErr); err != nil {
		return err
	}
	for i := range ids {
		ids[i].Value = nil
	}
	if err := r.items.WriteBatch(slices.Concat(keys, ids, items)); err != nil {
		return err
	}
	for _, s := range r.buckets {
		s.stagedCount = len(s.ids)
	}
	clear(r.keys)
	return nil
}

// findExpiredKeys scans the next n stored keys, wrapping around at the end, and returns deletions for the expired ones.
func (r *deduplicator) findExpiredKeys(n int) (expired []state.KeyValue, err error) {
	if n == 0 {
		return nil, nil
	}
	items, err := r.items.Scan(max(r.expiryCursor, keysPrefix), keysPrefix+"\xff", n)
	if r.expiryCursor = ""; len(items) == n {
		r.expiryCursor = items[n-1].Key + "\x00"
	}
	for _, item := range items {
		live := func(b []byte) bool { return readKeyUse(b).expires > r.horizon }
		if !slices.ContainsFunc(slices.Collect(slices.Chunk(item.Value, keyUseBytes)), live) {
			expired = append(expired, state.KeyValue{Key: item.Key})
		}
	}
	return expired, err
}

// prepareCommit advances the horizon for a commit whose last entry has the receive time received, stages all changes,
// and returns the new horizon.
func (r *deduplicator) prepareCommit(received int64) (horizon int64, err error) {
	r.horizon = max(r.horizon, received-r.window)
	return r.horizon, r.stageChanges()
}
