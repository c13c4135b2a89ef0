package join

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/bolts/internal/tuplefields"
	"example.com/headgate/pipeline"
)

// intervalJoin pairs each tuple with every stored tuple of the other side whose event time differs by at most within.
type intervalJoin struct {
	joiner
	within, allowedLateness int64
	sides                   [2]timeline
}

func newIntervalJoin(j joiner, within, allowedLateness int64) intervalJoin {
	// The latest acceptable tuple searches back allowedLateness+within, and a left tuple's timer searches back
	// 2*within+1.
	retention := within + max(allowedLateness, within+1)
	return intervalJoin{j, within, allowedLateness, [2]timeline{newTimeline("l", within, retention), newTimeline("r", within, retention)}}
}

func (j intervalJoin) handleTuple(_ context.Context, t *pipeline.Tuple, key *pipeline.Key, out *pipeline.Output) error {
	at, side := key.Time().UnixMicro(), j.getSide(t)
	if at+j.allowedLateness < key.Now().UnixMicro() {
		return keyedstate.NewLateError(key, "keep")
	}
	current, err := tuplefields.EncodeTuple(t)
	if err != nil {
		return err
	}
	matches := slices.SortedStableFunc(j.sides[1-side].findBetween(key, at-j.within, at+j.within), func(a, b timestampedTuple) int { return cmp.Compare(a.at, b.at) })
	for _, match := range matches {
		j.emitPair(key, out, side, current, match.tuple)
	}
	if suffix := j.sides[side].add(key, at, current); len(matches) == 0 && j.outer && side == left {
		key.SetTimer(keyedstate.FromMicros(at+j.within+1), suffix)
	}
	return nil
}

// handleTimer fires when the interval of an initially unmatched left tuple ends. It emits the tuple with a null right
// side if there is still no match. A timer that mergeKeys set for a pair emits that pair.
func (j intervalJoin) handleTimer(_ context.Context, timer pipeline.Timer, key *pipeline.Key, out *pipeline.Output) error {
	leftSuffix, rightSuffix, isPair := strings.Cut(timer.Tag, pairSeparator)
	current := j.sides[left].get(key, leftSuffix)
	if isPair {
		j.emitPair(key, out, left, current.tuple, j.sides[right].get(key, rightSuffix).tuple)
		return nil
	}
	for range j.sides[right].findBetween(key, current.at-j.within, current.at+j.within) {
		return nil
	}
	j.emitPair(key, out, left, current.tuple, null)
	return nil
}
