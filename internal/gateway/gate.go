package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/headgate/pipeline"
	"example.com/headgate/spout"
)

var errDraining = errors.New("the gateway is draining, and will then exit")

// appendGate appends to the log. It rejects all emissions during a drain, and emissions on a stream that a reload has
// retired.
type appendGate struct {
	appender spout.Appender
	mu       sync.RWMutex // held for reading during an append
	drains   int
	retired  []string
}

func (g *appendGate) Append(ctx context.Context, emissions []pipeline.Emission) (pipeline.ID, error) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.drains > 0 {
		return pipeline.ID{}, pipeline.Outage(errDraining)
	}
	for _, stream := range g.retired { // a request that began before the reload may still emit on one
		if slices.ContainsFunc(emissions, func(e pipeline.Emission) bool { return e.Stream == stream }) {
			return pipeline.ID{}, pipeline.Outage(fmt.Errorf("the configuration has just changed, and nothing reads stream %q now", stream))
		}
	}
	return g.appender.Append(ctx, emissions)
}

// retire closes the streams that topologies read before a reload and not after it. It waits for appends in progress.
func (g *appendGate) retire(before, after []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.retired = slices.DeleteFunc(append(g.retired, before...), func(stream string) bool { return slices.Contains(after, stream) })
}

// addDrain adds n to the number of drains in progress.
func (g *appendGate) addDrain(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.drains += n
}

// CheckAccepting returns the reason why the gateway rejects events, or nil if it accepts them.
func (g *Gateway) CheckAccepting() error {
	g.gate.mu.RLock()
	defer g.gate.mu.RUnlock()
	if g.gate.drains > 0 {
		return errDraining
	}
	return g.Log.Err()
}
