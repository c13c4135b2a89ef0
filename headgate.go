// Package headgate takes events over HTTP, answers once they are on disk, and runs them through topologies into
// Cassandra or SQLite. A program makes an [App], adds its own routes and topologies, and calls [Main].
package headgate

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"example.com/headgate/bolts"
	"example.com/headgate/handlers"
	"example.com/headgate/internal/catalog"
	"example.com/headgate/internal/cli"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/handle"
	"example.com/headgate/kafka"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/cassandra"
)

// App is a program's routes and topologies, and the components that its YAML files may name.
type App struct{ appHandle }

type appHandle = handle.Handle[config.App]

func (a *App) config() *config.App { return handle.Pointer(&a.appHandle) }

// Set is handlers, spouts and bolts that are published together, with a name, a label and a version.
type Set struct {
	Name, Label, Version string
	// Each map is keyed by the name that YAML uses for the component.
	Handlers map[string]routes.Handler
	Spouts   map[string]pipeline.Spout
	Bolts    map[string]pipeline.Bolt
}

// New returns an app with the ready handlers and bolts. Until it is given a route, it serves the stock ones.
func New() *App {
	app := new(App)
	app.Components(Set{
		Name: "headgate", Label: "Ready components",
		Handlers: map[string]routes.Handler{
			"activity":    handlers.Activity{},
			"cloudevents": handlers.CloudEvents{},
			"segment":     handlers.Segment{},
			"webhook":     handlers.Webhook{},
			"json":        handlers.JSON{},
			"query":       handlers.Query{},
		},
		Spouts: map[string]pipeline.Spout{"kafka": kafka.Spout{}, "shell": bolts.ShellSpout{}},
		Bolts: map[string]pipeline.Bolt{
			"count":   &sinks.CountBolt{},
			"cql":     &cassandra.CQL{},
			"discard": bolts.Discard{},
			"http":    bolts.HTTP{},
			"kafka":   kafka.Forward{},
			"lookup":  &sinks.LookupBolt{},
			"log":     bolts.Log{},
			"filter":  bolts.Filter{},
			"map":     bolts.Map{},
			"split":   bolts.Split{},
			"switch":  bolts.Switch{},
			"gather":  bolts.Gather{},
			"dedupe":  bolts.Dedupe{},
			"window":  bolts.Window{},
			"join":    bolts.Join{},
			"pattern": bolts.Pattern{},
			"shell":   bolts.Shell{},
			"write":   &sinks.WriteBolt{},
		},
	})
	return app
}

// Route adds routes.
func (a *App) Route(routes ...*routes.Route) {
	a.config().Routes = append(a.config().Routes, routes...)
}

// Topology adds a topology, to which the caller then adds bolts. Its name keeps its cursor from run to run.
func (a *App) Topology(name string) *pipeline.Spec {
	spec := &pipeline.Spec{Name: name}
	a.config().Topologies = append(a.config().Topologies, spec)
	return spec
}

// Components lets YAML use the components of set. [pipeline.About] says how they describe themselves.
func (a *App) Components(set Set) { a.config().Sets = append(a.config().Sets, catalog.Set(set)) }

// Bolt lets topology files say `use: name`. Each use is a copy of bolt, whose fields are the defaults for `with:`.
func (a *App) Bolt(name string, bolt pipeline.Bolt) {
	a.Components(Set{Name: "app", Bolts: map[string]pipeline.Bolt{name: bolt}})
}

// Spout lets topology files say `use: name` for a spout, as [App.Bolt] does for a bolt.
func (a *App) Spout(name string, spout pipeline.Spout) {
	a.Components(Set{Name: "app", Spouts: map[string]pipeline.Spout{name: spout}})
}

// Handler lets headgate.yaml say `handler: name`, as [App.Bolt] does for a bolt.
func (a *App) Handler(name string, handler routes.Handler) {
	a.Components(Set{Name: "app", Handlers: map[string]routes.Handler{name: handler}})
}

// Main runs the command line with the app in it, and exits.
func Main(app *App) {
	cli.TuneProcess()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(cli.Main(ctx, *app.config(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
