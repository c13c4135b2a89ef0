package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/headgate/internal/datadir"
	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/engine/state"
	"example.com/headgate/pipeline"
	"example.com/headgate/spout"
)

// A topology may stop reading a stream only when its backlog has no entry of that stream. The streams that it reads are
// recorded on disk, because its file may change while no gateway runs.

// listDroppedStreams returns the streams that r's topology has read and that next does not read.
func (s *Supervisor) listDroppedStreams(r *Runner, next *engine.Topology) []string {
	if next == nil || r.CorruptionError() != nil {
		return nil
	}
	return slices.DeleteFunc(s.dir.ReadStreams(r.Name), func(stream string) bool { return slices.Contains(next.InputStreams(), stream) })
}

// findFirstEntry returns the first entry in [from, end) on one of streams, or nil.
func (s *Supervisor) findFirstEntry(streams []string, from, end uint64) (*engine.Entry, error) {
	for source := (spout.Source{Log: s.log, Streams: streams}); len(streams) > 0 && from < end; {
		entries, next, err := source.Read(context.Background(), from, nil)
		if err != nil {
			return nil, err
		} else if len(entries) > 0 && entries[0].Seq < end {
			return &entries[0], nil
		}
		from = next
	}
	return nil, nil
}

// CheckStreams returns an error for each of topologies that would stop reading a stream with unprocessed entries. A
// running topology gets CatchUpTimeout to process them.
func (s *Supervisor) CheckStreams(ctx context.Context, topologies []*engine.Topology) (rejection error) {
	catchUpCtx, cancel := context.WithTimeout(ctx, CatchUpTimeout)
	defer cancel()
	end := s.log.End()
	for _, r := range s.LogRunners() {
		dropped := s.listDroppedStreams(r, deployment.FindTopology(topologies, r.Name))
		if len(dropped) == 0 || r.IsRunning() && r.Topology.Await(catchUpCtx, end) == nil {
			continue
		}
		unprocessed, err := s.findFirstEntry(dropped, r.File.CommittedCursor(), end)
		if unprocessed != nil {
			err = fmt.Errorf("topology %q would stop reading stream %q with entries of it left, from %d on; "+
				"let it finish them first, or give up its backlog with gateway skip %[1]s --all", r.Name, unprocessed.Stream, unprocessed.Seq)
		}
		rejection = errors.Join(rejection, err)
	}
	return rejection
}

// recordInputStreams records the streams that the stopped runner r reads from now on. If a dropped stream got entries
// before end since [Supervisor.CheckStreams], it adds a dead letter that names them.
func (s *Supervisor) recordInputStreams(r *Runner, end uint64) error {
	if runnable := r.CheckUsable(true) == nil; !runnable {
		return nil
	}
	dropped := s.listDroppedStreams(r, r.Topology)
	unprocessed, err := s.findFirstEntry(dropped, r.File.CommittedCursor(), end)
	if unprocessed != nil {
		letter := datadir.NewSkipDeadLetter(r.Name, unprocessed.Seq, end-1)
		letter.Error = fmt.Sprintf("topology %q has stopped reading %q, and never processes their entries among %s", r.Name, dropped, r.Source.DescribeRange(unprocessed.Seq, end-1))
		err = r.UpdateCheckpoint(func(c *state.Checkpoint) { c.Dead = []pipeline.DeadLetter{letter} })
	}
	if err != nil {
		return err
	}
	return s.dir.WriteStreams(r.Name, r.Topology.InputStreams())
}
