package bolts_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"
	"os"
	"strings"

	"example.com/headgate"
	"example.com/headgate/bolts"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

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
	t := app.Topology("orders")
	big := t.Bolt("big", bolts.Filter{Where: "total > 100"}, orders)
	pairs := t.Bolt("pairs", bolts.Window{Key: pipeline.Names{"shop"}, Count: 2, Values: bolts.Pairs("sum", "sum(total)")}, big)
	t.Bolt("print", pipeline.Auto(func(_ context.Context, tuple *pipeline.Tuple, _ *pipeline.Output) error {
		sum, _ := tuple.Field("sum")
		_, err := fmt.Println(sum)
		return err
	}), pairs)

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

	const body = `{"shop":"north","total":250} {"shop":"north","total":40} {"shop":"north","total":150}`
	gateway.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "http://localhost/orders", strings.NewReader(body)))
	if err := gateway.Await(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: 400
}
