package join

import (
	"bytes"
	"iter"
	"strconv"

	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/pipeline"
)

// fanoutBits is log2 of the number of child buckets of a bucket.
const fanoutBits = 3

// bucketCapacity is how many tuples a bucket holds before further tuples go to its child buckets.
const bucketCapacity = 8

// timeline indexes a key's tuples by event time for range searches, in any arrival order. Time is divided into buckets.
// A full bucket overflows into eight children, down to one-microsecond buckets of unlimited capacity. Stored tuples
// never move, and a key with few tuples uses only top-level buckets.
type timeline struct {
	counts    pipeline.State[int64]
	tuples    pipeline.State[keyedstate.RawJSON] // each value is the JSON array [event time, tuple]
	topBits   int64                              // top-level buckets are 1<<topBits microseconds long
	retention int64                              // how long a tuple is stored after its event time
}

// bucket covers the times t for which t>>bits == index.
type bucket struct{ bits, index int64 }

type timestampedTuple struct {
	at     int64
	tuple  keyedstate.RawJSON
	suffix string // the argument of get that returns this tuple
}

// newTimeline returns a timeline whose state names start with name, sized for searches of about searchRadius
// microseconds around a time.
func newTimeline(name string, searchRadius, retention int64) timeline {
	l := timeline{counts: pipeline.NewState[int64](name + "n"), tuples: pipeline.NewState[keyedstate.RawJSON](name + "t"), retention: retention}
	for 1<<l.topBits < 4*searchRadius {
		l.topBits++
	}
	return l
}

func (s bucket) childBits() int64 { return max(s.bits-fanoutBits, 0) }

// add stores tuple at event time at, and returns the suffix to pass to get.
func (l timeline) add(key *pipeline.Key, at int64, tuple []byte) (suffix string) {
	s := bucket{l.topBits, at >> l.topBits}
	expiry := keyedstate.FromMicros((s.index+1)<<l.topBits + l.retention)
	for ; ; s = (bucket{s.childBits(), at >> s.childBits()}) {
		count := l.counts.At(keyedstate.Suffix(s.bits, s.index))
		if n, _ := count.Get(key); n < bucketCapacity || s.bits == 0 {
			suffix = keyedstate.Suffix(s.bits, s.index, n)
			count.SetUntil(key, n+1, expiry)
			entry := strconv.AppendInt(append(make([]byte, 0, len(tuple)+24), '['), at, 10)
			l.tuples.At(suffix).SetUntil(key, append(append(append(entry, ','), tuple...), ']'), expiry)
			return suffix
		}
	}
}

func (l timeline) get(key *pipeline.Key, suffix string) timestampedTuple {
	entry, _ := l.tuples.At(suffix).Get(key)
	digits, tuple, _ := bytes.Cut(entry[1:len(entry)-1], []byte{','})
	at, _ := strconv.ParseInt(string(digits), 10, 64) // add wrote valid digits
	return timestampedTuple{at, tuple, suffix}
}

// findBetween yields the tuples with event times in [from, to]. Tuples with equal times are yielded in insertion order.
func (l timeline) findBetween(key *pipeline.Key, from, to int64) iter.Seq[timestampedTuple] {
	return func(yield func(timestampedTuple) bool) { l.search(key, l.topBits, from, to, yield) }
}

// search yields the tuples in [from, to] from the buckets of size 1<<bits and their children. It returns false if yield
// does.
func (l timeline) search(key *pipeline.Key, bits, from, to int64, yield func(timestampedTuple) bool) bool {
	for s := (bucket{bits, from >> bits}); s.index <= to>>bits; s.index++ {
		n, _ := l.counts.At(keyedstate.Suffix(s.bits, s.index)).Get(key)
		for i := range n {
			if d := l.get(key, keyedstate.Suffix(s.bits, s.index, i)); from <= d.at && d.at <= to && !yield(d) {
				return false
			}
		}
		if n == bucketCapacity && bits > 0 && !l.search(key, s.childBits(), max(from, s.index<<bits), min(to, (s.index+1)<<bits-1), yield) {
			return false
		}
	}
	return true
}
