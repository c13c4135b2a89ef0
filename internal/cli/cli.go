// Package cli is the command line.
package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"example.com/headgate/internal/admin"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/httpserver"
)

type commands struct {
	config.Flags
	ShowVersion kong.VersionFlag `name:"version" help:"Print the version." env:"-"`

	Run     run     `cmd:"" help:"Take events over HTTP and run the topologies."`
	Query   query   `cmd:"" help:"Print the rows of a SELECT, from SQLite or Cassandra."`
	Schema  schema  `cmd:"" help:"Print the DDL of the tables that the topologies write to."`
	OpenAPI openAPI `cmd:"" name:"openapi" help:"Print the OpenAPI document of the routes."`

	StormSpout stormSpout `cmd:"" help:"Run as an Apache Storm spout that leases a consumer's entries."`
	Completion completion `cmd:"" help:"Print a shell completion script."`
	Version    version    `cmd:"" help:"Print the version."`

	Init       initialize `cmd:"" group:"Building" help:"Write a working project."`
	Components components `cmd:"" group:"Building" help:"List the handlers, spouts and bolts that YAML may name."`
	Check      check      `cmd:"" group:"Building" help:"Find the mistakes in the configuration, and run nothing."`
	Test       test       `cmd:"" group:"Building" help:"Run topologies on sample events, and compare what comes out."`

	Console console `cmd:"" group:"Watching" help:"Print a link that logs in to the web console."`
	Top     top     `cmd:"" group:"Watching" help:"Show each bolt's rates as they change."`
	Tap     tap     `cmd:"" group:"Watching" help:"Print a sample of a stream's tuples."`

	Status status `cmd:"" group:"Operating" help:"Say whether all that was accepted is being stored."`
	Reload reload `cmd:"" group:"Operating" help:"Reload the running gateway's configuration."`
	Dead   dead   `cmd:"" group:"Operating" help:"List, redrive or delete dead letters."`
	Pause  pause  `cmd:"" group:"Operating" help:"Stop a topology until it is resumed. Its entries wait."`
	Resume resume `cmd:"" group:"Operating" help:"Resume a paused topology."`
	Skip   skip   `cmd:"" group:"Operating" help:"Move a topology's cursor past damaged entries, or to a position."`
	Forget forget `cmd:"" group:"Operating" help:"Delete a removed topology's cursor, state and dead letters."`
	Reset  reset  `cmd:"" group:"Operating" help:"Delete a bolt's state, or a topology's whole checkpoint."`
	Replay replay `cmd:"" group:"Operating" help:"Write retained entries again, for a store that has lost data."`
	Drain  drain  `cmd:"" group:"Operating" help:"Stop accepting, and exit once all is delivered."`

	Log     logCommands `cmd:"" group:"Recovering" help:"Check, print or repair the log of a gateway that is stopped."`
	Backup  backup      `cmd:"" group:"Recovering" help:"Copy the data directory, while the gateway runs or not."`
	Restore restore     `cmd:"" group:"Recovering" help:"Put a backup in the data directory."`
}

// invocation is the context of a command. Results go to stdout, and diagnostics to stderr.
type invocation struct {
	ctx            context.Context
	app            config.App
	flags          config.Flags
	stdin          io.Reader
	stdout, stderr io.Writer
}

func (in *invocation) loadConfig() (*config.Config, error) { return config.Load(in.app, in.flags) }

func newParser(c *commands, options ...kong.Option) *kong.Kong {
	return kong.Must(c, append(options, kong.Name("gateway"), kong.DefaultEnvars("HEADGATE"),
		kong.Description("Headgate takes events over HTTP, answers once they are on disk, and runs them through topologies."),
		kong.Vars{"version": describeBuild()}, kong.Help(printHelp), kong.HelpOptions{Compact: true, NoExpandSubcommands: true})...)
}

// Parse returns an error if args is not a valid command line. It runs nothing.
func Parse(args []string) error {
	handled := false // by --help or --version
	_, err := newParser(new(commands), kong.Writers(io.Discard, io.Discard), kong.Exit(func(int) { handled = true })).Parse(args)
	if handled {
		return nil
	}
	return err
}

// Main runs a command until it is done or ctx ends, and returns the exit status.
func Main(ctx context.Context, app config.App, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	var c commands
	exited := -1
	parser := newParser(&c, kong.Writers(stdout, stderr), kong.Exit(func(status int) { exited = status }))
	if kongplete.Complete(parser); exited >= 0 { // the shell asked for completions
		return exited
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if exited >= 0 {
		return exited
	}
	if err != nil {
		fmt.Fprintf(stderr, "gateway: %v; see gateway --help\n", err)
		return 2
	}
	if err := command.Run(&invocation{ctx, app, c.Flags, stdin, stdout, stderr}); err != nil {
		fmt.Fprintln(stderr, err)
		return 1
	}
	return 0
}

func newLogger(c *config.Config, w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{}
	if c.Debug {
		options.Level = slog.LevelDebug
	}
	if c.JSONLogs {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

type openAPI struct {
	API string `name:"api" enum:"routes,admin" default:"routes" help:"Which to describe: routes or admin." env:"-"`
}

func (o openAPI) Run(in *invocation) error {
	c, err := in.loadConfig()
	if err != nil {
		return err
	}
	document, err := httpserver.OpenAPI(c.Routes)
	if o.API == "admin" {
		document, err = admin.OpenAPI()
	}
	if err == nil {
		_, err = in.stdout.Write(document)
	}
	return err
}

type schema struct {
	In string `help:"The name of the one store to print." placeholder:"STORE" env:"-"`
}

func (s schema) Run(in *invocation) error {
	c, err := in.loadConfig()
	if err != nil {
		return err
	}
	ddl, err := deployment.GenerateDDL(c, s.In)
	if err == nil {
		_, err = io.WriteString(in.stdout, ddl)
	}
	return err
}
