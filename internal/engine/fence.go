package engine

import (
	"context"
	"fmt"
	"time"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/retry"
	"example.com/headgate/pipeline"
)

// checkFence compares the bolt's fencing token with the store's. It runs at the start, and before each commit with
// results.
func (g *generation) checkFence(b *boltState) error {
	return g.retryDuringOutage(func() error {
		token, err := b.node.state.Fence.LoadToken(g.ctx, b.Writer)
		switch {
		case err != nil:
			return pipeline.Outage(fmt.Errorf("bolt %q: read fencing token: %w", b.node.Name, err))
		case token > b.CommittedToken && token != b.PendingToken:
			return pipeline.Outage(fmt.Errorf("bolt %q has stopped, because its store has results from %s that this checkpoint lacks: the data directory was restored or copied. "+
				"To go on as a new writer, run: %s", b.node.Name, time.UnixMicro(token).UTC().Format(time.RFC3339), g.env.DescribeReset(g.spec.Name, b.node.Name)))
		case token < b.CommittedToken && b.node.reemitsState():
			g.log.Warn("the store's fencing token is behind the checkpoint's: writing all results again", "bolt", b.node.Name)
			b.ReemitFrom = []byte(state.ValuePrefix(b.node.Name))
		}
		b.CommittedToken = token
		return nil
	})
}

// writeFencingToken stores PendingToken. It runs after the checkpoint that holds the token commits, and before that
// checkpoint's outbox is sent.
func (g *generation) writeFencingToken(b *boltState) error {
	if b.CommittedToken == b.PendingToken {
		return nil
	}
	return g.retryDuringOutage(func() error {
		if err := b.node.state.Fence.StoreToken(g.ctx, b.Writer, b.PendingToken); err != nil {
			return pipeline.Outage(fmt.Errorf("bolt %q: write fencing token %d: %w", b.node.Name, b.PendingToken, err))
		}
		b.CommittedToken = b.PendingToken
		return nil
	})
}

// retryDuringOutage calls f until it returns no outage, or the generation ends.
func (g *generation) retryDuringOutage(f func() error) error {
	defer g.commitOutage.clear()
	for attempt := 0; ; attempt++ {
		err := f()
		if !pipeline.IsOutage(err) {
			return err
		}
		if g.commitOutage.report(g.log, "waiting and retrying, nothing is lost", err); !retry.Sleep(g.ctx, retry.Backoff(attempt)) {
			return context.Cause(g.ctx)
		}
	}
}
