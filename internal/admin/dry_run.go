package admin

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/dryrun"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/operation"
	"example.com/headgate/wal"
)

// TryRequest runs a draft on recent events.
type TryRequest struct {
	TopologyRequest
	Text   string `json:"text"`
	Events int    `json:"events,omitzero" doc:"How many of the latest entries on its streams: 50 if not given, and 1,000 at most."`
}

// dryRunDraft runs a draft with empty state and no side effects. It closes all windows at the end.
func dryRunDraft(ctx context.Context, g *gateway.Gateway, request TryRequest) (dryrun.Result, error) {
	if _, err := getTopologyPath(g, request.Topology); err != nil {
		return dryrun.Result{}, err
	}
	d := g.Deployment()
	c, err := d.Config.Reload(map[string]string{request.Topology: request.Text})
	if err != nil {
		return dryrun.Result{}, operation.RequestError{Err: err}
	}
	t := dryrun.DryRun{Spec: c.FindTopology(request.Topology), Env: deployment.NewEnvironment(c, d.Stores), Live: true, Advance: 400 * 24 * time.Hour}
	compiled, err := engine.Compile(t.Spec, t.Env)
	if err != nil {
		return dryrun.Result{}, operation.RequestError{Err: err}
	}
	if t.Events, err = readRecentEvents(ctx, g, compiled.InputStreams(), min(cmp.Or(request.Events, 50), 1000)); err != nil {
		return dryrun.Result{}, err
	}
	return t.Run(ctx)
}

// readRecentEvents returns up to n of the latest events on streams, from the log's last 100,000 entries.
func readRecentEvents(ctx context.Context, g *gateway.Gateway, streams []string, n int) (events []dryrun.Event, err error) {
	const page, maxLookback, maxBytes = 1000, 100_000, 8 << 20
	defer g.Runners.RetainLog()()
	oldest, last, bytes := g.Log.Oldest(), g.Log.End(), 0
	for end := last; end > oldest && len(events) < n && last-end < maxLookback && bytes < maxBytes && err == nil; {
		var found []dryrun.Event
		start := end - min(page, end-oldest)
		for seq := start; seq < end && err == nil; {
			seq, err = g.Log.Read(ctx, seq, func(e wal.Entry) {
				if e.Seq >= end || !slices.Contains(streams, e.Stream) {
					return
				}
				found, bytes = append(found, dryrun.Event{Stream: e.Stream, Payload: slices.Clone(e.Payload), Received: time.UnixMicro(e.Received)}), bytes+len(e.Payload)
				for bytes > 2*maxBytes && len(found) > 1 {
					found, bytes = found[1:], bytes-len(found[0].Payload)
				}
			})
		}
		events, end = append(found, events...), start
	}
	return events[max(len(events)-max(n, 0), 0):], err
}
