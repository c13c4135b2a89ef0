package bolts

import (
	"cmp"
	"context"
	"time"

	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/internal/engine"
	"example.com/headgate/pipeline"
)

// Dedupe emits the first tuple with each key, and drops the duplicates that are received within For of that tuple.
type Dedupe struct {
	_ pipeline.About `label:"Dedupe" help:"Drops the tuples whose key has been seen." in:"tuples with the key" out:"the first for each key" pure:"true"`

	Key pipeline.Names `json:"key" validate:"required,min=1" help:"The fields whose values identify a duplicate."`
	For time.Duration  `json:"for,omitempty" validate:"omitempty,gte=1ms" default:"24h" help:"How long a key is remembered."`
}

// Declare implements [pipeline.Bolt].
func (b Dedupe) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	engine.DeclarePassThrough(d)
	seen := pipeline.NewState[bool]("").Expire(cmp.Or(b.For, keyedstate.DefaultRetention))
	return pipeline.Stateful{Key: b.Key, Tuple: func(_ context.Context, t *pipeline.Tuple, key *pipeline.Key, out *pipeline.Output) error {
		if _, isDuplicate := seen.Get(key); !isDuplicate {
			seen.Set(key, true)
			out.Emit(t)
		}
		return nil
	}}, nil
}
