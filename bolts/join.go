package bolts

import (
	"time"

	"example.com/headgate/bolts/internal/join"
	"example.com/headgate/pipeline"
)

// Join pairs the tuples of two streams that have equal keys. The first input is the left side. For each pair it emits
// the key's fields, and the two tuples as left and right.
type Join struct {
	_ pipeline.About `label:"Join" help:"Pairs the tuples of two streams by key." in:"left: the first stream; right: the second" out:"the key, and each pair as left and right" pure:"true"`

	Key      pipeline.Names `json:"key" validate:"required,min=1" help:"The fields that must be equal in both tuples of a pair."`
	RightKey pipeline.Names `json:"right_key,omitempty" help:"The key's fields in the right stream, if their names differ."`
	Kind     string         `json:"kind,omitempty" validate:"omitempty,oneof=inner left" default:"inner" help:"With \"left\", a left tuple that has no match is emitted with a null right."`
	Within   time.Duration  `json:"within,omitempty" validate:"omitempty,gte=1ms" help:"How far apart in time a pair may be."`
	Latest   pipeline.Names `json:"latest,omitempty" help:"Instead of within: the stream, or both, whose latest tuple for each key is kept for ever."`
	Time     string         `json:"time,omitempty" help:"The field or expression that gives a tuple's time; its receive time if not given."`
	Keep     time.Duration  `json:"keep,omitempty" validate:"omitempty,gte=1ms" help:"How late a tuple may come and still be paired; 24h if not given."`
}

// Declare implements [pipeline.Bolt].
func (j Join) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	return join.Declare(d, join.Options{
		Key: j.Key, RightKey: j.RightKey, Kind: j.Kind, Within: j.Within, Latest: j.Latest, Time: j.Time, Keep: j.Keep,
	})
}
