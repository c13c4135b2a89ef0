package spout

import (
	"encoding/hex"
	"strconv"

	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/wal"
)

// annotate decodes the request metadata record at into n, and sets Meta on the trailing entries that belong to its
// request.
func annotate(entries []Entry, at wal.Entry, n *requestmeta.RequestMetadata) error {
	if err := n.UnmarshalInPlace(at.Payload); err != nil {
		return &wal.CorruptionError{From: at.Seq, To: at.Seq, Cause: err}
	}
	first, meta, keys := at.Seq-uint64(n.EntryCount), string(n.Meta), n.Keys
	start := len(entries)
	for start > 0 && entries[start-1].Seq >= first {
		start--
	}
	for i := start; i < len(entries); i++ {
		index := int(entries[i].Seq - first)
		for len(keys) > 0 && keys[0].First+keys[0].Count <= index { // the items' keys come in order, and then the request's
			keys = keys[1:]
		}
		entries[i].Meta = meta
		if len(keys) > 0 && keys[0].First <= index {
			entries[i].Meta = withKey(n.Meta, keys[0], index)
		} else if len(keys) > 0 && keys[len(keys)-1].Count == n.EntryCount {
			entries[i].Meta = withKey(n.Meta, keys[len(keys)-1], index)
		}
	}
	return nil
}

// withKey returns meta with two more members. "key" is k's digest and the entry's index among the entries that k
// covers, so every gateway that accepts a retry of the request computes the same one. "key_expires" is the end of the
// deduplication period.
func withKey(meta []byte, k requestmeta.Key, index int) string {
	b := hex.AppendEncode(append(make([]byte, 0, 128), `{"key":"`...), k.Digest[:])
	b = append(strconv.AppendInt(append(b, '-'), int64(index-k.First), 10), '"')
	b = strconv.AppendInt(append(b, `,"key_expires":`...), k.Expires, 10)
	if len(meta) == 0 {
		return string(append(b, '}'))
	}
	return string(append(append(b, ','), meta[1:]...))
}
