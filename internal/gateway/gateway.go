// Package gateway is the lifecycle of a gateway: it opens the data directory, the log, the topologies and the HTTP server,
// reloads them, drains and closes them.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/headgate/internal/config"
	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/disk"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/internal/idempotency"
	"example.com/headgate/internal/runner"
	"example.com/headgate/pipeline"
	"example.com/headgate/wal"
)

// Gateway runs its topologies from Open until Close. The caller serves Server.
type Gateway struct {
	Server  *httpserver.Server
	Log     *wal.Log
	Runners *runner.Supervisor
	Metrics *Metrics
	Logger  *slog.Logger

	settings    *config.Config // as at startup, for the settings that a reload cannot change
	deployment  atomic.Pointer[deployment.Deployment]
	reloadError atomic.Pointer[string]
	retiring    sync.WaitGroup // closes replaced deployments
	closers     []func() error
	gate        appendGate
	keyIndex    atomic.Pointer[idempotency.Index]
	finished    context.Context // ends after a drain, and at Close
	finish      context.CancelFunc
}

// Open checks the configuration, locks the data directory, and starts the topologies from their checkpoints.
func Open(c *config.Config, logger *slog.Logger) (*Gateway, error) {
	if err := disk.MakeDir(c.Data); err != nil {
		return nil, err
	}
	return open(c, logger, (*Gateway).reconcileTopologies, (*Gateway).openKeyIndex, (*Gateway).newServer, (*Gateway).startTopologies)
}

// OpenStopped opens an existing data directory for an operator's command. It starts, adds and removes no topology.
func OpenStopped(c *config.Config, logger *slog.Logger) (*Gateway, error) {
	return open(c, logger, func(g *Gateway) error {
		g.Runners.SyncGroups(g.Deployment().PartitionedTopologies)
		return nil
	})
}

// open runs the startup steps that every gateway needs, and then extraSteps. After an error it undoes them.
func open(c *config.Config, logger *slog.Logger, extraSteps ...func(*Gateway) error) (*Gateway, error) {
	g := &Gateway{settings: c, Logger: logger, Metrics: newMetrics()}
	g.finished, g.finish = context.WithCancel(context.Background())
	g.reloadError.Store(new(""))
	steps := []func(*Gateway) error{(*Gateway).openDataDir, (*Gateway).buildDeployment, (*Gateway).openRunners, (*Gateway).openLog}
	for _, step := range append(steps, extraSteps...) {
		if err := step(g); err != nil {
			return nil, errors.Join(err, g.Close())
		}
	}
	return g, nil
}

// Close checkpoints each topology and releases every resource. It waits a few seconds at most for a bolt or a store.
func (g *Gateway) Close() error {
	var errs []error
	for _, closer := range slices.Backward(g.closers) {
		errs = append(errs, closer())
	}
	g.closers = nil
	return errors.Join(errs...)
}

// DataDir returns the path of the data directory.
func (g *Gateway) DataDir() string { return g.settings.Data }

// Deployment returns the current configuration, with its stores and topologies.
func (g *Gateway) Deployment() *deployment.Deployment { return g.deployment.Load() }

// Await blocks until every running topology has stored the results of all events accepted before the call. It does not
// wait for consumers, whose progress depends on their clients.
func (g *Gateway) Await(ctx context.Context) error {
	return g.Runners.Await(ctx, g.Deployment().Config.Consumers)
}

// Query runs e through the topology that answers the queries on e's stream, and returns the JSON of each result.
func (g *Gateway) Query(ctx context.Context, e pipeline.Emission) ([][]byte, error) {
	t := g.Deployment().Queries[e.Stream]
	if t == nil {
		return nil, pipeline.Permanent(fmt.Errorf("the topology that answered queries on stream %q has just been removed", e.Stream))
	}
	return t.Query(ctx, e.Value)
}
