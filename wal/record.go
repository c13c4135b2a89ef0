package wal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"
	"uuid"

	"github.com/klauspost/compress/s2"
)

// Entry is one emission in the log.
type Entry struct {
	// Seq counts entries from 1, with no gaps.
	Seq uint64
	// ID is a version 7 UUID that holds Received, so ids sort as the log does.
	ID uuid.UUID
	// Received is in microseconds since 1970, and rises from each entry to the next.
	Received int64
	Stream   string
	// Payload is shared with other readers, and must not be changed.
	Payload []byte
}

// Batch is the entries of one request, which the log keeps whole or not at all.
type Batch struct {
	entries []byte
	count   int
}

// Add adds an entry, whose payload the function appends to its argument. After an error the batch must be Reset.
func (b *Batch) Add(stream string, appendPayload func([]byte) ([]byte, error)) (err error) {
	if len(stream) > 255 {
		return fmt.Errorf("the stream name %q is longer than 255 bytes", stream)
	}
	b.entries = append(append(b.entries, byte(len(stream))), stream...)
	b.entries = append(b.entries, 0, 0, 0, 0)
	start := len(b.entries)
	if b.entries, err = appendPayload(b.entries); err != nil {
		return err
	}
	if len(b.entries) > maxBatchBytes {
		return fmt.Errorf("%w: the emissions take more than the limit of %d MiB", ErrTooLarge, maxBatchBytes>>20)
	}
	binary.BigEndian.PutUint32(b.entries[start-4:], uint32(len(b.entries)-start))
	b.count++
	return nil
}

// Reset empties the batch, and keeps its memory unless that is large.
func (b *Batch) Reset() {
	if cap(b.entries) > groupBytes {
		b.entries = nil
	}
	b.entries, b.count = b.entries[:0], 0
}

// record is one group commit. On disk, in big-endian order:
//
//	version (1) | CRC-32C of the rest (4) | first (8) | count (4) | received (8) | nonce (8) | entries, in S2
//
// and each entry is: the stream's length (1) | stream | the payload's length (4) | payload.
type record struct {
	Batch
	first    uint64
	received int64  // of the first entry; each later entry adds a microsecond
	nonce    uint64 // random for each Open, so that copies of a directory never generate the same id
}

const (
	formatVersion = 1
	headerSize    = 33
	maxBatchBytes = 64 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (r *record) endSeq() uint64 { return r.first + uint64(r.count) }

func (r *record) lastTime() int64 { return r.received + int64(r.count) - 1 }

func (r *record) entryID(index int) uuid.UUID {
	const version, variant = 7 << 12, 1 << 63
	micros := uint64(r.received) + uint64(index)
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:], micros/1000<<16|version|micros%1000*4096/1000)
	binary.BigEndian.PutUint64(id[8:], r.nonce>>2|variant)
	return id
}

// IDTime returns the millisecond in which the entry with this id was received. It reports false if id is not a version 7 UUID.
func IDTime(id uuid.UUID) (time.Time, bool) {
	high := binary.BigEndian.Uint64(id[:])
	return time.UnixMilli(int64(high >> 16)), high>>12&0xf == 7
}

// encode returns the record's bytes on disk, in buffer if that is large enough.
func (r *record) encode(buffer []byte) []byte {
	size := headerSize + s2.MaxEncodedLen(len(r.entries))
	if cap(buffer) < size {
		buffer = make([]byte, size)
	}
	b := append(buffer[:0], formatVersion, 0, 0, 0, 0)
	b = binary.BigEndian.AppendUint64(b, r.first)
	b = binary.BigEndian.AppendUint32(b, uint32(r.count))
	b = binary.BigEndian.AppendUint64(b, uint64(r.received))
	b = binary.BigEndian.AppendUint64(b, r.nonce)
	b = b[:headerSize+len(s2.Encode(b[headerSize:size], r.entries))] //nolint:staticcheck // S2 is part of the stored format
	binary.BigEndian.PutUint32(b[1:], crc32.Checksum(b[5:], castagnoli))
	return b
}

func decodeRecord(b []byte) (*record, error) {
	switch {
	case len(b) < headerSize || binary.BigEndian.Uint32(b[1:]) != crc32.Checksum(b[5:], castagnoli):
		return nil, errors.New("a record fails its checksum")
	case b[0] != formatVersion:
		return nil, fmt.Errorf("a record has format version %d, and this release reads %d", b[0], formatVersion)
	}
	r := &record{
		first: binary.BigEndian.Uint64(b[5:]), count: int(binary.BigEndian.Uint32(b[13:])),
		received: int64(binary.BigEndian.Uint64(b[17:])), nonce: binary.BigEndian.Uint64(b[25:]),
	}
	size, err := s2.DecodedLen(b[headerSize:])
	if err == nil && size <= maxBatchBytes {
		r.entries, err = s2.Decode(nil, b[headerSize:])
	}
	rest := r.entries
	for n := r.count; err == nil && n > 0; n-- {
		_, _, rest, err = cutEntry(rest)
	}
	if err != nil || len(rest) > 0 || r.count == 0 {
		return nil, errMalformed
	}
	return r, nil
}

var errMalformed = errors.New("a record is malformed")

func cutEntry(b []byte) (stream, payload, rest []byte, err error) {
	if len(b) == 0 || len(b) < 5+int(b[0]) {
		return nil, nil, nil, errMalformed
	}
	stream, b = b[1:1+int(b[0])], b[1+int(b[0]):]
	size := uint64(binary.BigEndian.Uint32(b))
	if b = b[4:]; size > uint64(len(b)) {
		return nil, nil, nil, errMalformed
	}
	return stream, b[:size:size], b[size:], nil
}

// forEachEntry yields the record's entries from seq from on.
func (r *record) forEachEntry(from uint64, yield func(Entry)) {
	var name string
	rest := r.entries
	for i := range r.count {
		var stream, payload []byte
		stream, payload, rest, _ = cutEntry(rest) // Add wrote it, or decodeRecord has checked it
		if string(stream) != name {
			name = string(stream)
		}
		if seq := r.first + uint64(i); seq >= from {
			yield(Entry{Seq: seq, ID: r.entryID(i), Received: r.received + int64(i), Stream: name, Payload: payload})
		}
	}
}
