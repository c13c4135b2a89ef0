package gateway

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"example.com/headgate/internal/config"
	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/retry"
)

const (
	watchEvery = 500 * time.Millisecond
	// retireAfter is when a replaced deployment is closed. It is longer than any query that the deployment may still be
	// running.
	retireAfter = 70 * time.Second
)

// Reload reads the configuration again, and replaces what has changed. After an error the old configuration keeps running.
func (g *Gateway) Reload(ctx context.Context) (operation.Change, error) {
	g.Runners.ChangeMu.Lock()
	defer g.Runners.ChangeMu.Unlock()
	return g.ReloadLocked(ctx)
}

// ReloadError returns the error of the last reload, or "" if it succeeded.
func (g *Gateway) ReloadError() string { return *g.reloadError.Load() }

// ReloadLocked is [Gateway.Reload] for a caller that holds Runners.ChangeMu.
func (g *Gateway) ReloadLocked(ctx context.Context) (change operation.Change, err error) {
	if !g.Runners.IsStarted() {
		return change, operation.Reject("no gateway is running; it reads its files when it starts")
	}
	c, err := g.Deployment().Config.Reload(nil)
	if err == nil {
		change, err = g.deploy(ctx, c)
	}
	if err != nil {
		g.Logger.Error("a change is refused; the previous configuration keeps running", "error", err)
		g.reloadError.Store(new(retry.TruncateError(err)))
		return change, operation.RequestError{Err: err}
	}
	g.reloadError.Store(new(""))
	g.Logger.Info("reloaded", "change", change.Summary)
	return change, nil
}

// deploy replaces the running configuration with c. The order of its steps loses no event: a topology has a cursor
// before any route emits for it, and keeps the cursor until that route is removed.
func (g *Gateway) deploy(ctx context.Context, c *config.Config) (operation.Change, error) {
	before := g.Deployment()
	if key := before.Config.ListRestartOnlyChanges(c); key != "" {
		return operation.Change{}, fmt.Errorf("%s can change only with a restart", key)
	}
	d, err := deployment.Build(c, before, g.Logger)
	if err != nil {
		return operation.Change{}, err
	}
	serve, err := g.Server.Prepare(c.Routes, deployment.ListInputStreams(d.LogTopologies))
	if err = errors.Join(err, c.CheckExposure(), g.Runners.CheckState(d.ListTopologies()), d.CheckTables(ctx, before)); err == nil {
		err = g.Runners.CheckStreams(ctx, d.LogTopologies)
	}
	if err == nil {
		err = g.Runners.CreateMissing(d.LogTopologies)
	}
	if err != nil {
		return operation.Change{}, errors.Join(err, d.Close())
	}
	g.deployment.Store(d)
	g.gate.retire(deployment.ListInputStreams(before.LogTopologies), deployment.ListInputStreams(d.LogTopologies))
	serve()
	swapped := append(g.Runners.SwapTopologies(ctx, d.LogTopologies), g.Runners.SyncGroups(d.PartitionedTopologies)...)
	g.Runners.PruneCaches(d.PartitionedTopologies)
	d.TakeStores(before)
	g.retiring.Go(func() {
		retry.Sleep(g.finished, retireAfter)
		_ = before.Close() // every write was already acknowledged
	})
	if len(swapped) == 0 {
		return operation.Change{Summary: "no running topology has changed", Done: true}, nil
	}
	return operation.Change{Summary: "swapped " + strings.Join(swapped, ", "), Done: true}, nil
}

// Watch reloads the configuration at each signal, and when its files have changed and then stayed unchanged for one
// poll. It returns when ctx ends.
func (g *Gateway) Watch(ctx context.Context, signals <-chan os.Signal) {
	tick := time.Tick(watchEvery)
	c := g.Deployment().Config
	for last, tried := c.FilesFingerprint, c.FilesFingerprint; ; {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		case <-tick:
			before := last
			if last = c.FingerprintFiles(); last != before || last == tried {
				continue
			}
			if tried = last; last == g.Deployment().Config.FilesFingerprint {
				g.reloadError.Store(new(""))
				continue
			}
		}
		_, _ = g.Reload(ctx) // Reload logs the error, and the status shows it
	}
}
