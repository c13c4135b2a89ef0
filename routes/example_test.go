package routes_test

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
	pipeline.Each(app.Topology("orders"), "ignore", orders, func(context.Context, Order) error { return nil })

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

	for _, body := range []string{`{"shop":"north","total":250}`, `{"total":250}`} {
		reply := httptest.NewRecorder()
		gateway.ServeHTTP(reply, httptest.NewRequest("POST", "http://localhost/orders", strings.NewReader(body)))
		fmt.Println(reply.Code)
	}
	// Output:
	// 201
	// 422
}
