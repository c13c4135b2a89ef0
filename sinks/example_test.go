package sinks_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"example.com/headgate"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/sqlite"
)

func ExampleCount() {
	type Order struct {
		Shop  string  `json:"shop" validate:"required"`
		Total float64 `json:"total"`
	}
	orders := pipeline.NewStream[Order]("orders")

	app := headgate.New()
	app.Route(routes.Post("/orders", func(_ context.Context, r *routes.Request[Order]) (routes.Reply, error) {
		return routes.Accept(orders.Emit(r.Body)), nil
	}).Emits(orders))
	app.Topology("orders").Bolt("count", sinks.Count("orders_by_shop", "shop"), orders)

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

	gateway.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "http://localhost/orders", strings.NewReader(`{"shop":"north"} {"shop":"south"} {"shop":"north"}`)))
	if err := gateway.Await(context.Background()); err != nil {
		log.Fatal(err)
	}

	store, err := sqlite.Open(filepath.Join(dir, "results.db"), sqlite.Options{ReadOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	if err := store.Query(context.Background(), "SELECT key, sum(value) FROM orders_by_shop GROUP BY key ORDER BY key", func(_ []string, row []any) error {
		_, err := fmt.Println(row...)
		return err
	}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// north 2
	// south 1
}
