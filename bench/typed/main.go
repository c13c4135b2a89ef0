// Command typed is a gateway with a handler and bolts in Go. They do the work of the benchmark's filter and map in YAML.
package main

import (
	"context"
	"strings"

	"example.com/headgate"
	"example.com/headgate/bolts"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

type activity struct {
	Actor   string `json:"actor" validate:"required"`
	Verb    string `json:"verb" validate:"required"`
	Object  string `json:"object"`
	Target  string `json:"target"`
	Context struct {
		Amount float64 `json:"amount"`
	} `json:"context"`
}

type sale struct {
	Who   string  `json:"who"`
	Gross float64 `json:"gross"`
}

func main() {
	app, in := headgate.New(), pipeline.NewStream[activity]("in")
	app.Route(routes.Post("/in", func(_ context.Context, r *routes.Request[activity]) (routes.Reply, error) {
		return routes.Accept(in.Emit(r.Body)), nil
	}).Emits(in))
	t := app.Topology("in")
	large := pipeline.Filter(t, "large", in, func(a activity) bool { return a.Context.Amount >= 100 })
	t.Bolt("drop", bolts.Discard{}, pipeline.Map(t, "sale", large, func(_ context.Context, a activity) (sale, error) {
		return sale{strings.ToUpper(a.Actor), a.Context.Amount * 1.2}, nil
	}))
	headgate.Main(app)
}
