package admin

import (
	"context"
	"encoding/json/jsontext"
	"slices"
	"strings"
	"time"
	"uuid"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/pipeline"
	"example.com/headgate/spout"
	"example.com/headgate/wal"
)

// SearchRequest looks up an event by its id.
type SearchRequest struct {
	ID string `json:"id" validate:"required" doc:"Its entry's id, as in Headgate-Id."`
}

// SearchResult is a log entry, with its status in each topology.
type SearchResult struct {
	Retained   bool           `json:"retained" doc:"The log has it. If not, only its dead letters can be known."`
	Stream     string         `json:"stream,omitempty"`
	Received   time.Time      `json:"received,omitzero"`
	Payload    jsontext.Value `json:"payload,omitempty"`
	Topologies []EntryStatus  `json:"topologies" doc:"Those that read its stream, or have dead letters of it."`
}

// EntryStatus is an entry's processing status in one topology.
type EntryStatus struct {
	Topology string `json:"topology"`
	State    string `json:"state" doc:"waiting, done or dead; or before, if the topology began after it."`
}

// searchEntry finds an entry by the timestamp in its id.
func searchEntry(ctx context.Context, g *gateway.Gateway, request SearchRequest) (found SearchResult, err error) {
	id, err := uuid.Parse(strings.TrimSpace(request.ID))
	received, isEntryID := wal.IDTime(id)
	if err != nil || !isEntryID {
		return found, operation.Reject("%.80q is not an event's id, such as Headgate-Id gives", request.ID)
	}
	entry, err := findEntry(ctx, g, id, received)
	if err != nil {
		return found, err
	} else if entry != nil {
		found = SearchResult{Retained: true, Stream: entry.Stream, Received: time.UnixMicro(entry.Received).UTC(), Payload: entry.Payload}
	}
	for _, r := range g.Runners.AllRunners() {
		dead := 0
		if r.File != nil {
			if dead, err = r.File.CountMatching(statestore.Filter{ID: id.String()}); err != nil {
				return found, err
			}
		}
		status := EntryStatus{r.Name, "dead"}
		switch {
		case dead > 0:
		case entry == nil || r.Topology == nil || !slices.Contains(r.Topology.InputStreams(), entry.Stream) && !strings.HasPrefix(entry.Stream, r.Name+"/"):
			continue
		case entry.Seq >= g.Runners.GetStatus(ctx, r).Cursor:
			status.State = "waiting"
		case r.File != nil && entry.Seq < state.ReadStartCursor(r.File):
			status.State = "before"
		default:
			status.State = "done"
		}
		found.Topologies = append(found.Topologies, status)
	}
	return found, nil
}

// findEntry looks through the millisecond that starts at received, which holds at most a thousand entries.
func findEntry(ctx context.Context, g *gateway.Gateway, id pipeline.ID, received time.Time) (found *wal.Entry, err error) {
	defer g.Runners.RetainLog()()
	seq, _, err := spout.SeekTime(ctx, g.Log, received)
	for end := min(seq+1000, g.Log.End()); err == nil && found == nil && seq < end; {
		seq, err = g.Log.Read(ctx, seq, func(e wal.Entry) {
			if e.ID == id {
				found = &e
			}
		})
	}
	return found, err
}
