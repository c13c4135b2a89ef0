package join

import (
	"context"

	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/bolts/internal/tuplefields"
	"example.com/headgate/pipeline"
)

// latestJoin pairs each tuple with the latest tuple of the other side, if the "latest" property lists that side.
type latestJoin struct {
	joiner
	isStored [2]bool
}

var (
	latestTuples = [2]pipeline.State[keyedstate.RawJSON]{pipeline.NewState[keyedstate.RawJSON]("l"), pipeline.NewState[keyedstate.RawJSON]("r")}
	latestTimes  = [2]pipeline.State[int64]{pipeline.NewState[int64]("lt"), pipeline.NewState[int64]("rt")}
)

func (j latestJoin) handleTuple(_ context.Context, t *pipeline.Tuple, key *pipeline.Key, out *pipeline.Output) error {
	at, side := key.Time().UnixMicro(), j.getSide(t)
	current, err := tuplefields.EncodeTuple(t)
	if err != nil {
		return err
	}
	if j.isStored[side] {
		if latest, ok := latestTimes[side].Get(key); ok && at < latest {
			return nil
		}
		latestTimes[side].Set(key, at)
		latestTuples[side].Set(key, current)
	}
	if !j.isStored[1-side] {
		return nil
	}
	if match, ok := latestTuples[1-side].Get(key); ok {
		j.emitPair(key, out, side, current, match)
	} else if j.outer && side == left {
		j.emitPair(key, out, side, current, null)
	}
	return nil
}
