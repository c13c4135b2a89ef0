package bolts

import (
	"time"

	"example.com/headgate/bolts/internal/window"
	"example.com/headgate/pipeline"
)

// Window aggregates each key's tuples over tumbling, sliding, session or count windows. For each window it emits the
// key's fields, start, end and the values. A late tuple re-emits its windows with corrected values.
type Window struct {
	_ pipeline.About `label:"Window" help:"Aggregates by key over tumbling, sliding, session or counted windows." in:"tuples with the key" out:"the key, the bounds and the values of each window" pure:"true"`

	Key    pipeline.Names         `json:"key,omitempty" help:"The fields to group by; without any, all tuples share their windows."`
	Time   string                 `json:"time,omitempty" help:"The field or expression that gives a tuple's time; its receive time if not given."`
	Size   time.Duration          `json:"size,omitempty" validate:"omitempty,gte=1ms" help:"The length of a window of time."`
	Slide  time.Duration          `json:"slide,omitempty" validate:"omitempty,gte=1ms" help:"The interval between the starts of time windows; size if not given."`
	Gap    time.Duration          `json:"gap,omitempty" validate:"omitempty,gte=1ms" help:"The period of inactivity that ends a session."`
	Count  int64                  `json:"count,omitempty" validate:"gte=0,lte=1000000000" help:"The number of tuples in a window by count."`
	Every  int64                  `json:"every,omitempty" validate:"gte=0" help:"The number of tuples between the starts of count windows; count if not given."`
	Wait   time.Duration          `json:"wait,omitempty" validate:"gte=0" help:"How long after its end a window is first emitted, which reduces corrections."`
	Keep   time.Duration          `json:"keep,omitempty" validate:"omitempty,gte=1ms" help:"The allowed lateness: how long after a window is first due a late tuple still corrects it; 24h if not given."`
	Values pipeline.Pairs[string] `json:"values" validate:"required,min=1" help:"The fields to emit, each with its aggregate: count, sum, min, max, avg, first, last or distinct."`
}

// Declare implements [pipeline.Bolt].
func (w Window) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	return window.Declare(d, window.Options{
		Key: w.Key, Time: w.Time, Size: w.Size, Slide: w.Slide, Gap: w.Gap, Count: w.Count, Every: w.Every, Wait: w.Wait, Keep: w.Keep, Values: w.Values,
	})
}
