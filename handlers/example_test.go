package handlers_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"
	"os"
	"strings"

	"example.com/headgate"
	"example.com/headgate/handlers"
	"example.com/headgate/pipeline"
)

func ExampleActivity() {
	route, err := handlers.Activity{}.Route("POST", "/feed", "activities")
	if err != nil {
		log.Fatal(err)
	}
	app := headgate.New()
	app.Route(route)
	pipeline.Each(app.Topology("feed"), "print", handlers.Activities, func(_ context.Context, a handlers.ActivityEvent) error {
		_, err := fmt.Println(a.Actor, a.Verb, *a.Object)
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

	const body = `{"type":"Like","actor":{"name":"ada"},"object":{"id":"note:1"}}`
	gateway.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "http://localhost/feed", strings.NewReader(body)))
	if err := gateway.Await(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: ada Like note:1
}
