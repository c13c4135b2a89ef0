package headgate_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"
	"os"
	"strings"

	"example.com/headgate"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// A program that needs no main of its own ends with headgate.Main(app) instead of Open.
func Example() {
	type Order struct {
		Shop  string  `json:"shop" validate:"required"`
		Total float64 `json:"total"`
	}
	orders := pipeline.NewStream[Order]("orders")

	app := headgate.New()
	app.Route(routes.Post("/orders", func(_ context.Context, r *routes.Request[Order]) (routes.Reply, error) {
		return routes.Accept(orders.Emit(r.Body)), nil
	}).Emits(orders))
	pipeline.Each(app.Topology("orders"), "print", orders, func(_ context.Context, o Order) error {
		_, err := fmt.Println(o.Shop, o.Total)
		return err
	})

	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	gateway, err := headgate.Open(app, headgate.Settings{Data: dir}, slog.New(slog.DiscardHandler))
	if err != nil {
		log.Fatal(err)
	}
	defer gateway.Close()

	gateway.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "http://localhost/orders", strings.NewReader(`{"shop":"north","total":250}`)))
	if err := gateway.Await(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: north 250
}
