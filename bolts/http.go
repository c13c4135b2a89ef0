package bolts

import (
	"example.com/headgate/bolts/internal/httpcall"
	"example.com/headgate/pipeline"
)

// HTTP sends each tuple's JSON to a destination that headgate.yaml declares, and emits the tuple once the call has
// succeeded. With a fields grouping, tuples with the same key are sent in order.
type HTTP struct {
	_ pipeline.About `label:"HTTP call" help:"Delivers each tuple to a destination, or enriches it with the reply." in:"any tuples" out:"each tuple once its call has succeeded" dryrun:"stub"`

	Destination string `json:"destination" validate:"required" help:"A destination that headgate.yaml declares."`
	Into        string `json:"into,omitempty" help:"The field that gets the reply's JSON. Without it the reply is ignored."`
	InFlight    int    `json:"in_flight,omitempty" validate:"gte=0,lte=1024" default:"16" help:"The maximum number of concurrent calls for each task."`
}

// Declare implements [pipeline.Bolt].
func (h HTTP) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	return httpcall.Declare(d, httpcall.Options{
		Destination: h.Destination, Into: h.Into, InFlight: h.InFlight,
	})
}
