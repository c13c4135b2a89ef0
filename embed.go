package headgate

import (
	"context"
	"log/slog"
	"net/http"

	"example.com/headgate/internal/config"
	"example.com/headgate/internal/gateway"
)

// Settings correspond to the flags --config, --data and --store. An empty field has the flag's default.
type Settings struct {
	Config, Data, Store string
}

// Gateway is an app that is embedded in a program with its own main function. It serves the app's routes as an
// [http.Handler].
type Gateway struct {
	http.Handler
	running *gateway.Gateway
}

// Open locks the data directory and starts the app's topologies. The caller then serves the gateway, with its own
// timeouts and connection limit.
func Open(app *App, settings Settings, logger *slog.Logger) (*Gateway, error) {
	c, err := config.Load(*app.config(), config.Flags{Config: settings.Config, Data: settings.Data, Store: settings.Store})
	if err != nil {
		return nil, err
	}
	running, err := gateway.Open(c, logger)
	if err != nil {
		return nil, err
	}
	return &Gateway{running.Server, running}, nil
}

// Await blocks until the results of all events accepted before the call are stored.
func (g *Gateway) Await(ctx context.Context) error { return g.running.Await(ctx) }

// Close checkpoints the topologies and unlocks the data directory.
func (g *Gateway) Close() error { return g.running.Close() }
