package gateway

import (
	"cmp"
	"context"
	"path/filepath"

	"example.com/headgate/internal/datadir"
	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/internal/runner"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/spout"
	"example.com/headgate/wal"
)

// openDataDir locks the data directory, starts its ballast and records its format version.
func (g *Gateway) openDataDir() error {
	unlock, err := datadir.Lock(g.DataDir())
	if err != nil {
		return err
	}
	stopBallast := datadir.StartBallast(g.DataDir(), cmp.Or(g.settings.Log.Reserve, wal.DefaultReserve), g.Logger)
	g.closers = append(g.closers, func() error { stopBallast(); return unlock() })
	return datadir.WriteFormat(g.DataDir())
}

func (g *Gateway) buildDeployment() error {
	d, err := deployment.Build(g.settings, nil, g.Logger)
	if err == nil {
		g.deployment.Store(d)
		g.closers = append(g.closers, func() error {
			g.finish()
			g.retiring.Wait()
			return g.Deployment().Close()
		})
		err = d.CheckTables(g.finished, nil)
	}
	return err
}

func (g *Gateway) openRunners() (err error) {
	dir := statestore.Dir{Path: g.DataDir(), DeadLetterBudget: g.settings.DeadLetterBudget}
	g.Runners, err = runner.Open(g.finished, dir, g.Deployment().LogTopologies, g.Logger)
	g.closers = append(g.closers, g.Runners.Close)
	return err
}

func (g *Gateway) openLog() (err error) {
	options := g.settings.Log
	options.Floor, options.OtherFileBytes = g.Runners.HighestCursor(), g.getKeyIndexBytes
	options.Cursor = func() uint64 { return min(g.getKeyIndexCursor(), g.Runners.LowestCursor()) }
	options.Logger, options.Sync = g.Logger, g.Metrics.timeSync(options.Sync)
	if g.Log, err = wal.Open(filepath.Join(g.DataDir(), datadir.LogDir), options); err == nil {
		g.closers, g.gate.appender = append(g.closers, g.Log.Close), spout.Appender{Log: g.Log}
		g.Runners.AttachLog(g.Log, &g.gate)
	}
	return err
}

func (g *Gateway) reconcileTopologies() error {
	return g.Runners.ReconcileTopologies(g.Deployment().LogTopologies)
}

func (g *Gateway) newServer() (err error) {
	g.Server, err = httpserver.NewServer(g.settings.Routes, httpserver.Options{
		Appender: &g.gate, Querier: g, Limits: g.settings.Limits, Streams: deployment.ListInputStreams(g.Deployment().LogTopologies),
		Keys: g.keyIndex.Load(), TLS: g.settings.TLS, TrustedProxies: g.settings.TrustedProxies,
		Logger: g.Logger, Ready: g.CheckAccepting, Observe: g.Metrics.observe,
	})
	return err
}

func (g *Gateway) startTopologies() error {
	g.Runners.Start(g.Deployment().PartitionedTopologies)
	g.closers = append(g.closers, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), runner.CatchUpTimeout)
		defer cancel()
		if err := g.Await(ctx); err != nil {
			g.Logger.Info("the rest of the backlog waits for the next start", "cause", err)
		}
		g.Runners.Stop()
		return nil
	})
	return nil
}
