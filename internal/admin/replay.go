package admin

import (
	"context"
	"time"

	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/runner"
	"example.com/headgate/spout"
)

// ReplayRequest asks a topology to reprocess the log entries that are still retained, so that its sinks write their
// rows again.
type ReplayRequest struct {
	Topology string    `json:"topology" validate:"required"`
	Since    time.Time `json:"since" validate:"required" doc:"The receive time of the first entry."`
	HTTP     bool      `json:"http,omitzero" doc:"Also repeat the calls to the outside: those of http and kafka bolts."`
}

// ReplayResult describes a finished replay.
type ReplayResult struct {
	engine.ReplayResult
	Entries  uint64    `json:"entries" doc:"How many entries, of any stream, it went through."`
	Oldest   time.Time `json:"oldest,omitzero" doc:"The time of the oldest retained entry, if entries that were asked for may be gone."`
	Restated []string  `json:"restated" doc:"The counts whose totals are all written again."`
	Waiting  bool      `json:"waiting,omitzero" doc:"Those totals wait until the topology runs."`
}

// replayEntries runs the entries before a topology's cursor through its idempotent bolts again, and rewrites every
// total of its counts.
func replayEntries(ctx context.Context, g *gateway.Gateway, request ReplayRequest) (done ReplayResult, err error) {
	defer g.Runners.RetainLog()()
	from, first, err := spout.SeekTime(ctx, g.Log, request.Since)
	if err != nil {
		return done, err
	}
	if from > 1 && from == g.Log.Oldest() {
		done.Oldest = first
	}
	// Stopping commits the cursor. The topology itself processes the entries after it.
	r, err := g.Runners.FindLogRunner(request.Topology)
	if deployment.FindTopology(g.Deployment().PartitionedTopologies, request.Topology) != nil {
		err = operation.Reject("topology %q does not read this log; to run it again, give its spout another group", request.Topology)
	}
	if err != nil {
		return done, err
	}
	err = g.Runners.WhileStopped(r, func(stopped *runner.Runner) (err error) {
		if r, err = stopped, stopped.CheckUsable(true); err == nil {
			done.Restated, err = r.Topology.ReemitState(r.File)
			done.Entries = max(from, r.File.CommittedCursor()) - from
		}
		return err
	})
	if err != nil {
		return done, err
	}
	report := func(cursor uint64) { operation.ReportProgress(ctx, cursor-from, done.Entries) }
	done.ReplayResult, err = r.Topology.Replay(ctx, r.Source, from, from+done.Entries, request.HTTP, report, g.Logger)
	if done.Waiting = !r.IsRunning() && len(done.Restated) > 0; err == nil && r.IsRunning() {
		err = r.Topology.Await(ctx, r.File.CommittedCursor())
	}
	return done, err
}
