package admin

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"time"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/runner"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/pipeline"
	"example.com/headgate/spout"
)

// DeadFilter selects dead letters. An empty field matches all.
type DeadFilter struct {
	Topology string `json:"topology,omitempty"`
	statestore.Filter
}

// DeadLetter is a tuple that a bolt could not process.
type DeadLetter struct {
	ID        string         `json:"id"`
	Topology  string         `json:"topology"`
	Partition *int           `json:"partition,omitempty" doc:"Absent for a topology that reads the log."`
	Bolt      string         `json:"bolt"`
	Stream    string         `json:"stream"`
	Entry     string         `json:"entry" doc:"The id of the entry that it came from."`
	Failed    time.Time      `json:"failed"`
	Error     string         `json:"error"`
	Payload   jsontext.Value `json:"payload"`
}

// ListDeadRequest selects the dead letters to list.
type ListDeadRequest struct {
	DeadFilter
	Limit int `json:"limit,omitzero" doc:"The most to list: 100 if not given. They also end after 32 MiB."`
}

// DeadLetterPage holds the first dead letters that match a filter.
type DeadLetterPage struct {
	Letters []DeadLetter `json:"letters"`
	Total   int          `json:"total" doc:"How many match."`
}

// forEachRunnerWithDeadLetters calls f for each runner that has dead letters matching filter, with their count n.
func forEachRunnerWithDeadLetters(g *gateway.Gateway, filter DeadFilter, f func(r *runner.Runner, n int) error) error {
	runners := g.Runners.AllRunners()
	if filter.Topology != "" {
		var err error
		if runners, err = g.Runners.FindRunners(filter.Topology); err == nil {
			err = runners[0].CheckUsable(false)
		}
		if err != nil {
			return err
		}
	}
	for _, r := range runners {
		if r.File == nil {
			continue
		}
		n, err := r.File.CountMatching(filter.Filter)
		if err == nil && n > 0 {
			err = f(r, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// listDeadLetters lists dead letters, each topology's in the order in which they were saved.
func listDeadLetters(_ context.Context, g *gateway.Gateway, request ListDeadRequest) (found DeadLetterPage, err error) {
	err = forEachRunnerWithDeadLetters(g, request.DeadFilter, func(r *runner.Runner, n int) error {
		letters, _, err := r.File.ListDeadLetters(request.Filter, 0, max(cmp.Or(request.Limit, 100)-len(found.Letters), 0))
		for _, d := range letters {
			found.Letters = append(found.Letters, DeadLetter{d.ID.String(), r.Name, r.Source.PartitionIndex(), d.Bolt, d.Stream, d.EntryID.String(), d.Failed.UTC(), d.Error, d.Payload})
		}
		found.Total += n
		return err
	})
	return found, err
}

// DropDeadRequest selects the dead letters to delete.
type DropDeadRequest struct {
	DeadFilter
	operation.Confirmation
}

// dropDeadLetters deletes dead letters permanently.
func dropDeadLetters(ctx context.Context, g *gateway.Gateway, request DropDeadRequest) (operation.Change, error) {
	total := 0
	err := forEachRunnerWithDeadLetters(g, request.DeadFilter, func(r *runner.Runner, n int) error {
		if total += n; !request.Yes {
			return nil
		}
		return updateDeadLetters(ctx, g, r, request.Filter, func(r *runner.Runner, letters []pipeline.DeadLetter) error {
			return r.UpdateCheckpoint(func(c *state.Checkpoint) { c.Cleared = letters })
		})
	})
	return operation.Change{Summary: fmt.Sprintf("%d dead letters are deleted for good", total), Done: err == nil && (request.Yes || total == 0)}, err
}

// RedriveRequest selects the dead letters to deliver again.
type RedriveRequest struct {
	DeadFilter
	FromEntry bool `json:"from_entry,omitzero" doc:"Run the bolts before it again too, on the original entry."`
}

// RedriveResult counts the dead letters that were queued, and those that cannot be redriven.
type RedriveResult struct {
	Redriven int    `json:"redriven" doc:"How many were queued. One that fails again is a dead letter again."`
	Left     int    `json:"left" doc:"How many cannot be redriven, and stay."`
	Why      string `json:"why,omitempty" doc:"The reason for the first of those."`
}

// redriveDeadLetters queues dead letters for their bolts, ahead of the backlog.
func redriveDeadLetters(ctx context.Context, g *gateway.Gateway, request RedriveRequest) (done RedriveResult, err error) {
	err = forEachRunnerWithDeadLetters(g, request.DeadFilter, func(r *runner.Runner, n int) error {
		total := uint64(done.Redriven + done.Left + n)
		return updateDeadLetters(ctx, g, r, request.Filter, func(r *runner.Runner, letters []pipeline.DeadLetter) error {
			defer func() { operation.ReportProgress(ctx, uint64(done.Redriven+done.Left), total) }()
			return redrivePage(ctx, g, r, letters, request.FromEntry, &done)
		})
	})
	return done, err
}

// updateDeadLetters stops r, and calls change for each page of its dead letters that match filter.
func updateDeadLetters(ctx context.Context, g *gateway.Gateway, r *runner.Runner, filter statestore.Filter, change func(*runner.Runner, []pipeline.DeadLetter) error) error {
	return g.Runners.WhileStopped(r, func(r *runner.Runner) error {
		for after := int64(0); ctx.Err() == nil; {
			letters, last, err := r.File.ListDeadLetters(filter, after, 10_000)
			if after = last; err != nil || len(letters) == 0 {
				return err
			}
			if err := change(r, letters); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// redrivePage moves the letters that can be redriven to r's outbox, and counts the outcome in done.
func redrivePage(ctx context.Context, g *gateway.Gateway, r *runner.Runner, letters []pipeline.DeadLetter, fromEntry bool, done *RedriveResult) error {
	var ready []engine.Redrive
	for _, letter := range letters {
		redrive, err := engine.Redrive{DeadLetter: letter}, r.CheckUsable(true)
		if err == nil {
			err = r.Topology.CheckRedrive(letter, fromEntry)
		}
		if err == nil && fromEntry {
			redrive.Entry, err = spout.ReadEntry(ctx, g.Log, letter.Seq)
		}
		if err == nil {
			ready = append(ready, redrive)
		} else {
			done.Left, done.Why = done.Left+1, cmp.Or(done.Why, err.Error())
		}
	}
	if len(ready) == 0 {
		return nil
	}
	err := r.Topology.Redrive(r.Store(), ready)
	if err == nil {
		done.Redriven += len(ready)
	}
	return err
}
