// Orders is a gateway with a handler and bolts of its own.
package main

import (
	"context"
	"net/http"

	"example.com/headgate"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
	"example.com/headgate/sinks"
)

// Order is what shops post.
type Order struct {
	ID    string  `json:"id" validate:"required"`
	Shop  string  `json:"shop" validate:"required"`
	Total float64 `json:"total" validate:"gte=0"`
}

// Invoice is an order with its tax.
type Invoice struct {
	Order
	Tax float64 `json:"tax"`
}

var orders = pipeline.NewStream[Order]("orders")

func takeOrder(_ context.Context, r *routes.Request[Order]) (routes.Reply, error) {
	if r.Header.Get("X-Shop") != r.Body.Shop {
		return routes.Reply{}, routes.Error(http.StatusForbidden, "not your shop")
	}
	return routes.Accept(orders.Emit(r.Body)), nil
}

func addTax(_ context.Context, o Order) (Invoice, error) {
	return Invoice{Order: o, Tax: o.Total / 5}, nil
}

func newApp() *headgate.App {
	app := headgate.New()
	app.Route(routes.Post("/orders.{format}", takeOrder).Emits(orders))

	t := app.Topology("orders")
	big := pipeline.Filter(t, "big", orders, func(o Order) bool { return o.Total > 100 })
	invoices := pipeline.Map(t, "tax", big, addTax, pipeline.Parallelism(2))
	t.Bolt("save", sinks.Write("big_orders", "shop", "id"), invoices)
	return app
}

func main() { headgate.Main(newApp()) }
