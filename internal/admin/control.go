package admin

import (
	"context"
	"fmt"
	"strings"

	"example.com/headgate/internal/datadir"
	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/runner"
	"example.com/headgate/pipeline"
)

// TopologyRequest names a topology.
type TopologyRequest struct {
	Topology string `json:"topology" validate:"required"`
}

// pauseTopology stops a topology until it is resumed, also across restarts. Its entries wait in the log.
func pauseTopology(_ context.Context, g *gateway.Gateway, request TopologyRequest) (operation.Change, error) {
	return operation.Change{Summary: fmt.Sprintf("topology %q is paused", request.Topology), Done: true}, setPaused(g, request.Topology, true)
}

func resumeTopology(_ context.Context, g *gateway.Gateway, request TopologyRequest) (operation.Change, error) {
	return operation.Change{Summary: fmt.Sprintf("topology %q is resumed", request.Topology), Done: true}, setPaused(g, request.Topology, false)
}

func setPaused(g *gateway.Gateway, topology string, paused bool) error {
	if deployment.FindTopology(g.Deployment().PartitionedTopologies, topology) == nil {
		if _, err := g.Runners.FindLogRunner(topology); err != nil {
			return err
		}
	}
	return g.Runners.SetPaused(topology, paused)
}

func reloadConfig(ctx context.Context, g *gateway.Gateway, _ struct{}) (operation.Change, error) {
	return g.Reload(ctx)
}

func drainGateway(ctx context.Context, g *gateway.Gateway, _ struct{}) (operation.Change, error) {
	return g.Drain(ctx)
}

// plan describes a change to a runner, and returns the function that applies it. An empty summary means that there is
// nothing to change.
type plan func(*runner.Runner) (summary string, do func() error, err error)

// applyDestructiveChange calls plan for each runner of the target topology. With confirmation, it stops the runner,
// plans again, and applies the change.
func applyDestructiveChange(g *gateway.Gateway, target TopologyRequest, confirmation operation.Confirmation, plan plan) (operation.Change, error) {
	runners, err := g.Runners.FindRunners(target.Topology)
	var summaries []string
	for i := 0; err == nil && i < len(runners); i++ {
		var summary string
		if summary, _, err = plan(runners[i]); err == nil && summary != "" && confirmation.Yes {
			err = g.Runners.WhileStopped(runners[i], func(r *runner.Runner) (err error) {
				var do func() error
				if summary, do, err = plan(r); err == nil && summary != "" {
					g.Logger.Warn("at an operator's request", "change", summary)
					err = do()
				}
				return err
			})
		}
		if summary != "" {
			summaries = append(summaries, summary)
		}
	}
	if pipeline.IsPermanent(err) {
		err = operation.RequestError{Err: err}
	}
	return operation.Change{Summary: strings.Join(summaries, "; "), Done: err == nil && confirmation.Yes}, err
}

// SkipRequest advances a topology's cursor. By default it skips only the unreadable entries at the cursor.
type SkipRequest struct {
	TopologyRequest
	To  uint64 `json:"to,omitzero" doc:"The position in the log of the first entry to keep."`
	All bool   `json:"all,omitzero" doc:"Skip the whole backlog."`
	operation.Confirmation
}

// skipEntries advances a cursor, and adds a dead letter that names the skipped range.
func skipEntries(ctx context.Context, g *gateway.Gateway, request SkipRequest) (operation.Change, error) {
	c, err := applyDestructiveChange(g, request.TopologyRequest, request.Confirmation, func(r *runner.Runner) (string, func() error, error) {
		if err := r.CheckUsable(false); err != nil {
			return "", nil, err
		}
		from := r.File.CommittedCursor()
		to, err := r.Source.FindSkipTarget(ctx, from, request.To)
		if request.All {
			to = r.Source.End()
		}
		if err != nil || to <= from {
			return "", nil, err
		}
		letter := datadir.NewSkipDeadLetter(r.Name, from, to-1)
		letter.Error = fmt.Sprintf("%s skips %s, and never processes them", r, r.Source.DescribeRange(from, to-1))
		return letter.Error, func() error {
			return r.UpdateCheckpoint(func(c *state.Checkpoint) { c.Cursor, c.Dead = max(c.Cursor, to), []pipeline.DeadLetter{letter} })
		}, nil
	})
	if err == nil && c.Summary == "" {
		return operation.Change{}, operation.Reject("nothing to skip: the cursor of topology %q is not at a damaged or deleted entry; say how far with --to or --all", request.Topology)
	}
	return c, err
}

// ForgetRequest deletes a removed topology's checkpoint.
type ForgetRequest struct {
	TopologyRequest
	operation.Confirmation
}

// forgetTopology deletes a removed topology's cursor, state and dead letters.
func forgetTopology(ctx context.Context, g *gateway.Gateway, request ForgetRequest) (operation.Change, error) {
	return applyDestructiveChange(g, request.TopologyRequest, request.Confirmation, func(r *runner.Runner) (string, func() error, error) {
		if r.Topology != nil {
			return "", nil, operation.Reject("topology %q is still in the configuration; remove it first", r.Name)
		}
		s := g.Runners.GetStatus(ctx, r)
		return fmt.Sprintf("topology %q is forgotten, with its state, %d dead letters and a backlog of %d entries", r.Name, s.DeadLetters, s.Backlog),
			func() error { return g.Runners.DeleteRunner(r) }, nil
	})
}

// ResetRequest deletes one bolt's state or, if Bolt is empty, the topology's whole checkpoint.
type ResetRequest struct {
	TopologyRequest
	Bolt   string `json:"bolt,omitempty"`
	Oldest bool   `json:"oldest,omitzero" doc:"With no bolt, start again at the oldest retained entry instead of the log's end."`
	operation.Confirmation
}

// resetState restarts a bolt, or a whole topology, with no state.
func resetState(ctx context.Context, g *gateway.Gateway, request ResetRequest) (operation.Change, error) {
	const again = "a count goes on as a new writer, beside its old totals"
	return applyDestructiveChange(g, request.TopologyRequest, request.Confirmation, func(r *runner.Runner) (string, func() error, error) {
		if request.Bolt != "" || r.Topology == nil {
			if err := r.CheckUsable(true); err != nil {
				return "", nil, err
			}
			return fmt.Sprintf("bolt %q of %s loses its state and timers; %s, and if another copy of this checkpoint has run, the %d entries of the backlog may count twice",
					request.Bolt, r, again, r.CountBacklog(r.File.CommittedCursor())), func() error {
					err := r.Topology.ResetBolt(r.Store(), request.Bolt)
					if err == nil && r.Source.PartitionIndex() == nil && g.ReloadError() != "" {
						_, _ = g.ReloadLocked(ctx) // apply the refused change before the old version saves state again; the status shows any error
					}
					return err
				}, nil
		}
		if err := r.Source.CheckReset(r.Name); err != nil {
			return "", nil, err
		}
		start := "at the log's end, and never processes its backlog"
		if request.Oldest {
			start = fmt.Sprintf("with all %d retained entries, which may count twice", g.Log.End()-g.Log.Oldest())
		}
		return fmt.Sprintf("topology %q loses its state and dead letters, and starts again %s; %s", r.Name, start, again), func() error { return g.Runners.RecreateRunner(r, request.Oldest) }, nil
	})
}
