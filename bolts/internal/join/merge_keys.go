package join

import (
	"slices"
	"strings"

	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/pipeline"
)

// mergeKeys implements [pipeline.Stateful.MergeKeys]: each side keeps the later of its two tuples.
func (j latestJoin) mergeKeys(from, into *pipeline.Key, _ []string) error {
	for side := range latestTuples {
		at, isStored := latestTimes[side].Get(from)
		if latest, ok := latestTimes[side].Get(into); isStored && (!ok || at > latest) {
			tuple, _ := latestTuples[side].Get(from)
			latestTimes[side].Set(into, at)
			latestTuples[side].Set(into, tuple)
		}
		latestTimes[side].Delete(from)
		latestTuples[side].Delete(from)
	}
	return nil
}

// pairSeparator joins the suffixes of a left and a right tuple, in the tag of a timer that emits them as a pair.
const pairSeparator = "+"

// mergeKeys implements [pipeline.Stateful.MergeKeys]. It moves the tuples of from to into. It cannot emit, so it sets a
// timer for each pair that was missed because its tuples had different spellings of the key.
func (j intervalJoin) mergeKeys(from, into *pipeline.Key, names []string) error {
	type movedTuple struct {
		timestampedTuple
		side    int
		matches []timestampedTuple
	}
	var moved []movedTuple
	for _, name := range names {
		for side, prefix := range [...]string{left: "lt", right: "rt"} {
			if suffix, ok := strings.CutPrefix(name, prefix); ok {
				t := j.sides[side].get(from, suffix)
				moved = append(moved, movedTuple{t, side, slices.Collect(j.sides[1-side].findBetween(into, t.at-j.within, t.at+j.within))})
			}
		}
		pipeline.NewState[keyedstate.RawJSON](name).Delete(from)
	}
	for _, t := range moved {
		var pair [2]string
		pair[t.side] = j.sides[t.side].add(into, t.at, t.tuple)
		for _, match := range t.matches {
			pair[1-t.side] = match.suffix
			into.SetTimer(into.Now(), pair[left]+pairSeparator+pair[right])
		}
		if end := keyedstate.FromMicros(t.at + j.within + 1); j.outer && t.side == left && end.After(into.Now()) {
			from.CancelTimer(end, t.suffix)
			into.SetTimer(end, pair[left])
		}
	}
	return nil
}
