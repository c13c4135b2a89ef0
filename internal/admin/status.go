package admin

import (
	"context"
	"time"

	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/runner"
)

// GatewayStatus shows whether every accepted event is being stored.
type GatewayStatus struct {
	Running    bool                    `json:"running"`
	Refusing   string                  `json:"refusing,omitempty" doc:"Why events are not accepted."`
	Rejected   string                  `json:"rejected,omitempty" doc:"Why the last change to the files was refused."`
	Accepted   uint64                  `json:"accepted" doc:"The events that routes have taken since the start."`
	Oldest     uint64                  `json:"oldest" doc:"The position of the oldest retained entry."`
	End        uint64                  `json:"end" doc:"The position that the next entry will get."`
	Disk       DiskStatus              `json:"disk"`
	Topologies []runner.TopologyStatus `json:"topologies"`
}

// DiskStatus is the log's size and remaining capacity.
type DiskStatus struct {
	Bytes  int64   `json:"bytes" doc:"What the log takes."`
	Room   int64   `json:"room" doc:"By how much it may grow, under the budget and the reserve."`
	FullIn float64 `json:"full_in_seconds,omitzero" doc:"When the backlog will have filled the log, at its rate so far."`
}

// getStatus is safe to call at any time, and never returns an error.
func getStatus(ctx context.Context, g *gateway.Gateway, _ struct{}) (GatewayStatus, error) {
	s := GatewayStatus{
		Running: g.Runners.IsStarted(), Accepted: g.Metrics.AcceptedTotal(), Rejected: g.ReloadError(), Oldest: g.Log.Oldest(), End: g.Log.End(),
		Disk: DiskStatus{Bytes: g.Log.Bytes(), Room: g.Log.FreeBytes()}, Topologies: g.Runners.ListStatuses(ctx),
	}
	if err := g.CheckAccepting(); err != nil {
		s.Refusing = err.Error()
	}
	s.Disk.FullIn = estimateSecondsUntilFull(s)
	return s, nil
}

// estimateSecondsUntilFull extrapolates the growth of the longest backlog on the log. It returns 0 unless that backlog is
// over 10 seconds old. Only a backlog fills the log, because segments that every cursor has passed can be deleted.
func estimateSecondsUntilFull(s GatewayStatus) float64 {
	var slowest runner.TopologyStatus
	for _, t := range s.Topologies {
		if readsLog := t.Cursor > 0; readsLog && t.Backlog > slowest.Backlog {
			slowest = t
		}
	}
	age := time.Since(slowest.Oldest)
	if slowest.Oldest.IsZero() || age <= 10*time.Second || s.End <= s.Oldest {
		return 0
	}
	backlogBytes := float64(s.Disk.Bytes) * min(1, float64(slowest.Backlog)/float64(s.End-s.Oldest))
	return max(1, (float64(s.Disk.Room+s.Disk.Bytes)-backlogBytes)/backlogBytes*age.Seconds())
}
