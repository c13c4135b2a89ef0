// Package requestmeta encodes what the log stores about a request besides its emissions: meta fields and deduplication
// keys.
//
// The metadata is the last entry of its request's atomic batch, so any read of the log that returns one of the
// request's entries returns the metadata too. A request with no meta fields and no keys has no metadata entry.
package requestmeta

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
)

// Stream is the log stream of metadata entries. No topology can subscribe to it.
const Stream = "$note"

// RequestMetadata describes the log entries immediately before it, which came from one request.
type RequestMetadata struct {
	// EntryCount is the number of those entries.
	EntryCount int
	// Meta is a JSON object, or empty.
	Meta []byte
	Keys []Key
}

// Digest is the hash of a deduplication key and its scope.
type Digest [16]byte

// Key records that a request or an item with this digest has been stored.
type Key struct {
	Digest Digest
	// Expires is in seconds since 1970.
	Expires int64
	// First and Count are the range of the request's entries that the key covers, counting from 0.
	First, Count int
	// Reply is the encoded response for a duplicate request. It is empty for an item's key.
	Reply []byte
}

// ComputeDigest hashes key within scope. Each part of scope is length-prefixed, so part boundaries affect the digest.
func ComputeDigest(key []byte, scope ...string) Digest {
	b := make([]byte, 0, 256)
	for _, part := range scope {
		b = append(binary.AppendUvarint(b, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(append(b, key...))
	return Digest(sum[:len(Digest{})])
}

// AppendBinary appends the encoded metadata to b. Numbers are unsigned varints, and byte strings are length-prefixed:
//
//	entry count | meta | for each key: digest (16) | expires | first | count | reply
func (n *RequestMetadata) AppendBinary(b []byte) ([]byte, error) {
	b = appendBytes(binary.AppendUvarint(b, uint64(n.EntryCount)), n.Meta)
	for _, k := range n.Keys {
		b = binary.AppendUvarint(append(b, k.Digest[:]...), uint64(k.Expires))
		b = appendBytes(binary.AppendUvarint(binary.AppendUvarint(b, uint64(k.First)), uint64(k.Count)), k.Reply)
	}
	return b, nil
}

func appendBytes(b, part []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(part))), part...)
}

// UnmarshalInPlace decodes b into n, whose byte slices then alias b. It reuses the memory of n.Keys.
func (n *RequestMetadata) UnmarshalInPlace(b []byte) error {
	r := reader{rest: b}
	n.EntryCount, n.Meta, n.Keys = int(r.readUvarint()), r.readBytes(r.readUvarint()), n.Keys[:0]
	for len(r.rest) > 0 {
		var k Key
		copy(k.Digest[:], r.readBytes(int64(len(k.Digest))))
		k.Expires, k.First, k.Count, k.Reply = r.readUvarint(), int(r.readUvarint()), int(r.readUvarint()), r.readBytes(r.readUvarint())
		n.Keys, r.malformed = append(n.Keys, k), r.malformed || k.First+k.Count > n.EntryCount
	}
	if r.malformed {
		return errors.New("the request metadata entry is malformed")
	}
	return nil
}

type reader struct {
	rest      []byte
	malformed bool
}

func (r *reader) readUvarint() int64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n >= 1<<48 {
		*r = reader{malformed: true}
		return 0
	}
	r.rest = r.rest[size:]
	return int64(n)
}

func (r *reader) readBytes(n int64) (part []byte) {
	if n > int64(len(r.rest)) {
		*r = reader{malformed: true}
		return nil
	}
	part, r.rest = r.rest[:n], r.rest[n:]
	return part
}
