package wal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"iter"
	"path/filepath"
	"slices"
)

// fragment is a piece of a record, framed so that it can be found and verified in any file, whatever else is corrupt
// there:
//
//	magic (4) | CRC-32C of the rest (4) | the record's last seq (8) | index (2) | fragments after it (2) | length (4) | bytes
type fragment []byte

const (
	// fragmentMagic occurs in no JSON text and no HTTP header, so a sender cannot forge a fragment.
	fragmentMagic      = "\xff\x00HG"
	fragmentHeaderSize = 24
	// maxFragmentSize stays under Badger's value threshold, because its value log hides failed syncs and unreadable values.
	maxFragmentSize = 128 << 10
)

func (p fragment) key() []byte         { return p[8:20] }
func (p fragment) lastSeq() uint64     { return binary.BigEndian.Uint64(p[8:]) }
func (p fragment) index() int          { return int(binary.BigEndian.Uint16(p[16:])) }
func (p fragment) remainingCount() int { return int(binary.BigEndian.Uint16(p[18:])) }

// splitRecord yields the fragments of the encoded record whose last entry is last. Each overwrites the previous one in
// buffer.
func splitRecord(last uint64, encoded []byte, buffer *[]byte) iter.Seq[fragment] {
	return func(yield func(fragment) bool) {
		fragmentCount := (len(encoded) + maxFragmentSize - 1) / maxFragmentSize
		for i := range fragmentCount {
			piece := encoded[i*maxFragmentSize : min((i+1)*maxFragmentSize, len(encoded))]
			p := binary.BigEndian.AppendUint64(append((*buffer)[:0], fragmentMagic+"\x00\x00\x00\x00"...), last)
			p = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(p, uint16(i)), uint16(fragmentCount-i-1))
			p = append(binary.BigEndian.AppendUint32(p, uint32(len(piece))), piece...)
			binary.BigEndian.PutUint32(p[4:], crc32.Checksum(p[8:], castagnoli))
			if *buffer = p; !yield(p) {
				return
			}
		}
	}
}

// parseFragment returns the valid fragment at the start of b, or nil.
func parseFragment(b []byte) fragment {
	if len(b) < fragmentHeaderSize || string(b[:4]) != fragmentMagic {
		return nil
	}
	size := fragmentHeaderSize + int64(binary.BigEndian.Uint32(b[20:]))
	if size > int64(min(len(b), fragmentHeaderSize+maxFragmentSize)) || binary.BigEndian.Uint32(b[4:]) != crc32.Checksum(b[8:size], castagnoli) {
		return nil
	}
	return b[:size]
}

// findFragments yields each valid fragment in the file contents b, with its offset.
func findFragments(b []byte) iter.Seq2[int, fragment] {
	return func(yield func(int, fragment) bool) {
		for at := 0; ; {
			i := bytes.Index(b[at:], []byte(fragmentMagic))
			if i < 0 {
				return
			}
			p := parseFragment(b[at+i:])
			if p != nil && !yield(at+i, p) {
				return
			}
			at += i + max(len(p), 1)
		}
	}
}

// walkRecords visits the complete, valid records, from the one that holds entry from up to entry end, until visit
// returns false.
func (s *segment) walkRecords(from, end uint64, visit func(*record) bool) error {
	var encoded []byte
	var last uint64
	fragmentCount := 0
	return s.walk(from, func(p fragment) bool {
		if p.lastSeq() >= end {
			return false // written, but never acknowledged
		}
		if p.lastSeq() != last {
			encoded, last, fragmentCount = slices.Grow(encoded[:0], min(len(p)*(p.remainingCount()+1), maxBatchBytes)), p.lastSeq(), 0
		}
		if p.index() != fragmentCount {
			return true
		}
		if encoded, fragmentCount = append(encoded, p[fragmentHeaderSize:]...), fragmentCount+1; p.remainingCount() > 0 {
			return true
		}
		r, err := decodeRecord(encoded)
		return err != nil || r.endSeq() != last+1 || visit(r)
	})
}

// newCorruptionError reports that s has no valid record for the entries from first to last.
func (s *segment) newCorruptionError(first, last uint64) *CorruptionError {
	return &CorruptionError{first, last, fmt.Errorf("segment %s: records are missing or fail their checksum", filepath.Base(s.dir))}
}

// read returns about readBytes of records, from the one that holds entry from up to entry end. It stops before a gap,
// and returns a [CorruptionError] if the gap is at from.
func (s *segment) read(from, end uint64) (records []*record, err error) {
	size, corruption := 0, s.newCorruptionError(from, end-1)
	err = s.walkRecords(from, end, func(r *record) bool {
		if r.first > from {
			corruption.To = r.first - 1
			return false
		}
		records, from, size = append(records, r), r.endSeq(), size+len(r.entries)
		return size < readBytes
	})
	switch {
	case len(records) > 0:
		return records, nil
	case err != nil:
		return nil, err
	}
	return nil, corruption
}
