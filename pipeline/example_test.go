package pipeline_test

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

// Fold keeps state for each key, which a crash neither loses nor counts twice.
func ExampleFold() {
	type Order struct {
		Shop  string  `json:"shop" validate:"required"`
		Total float64 `json:"total"`
	}
	commands := pipeline.NewStream[Order]("orders")

	app := headgate.New()
	app.Route(routes.Post("/orders", func(_ context.Context, r *routes.Request[Order]) (routes.Reply, error) {
		return routes.Accept(commands.Emit(r.Body)), nil
	}).Emits(commands))
	t := app.Topology("sales")
	sums := pipeline.Fold(t, "sum", commands.Fields("shop"), func(_ context.Context, sum *float64, o Order, emit func(Order)) error {
		*sum += o.Total
		emit(Order{Shop: o.Shop, Total: *sum})
		return nil
	})
	pipeline.Each(t, "print", sums, func(_ context.Context, o Order) error {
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

	gateway.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "http://localhost/orders", strings.NewReader(`{"shop":"north","total":250} {"shop":"north","total":40}`)))
	if err := gateway.Await(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// north 250
	// north 290
}
