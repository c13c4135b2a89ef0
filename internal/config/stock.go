package config

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"fmt"

	"example.com/headgate/handlers"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// stock is the value of `stock` in headgate.yaml: true, false, or the options of the stock routes.
type stock struct {
	enabled bool
	routeOptions
}

// UnmarshalJSONFrom accepts a boolean, or a mapping, which implies true.
func (s *stock) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type options stock
	s.enabled = true
	return decodeLongOrShortForm(d, (*options)(s), &s.enabled)
}

// newRejectionsTopology makes a dead letter of each item that a route has rejected.
func newRejectionsTopology() pipeline.Spec {
	spec := pipeline.Spec{Name: httpserver.Rejections.Describe().Name}
	spec.Bolt("reject", pipeline.Auto(func(_ context.Context, t *pipeline.Tuple, _ *pipeline.Output) error {
		r, err := pipeline.Value[httpserver.Rejection](t)
		return cmp.Or(err, pipeline.Permanent(fmt.Errorf("%s: %s", r.Route, r.Reason)))
	}), httpserver.Rejections)
	return spec
}

func newStockTopologies() []pipeline.Spec {
	write := func(table string, key ...string) pipeline.Bolt {
		return sinks.Write(table, key...).Column("id", "meta.id").Column("received", "meta.received")
	}
	activities := pipeline.Spec{Name: "activities"}
	activities.Bolt("save", write("activities", "actor", "published desc", "id"), handlers.Activities)
	activities.Bolt("count", sinks.Count("activity_counts", "actor").Named("verb"), handlers.Activities)
	events := pipeline.Spec{Name: "events"}
	events.Bolt("save", write("events", "id"), handlers.Events)
	return []pipeline.Spec{activities, events}
}
