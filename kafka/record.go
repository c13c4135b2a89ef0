package kafka

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"strconv"
	"unicode/utf8"
	"uuid"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/pipeline"
)

// The headers of a record, whose value is a tuple's JSON. All are text, and only the first two are always there.
const (
	idHeader        = "hg-id"
	receivedHeader  = "hg-received"
	entryHeader     = "hg-entry"   // omitted if equal to hg-id
	versionHeader   = "hg-version" // omitted if equal to hg-received
	metaHeader      = "hg-meta"
	duplicateHeader = "hg-duplicate"
)

// maxMicros is the end of the year 9999, past which a time has no JSON.
const maxMicros = 253_402_300_799_999_999

// envelope is the tuple metadata that a record's headers carry.
type envelope struct {
	id, entryID       pipeline.ID
	received, version int64  // in microseconds since 1970
	meta              string // a JSON object, or empty
	duplicateKey      string // empty if duplicates are identified by id
}

// getKeyExpiry returns when the duplicate key expires at the gateway that accepted the entry, in microseconds, or 0 if
// the metadata has no expiry.
func (e *envelope) getKeyExpiry() int64 {
	return min(max(gjson.Get(e.meta, "key_expires").Int(), 0), maxMicros/1_000_000) * 1e6
}

// arena holds the memory of a batch's records, and is reused for the next batch. Growing a slice leaves earlier
// allocations in the old array, so they stay valid.
type arena struct {
	records []kgo.Record
	headers []kgo.RecordHeader
	text    []byte
}

func (a *arena) newRecord() *kgo.Record {
	if n := cap(a.records); len(a.records) == n {
		a.records = make([]kgo.Record, 0, max(2*n, 16)) // append would copy records that the client is writing to
	}
	a.records = append(a.records, kgo.Record{})
	return &a.records[len(a.records)-1]
}

// claimAppended sets a.text to extended, which is a.text plus appended bytes, and returns the appended bytes. The
// result is never nil, because Kafka distinguishes null from empty.
func (a *arena) claimAppended(extended []byte) (added []byte) {
	if added, a.text = extended[len(a.text):], extended; added == nil {
		return []byte{}
	}
	return added
}

func (a *arena) reset() {
	clear(a.records) // release the payloads
	a.records, a.headers, a.text = a.records[:0], a.headers[:0], a.text[:0]
}

// encodeHeaders returns e as record headers, allocated in a. It is the inverse of [decodeHeaders].
func (e *envelope) encodeHeaders(a *arena) []kgo.RecordHeader {
	first := len(a.headers)
	add := func(name string, extended []byte) {
		if len(extended) > len(a.text) {
			a.headers = append(a.headers, kgo.RecordHeader{Key: name, Value: a.claimAppended(extended)})
		}
	}
	add(idHeader, appendID(a.text, e.id))
	add(receivedHeader, strconv.AppendInt(a.text, e.received, 10))
	if e.entryID != e.id {
		add(entryHeader, appendID(a.text, e.entryID))
	}
	if e.version != e.received {
		add(versionHeader, strconv.AppendInt(a.text, e.version, 10))
	}
	add(metaHeader, append(a.text, e.meta...))
	add(duplicateHeader, append(a.text, e.duplicateKey...))
	return a.headers[first:]
}

// recordSize is what a record takes in a batch of its own, before compression, or a few bytes more.
func recordSize(r *kgo.Record) int {
	const batchFraming, headerFraming = 96, 6
	size := batchFraming + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += headerFraming + len(h.Key) + len(h.Value)
	}
	return size
}

// appendID appends what id.String() returns.
func appendID(dst []byte, id pipeline.ID) []byte {
	const digits = "0123456789abcdef"
	text := [36]byte{8: '-', 13: '-', 18: '-', 23: '-'}
	for i, at := range [16]uint8{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34} {
		text[at], text[at+1] = digits[id[i]>>4], digits[id[i]&15]
	}
	return append(dst, text[:]...)
}

// decodeHeaders parses r's headers. It returns false for a record from another producer: one whose Headgate headers are
// missing or invalid.
func decodeHeaders(r *kgo.Record) (envelope, bool) {
	var e envelope
	for _, h := range r.Headers {
		ok := true
		switch h.Key {
		case idHeader:
			e.id, ok = parseID(h.Value)
		case entryHeader:
			e.entryID, ok = parseID(h.Value)
		case receivedHeader:
			e.received, ok = parseMicros(h.Value)
		case versionHeader:
			e.version, ok = parseMicros(h.Value)
		case metaHeader:
			e.meta, ok = string(h.Value), bytes.HasPrefix(h.Value, []byte("{")) && jsontext.Value(h.Value).IsValid()
		case duplicateHeader:
			e.duplicateKey, ok = string(h.Value), utf8.Valid(h.Value) && bytes.IndexByte(h.Value, 0) < 0
		}
		if !ok {
			return envelope{}, false
		}
	}
	if e.id == uuid.Nil() || e.received == 0 {
		return envelope{}, false
	}
	e.entryID, e.version = cmp.Or(e.entryID, e.id), cmp.Or(e.version, e.received)
	return e, true
}

func parseID(text []byte) (pipeline.ID, bool) {
	id, err := uuid.Parse(string(text))
	return id, err == nil
}

func parseMicros(text []byte) (int64, bool) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	return n, err == nil && n > 0 && n <= maxMicros
}
