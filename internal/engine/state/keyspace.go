package state

import (
	"encoding/binary"
	"strings"

	"example.com/headgate/internal/value"
)

// The first byte of a key in a [Store] gives its kind. Names and keys hold no zero byte; numbers are big-endian.
//
//	b BOLT                        the bolt's record, in JSON
//	c BOLT 0 KEY 0 NAME           a value of state
//	o BATCH ORDER                 a tuple in the outbox, or a pack of tuples
//	p                             the outbox's progress, in JSON
//	s                             the cursor at which the topology started
//	t BOLT 0 TIME KEY 0 TAG       a timer
//	w 0 ORDER PATH ID BOLT        a parked tuple, encoded as in the outbox
//	x ...                         reserved for a partition's source
const (
	startCursorKey          = "s"
	OutboxPrefix            = "o"
	OutboxProgressKey       = "p"
	timersPrefix, timersEnd = "t", "u"
	ParkedPrefix            = "w\x00"
)

// BoltKey returns the key of a stateful bolt's own record.
func BoltKey(bolt string) string { return "b" + bolt }

// ValuePrefix returns the prefix of the keys of a bolt's state values.
func ValuePrefix(bolt string) string { return "c" + bolt + "\x00" }

// TimerPrefix returns the prefix of the keys of a bolt's timers.
func TimerPrefix(bolt string) string { return timersPrefix + bolt + "\x00" }

// PrefixEnd returns the first key after all keys that start with prefix, which must end in a zero byte.
func PrefixEnd(prefix string) string { return prefix[:len(prefix)-1] + "\x01" }

// TimerKey returns the key of a bolt's timer at a time in microseconds. rest is the state key, a zero byte and the tag.
func TimerKey(bolt string, at int64, rest string) string {
	return string(append(AppendOrdered([]byte(TimerPrefix(bolt)), at), rest...))
}

// ParseTimerKey splits the part of a [TimerKey] that follows its [TimerPrefix].
func ParseTimerKey(suffix string) (at int64, key, tag string) {
	key, tag, _ = strings.Cut(suffix[8:], "\x00")
	return ReadOrdered(suffix), key, tag
}

// AppendOrdered appends n so that keys sort as the numbers do, negative ones too.
func AppendOrdered(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

// ReadOrdered decodes the number that [AppendOrdered] wrote at the start of s.
func ReadOrdered(s string) int64 { return int64(binary.BigEndian.Uint64([]byte(s[:8])) ^ 1<<63) }

// appendKeyTypes appends types as a varint, or nothing for a key that is all text.
func appendKeyTypes(dst []byte, types value.KeyTypes) []byte {
	if types == 0 {
		return dst
	}
	return binary.AppendUvarint(dst, uint64(types))
}

func readKeyTypes(b []byte) value.KeyTypes {
	types, _ := binary.Uvarint(b)
	return value.KeyTypes(types)
}
