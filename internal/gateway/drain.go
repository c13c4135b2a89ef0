package gateway

import (
	"context"
	"fmt"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/operation"
)

// Drain stops accepting events, and returns once every entry is delivered. [Gateway.Drained] then tells the process to
// exit. If ctx ends first, the gateway accepts events again.
func (g *Gateway) Drain(ctx context.Context) (operation.Change, error) {
	for _, r := range g.Runners.LogRunners() {
		if !r.IsRunning() || r.CorruptionError() != nil {
			return operation.Change{}, operation.Reject("topology %q is %s, so its entries would not be delivered", r.Name, g.Runners.DescribeState(r, nil))
		}
	}
	g.gate.addDrain(1)
	if err := g.Runners.Await(ctx, nil); err != nil {
		g.gate.addDrain(-1)
		return operation.Change{}, err
	}
	summary := "every entry is delivered, and the gateway exits"
	for _, r := range g.Runners.LogRunners() {
		if !r.IsRunning() {
			g.gate.addDrain(-1)
			return operation.Change{}, operation.Reject("topology %q was stopped during the drain", r.Name)
		} else if state.HasTimers(r.File) {
			summary += fmt.Sprintf("; %s has windows or timers that are still open, and only this directory can finish them", r)
		}
	}
	g.finish()
	return operation.Change{Summary: summary, Done: true}, nil
}

// Drained returns a channel that is closed when a drain has finished.
func (g *Gateway) Drained() <-chan struct{} { return g.finished.Done() }
