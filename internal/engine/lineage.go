package engine

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"example.com/headgate/pipeline"
)

// emissionPath orders the tuples of one entry. It is the sequence of emission indexes from the entry's first tuple down
// to this one, each in an order-preserving prefix code. The low byte counts the bits in use. Beyond 56 bits, tuples are
// ordered by id.
type emissionPath uint64

func (p emissionPath) appendIndex(index uint32) emissionPath {
	n := uint64(index) + 1
	rest := bits.Len64(n) - 1
	code := (1<<rest-1)<<(rest+1) | n&(1<<rest-1) // rest ones, a zero, then n without its leading one
	used := int(p & 0xff)
	path := uint64(p) | code<<(63-2*rest)>>used
	return emissionPath(path&^0xff | uint64(min(used+2*rest+1, 56)))
}

// compareTuples orders tuples in log order: by entry, and then by emission path.
func compareTuples(a, b *trackedTuple) int {
	if c := cmp.Or(cmp.Compare(a.root.order, b.root.order), cmp.Compare(a.path, b.path)); c != 0 {
		return c
	}
	return slices.Compare(a.id[:], b.id[:])
}

// newChildTuple returns a tuple anchored to parents, for the bolt with this salt. Its id is the same on every replay,
// and has the timestamp of the latest parent.
func newChildTuple(parents []*trackedTuple, salt uint64) trackedTuple {
	latest := parents[0]
	t := trackedTuple{}
	if len(parents) > 1 {
		latest = slices.MaxFunc(parents, compareTuples)
		t.otherRoots = collectOtherRoots(parents, latest.root)
	} else {
		t.otherRoots = latest.otherRoots
	}
	var sum uint64
	for _, p := range parents {
		sum += hashID(p.id)
	}
	t.root, t.path, t.id = latest.root, latest.path.appendIndex(latest.emitted), deriveID(latest.id, mixBits(sum^salt)+uint64(latest.emitted))
	latest.emitted++
	return t
}

func hashID(id pipeline.ID) uint64 {
	return mixBits(binary.BigEndian.Uint64(id[:8]) ^ mixBits(binary.BigEndian.Uint64(id[8:])))
}

// deriveID returns an id with the timestamp of id, and random bits computed from seed.
func deriveID(id pipeline.ID, seed uint64) pipeline.ID {
	const variant = 1 << 63
	binary.BigEndian.PutUint64(id[8:], mixBits(seed)>>2|variant)
	return id
}

func collectOtherRoots(parents []*trackedTuple, latest *root) *[]*root {
	var others []*root
	seen := map[*root]bool{latest: true}
	for _, p := range parents {
		for r := range p.roots {
			if !seen[r] {
				seen[r] = true
				others = append(others, r)
			}
		}
	}
	return &others
}

// roots yields every root whose tree the tuple is in.
func (t *trackedTuple) roots(yield func(*root) bool) {
	if !yield(t.root) || t.otherRoots == nil {
		return
	}
	for _, r := range *t.otherRoots {
		if !yield(r) {
			return
		}
	}
}

// mixBits is a bijective hash of x. Stored ids depend on it, so it must never change.
func mixBits(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
