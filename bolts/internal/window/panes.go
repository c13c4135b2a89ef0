package window

import (
	"cmp"
	"iter"
	"math/big"

	"example.com/headgate/bolts/internal/aggregate"
	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/pipeline"
)

// nodeBits is log2 of the pane tree's fan-out: each node covers eight nodes of the level below.
const nodeBits = 3

// paneTree stores the accumulators of a key's windows, which may overlap. Time, or the tuple count, is divided into
// panes so that each window is a range of panes, identified by its first pane. A tree over the panes holds the
// accumulators of longer ranges, so adding a tuple and emitting a window each cost O(log overlap).
//
// Distinct counts cannot be summed over panes, so a second tree, over the windows, holds them. A value that is new to a
// range of windows increments the nodes that cover the range, and a window's count is the sum of its ancestors.
type paneTree struct {
	aggregate.List
	width      int64 // the length of a pane, in microseconds or tuples
	size, step int64 // a window's length and slide, in panes
	levels     int64
}

// node covers the panes p for which p>>(nodeBits*level) == index.
type node struct{ level, index int64 }

// paneRange holds the first and last panes in which a distinct value occurs, within one window-sized block of panes.
// Every window is a suffix of one block and a prefix of the next, so no other pane matters. The field names are stored.
type paneRange struct{ First, Last int64 }

var (
	nodeAccumulators   = pipeline.NewState[keyedstate.RawJSON]("t")
	distinctNodes      = pipeline.NewState[int64]("d")
	distinctPaneRanges = pipeline.NewState[paneRange]("s")
)

func newPaneTree(aggregates aggregate.List, size, slide int64) paneTree {
	width := new(big.Int).GCD(nil, nil, big.NewInt(size), big.NewInt(slide)).Int64()
	p := paneTree{aggregates, width, size / width, slide / width, 1}
	for p.size>>(nodeBits*p.levels) > 1 {
		p.levels++
	}
	return p
}

func (n node) lastPane() int64 { return (n.index+1)<<(nodeBits*n.level) - 1 }

func (n node) getAccumulatorState() pipeline.State[keyedstate.RawJSON] {
	return nodeAccumulators.At(keyedstate.Suffix(n.level, n.index))
}

func (n node) distinctCount(slot int) pipeline.State[int64] {
	return distinctNodes.At(keyedstate.Suffix(int64(slot), n.level, n.index))
}

// firstWindow returns the first pane of the earliest window that contains pane.
func (p paneTree) firstWindow(pane int64) int64 {
	return (keyedstate.FloorDiv(pane-p.size, p.step) + 1) * p.step
}

// listAncestors yields the node that covers pane at each level, from the leaf up.
func (p paneTree) listAncestors(pane int64) iter.Seq[node] {
	return func(yield func(node) bool) {
		for level := range p.levels {
			if !yield(node{level, pane >> (nodeBits * level)}) {
				return
			}
		}
	}
}

// coveringNodes yields, in order, the fewest nodes that cover exactly the panes from first to last.
func (p paneTree) coveringNodes(first, last int64) iter.Seq[node] {
	return func(yield func(node) bool) {
		for first <= last {
			n := node{0, first}
			for n.level+1 < p.levels && n.index%(1<<nodeBits) == 0 && (node{n.level + 1, n.index >> nodeBits}).lastPane() <= last {
				n = node{n.level + 1, n.index >> nodeBits}
			}
			if first = n.lastPane() + 1; !yield(n) {
				return
			}
		}
	}
}

// addToPane merges one tuple's accumulator into pane, and reports whether the pane was empty. expiry returns the time
// at which state up to a given pane is no longer needed.
func (p paneTree) addToPane(key *pipeline.Key, pane int64, single aggregate.Accumulator, expiry func(pane int64) int64) (isNew bool, _ error) {
	for n := range p.listAncestors(pane) {
		first, err := p.MergeIntoState(n.getAccumulatorState(), key, single, expiry(n.lastPane()))
		if err != nil {
			return false, err
		}
		isNew = isNew || first
	}
	return isNew, nil
}

// addDistinct counts s in each window from oldest on that contains pane and does not yet have the value. If it creates
// an entry in distinctPaneRanges, it returns the entry's suffix.
func (p paneTree) addDistinct(key *pipeline.Key, pane, oldest int64, s aggregate.DistinctValue, expiry func(pane int64) int64) (created string) {
	block := keyedstate.FloorDiv(pane, p.size)
	suffix := keyedstate.Suffix(block) + s.Encoding
	current, known := distinctPaneRanges.At(suffix).Get(key)
	if known && current.First <= pane && pane <= current.Last {
		return ""
	}
	first, last := oldest, pane
	if known && current.Last < pane {
		first = max(first, current.Last+1)
	} else if p.step < p.size {
		if before, ok := distinctPaneRanges.At(keyedstate.Suffix(block-1) + s.Encoding).Get(key); ok {
			first = max(first, before.Last+1)
		}
	}
	if known && pane < current.First {
		last = min(last, current.First-p.size)
	} else if p.step < p.size {
		if after, ok := distinctPaneRanges.At(keyedstate.Suffix(block+1) + s.Encoding).Get(key); ok {
			last = min(last, after.First-p.size)
		}
	}
	for n := range p.coveringNodes(first, last) {
		count, _ := n.distinctCount(s.SlotIndex).Get(key)
		n.distinctCount(s.SlotIndex).SetUntil(key, count+1, keyedstate.FromMicros(expiry(n.lastPane())))
	}
	if !known {
		current, created = paneRange{pane, pane}, suffix
	}
	distinctPaneRanges.At(suffix).SetUntil(key, paneRange{min(current.First, pane), max(current.Last, pane)}, keyedstate.FromMicros(expiry((block+2)*p.size-1)))
	return created
}

// mergeWindow returns the accumulator of the window that starts at pane first. Its times are valid even after an error.
func (p paneTree) mergeWindow(key *pipeline.Key, first int64) (t aggregate.Accumulator, err error) {
	t = p.NewAccumulator()
	for n := range p.coveringNodes(first, first+p.size-1) {
		err = cmp.Or(err, p.Merge(&t, p.Load(n.getAccumulatorState(), key)))
	}
	for slot := range p.DistinctSlots {
		for n := range p.listAncestors(first) {
			count, _ := n.distinctCount(slot).Get(key)
			t.Slots[slot].N += count
		}
	}
	return t, err
}

// deleteNodes deletes the nodes whose last pane is pane.
func (p paneTree) deleteNodes(key *pipeline.Key, pane int64) {
	for n := range p.listAncestors(pane) {
		if n.lastPane() == pane {
			n.getAccumulatorState().Delete(key)
			for slot := range p.DistinctSlots {
				n.distinctCount(slot).Delete(key)
			}
		}
	}
}
