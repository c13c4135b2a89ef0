package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/retry"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

type spoutNode struct {
	*node
	feed pipeline.Feed
}

func (c *compiler) declareSpout(spec pipeline.SpoutSpec) {
	s := &spoutNode{node: c.newNode(pipeline.BoltSpec{Name: spec.Name, Fields: spec.Fields, Origin: spec.Origin, Use: spec.Use})}
	declared := c.declareComponent(s.node, spec.Spout, func() (err error) {
		if !validName.MatchString(spec.Name) {
			return errors.New(nameRule)
		}
		s.feed, err = spec.Spout.Declare(&c.newDeclaration(s.node).public)
		return err
	})
	if declared {
		for _, out := range s.outputs {
			out.logName = c.spec.Name + "/" + out.Name
			c.streams[out.logName] = out
		}
		c.spouts = append(c.spouts, s)
	}
}

// feederBatchSize bounds the emissions that wait for the log, and those in one append.
const feederBatchSize = 1024

// spoutFeeder implements [pipeline.Feeder].
type spoutFeeder struct {
	taskInfo
	ctx   context.Context
	queue chan queuedEmission
	bytes *semaphore.Weighted
}

type queuedEmission struct {
	stream  string
	payload rawJSON
	done    func(error)
}

type rawJSON []byte

func (e rawJSON) AppendJSON(dst []byte) []byte { return append(dst, e...) }

func (e rawJSON) weight() int64 { return min(int64(len(e)), queueBytes) }

func (f *spoutFeeder) Emit(stream string, v any, done func(error)) {
	e := queuedEmission{done: done}
	err := recoverPanic(func() error {
		e.stream, e.payload = f.node.findOutput(stream, 0).logName, value.MustEncode(v)
		return f.bytes.Acquire(f.ctx, e.payload.weight())
	})
	if err == nil {
		select {
		case f.queue <- e:
			return
		case <-f.ctx.Done():
			err = f.ctx.Err()
		}
	}
	f.complete(e, err)
}

func (f *spoutFeeder) complete(e queuedEmission, err error) {
	if e.done != nil {
		err = recoverPanic(func() error { e.done(err); return nil })
	}
	if err != nil && f.ctx.Err() == nil {
		f.logger.Error("a spout's emission was lost", "error", err)
	}
}

func (t *Topology) startSpout(ctx context.Context, s *spoutNode, running *sync.WaitGroup) {
	f := &spoutFeeder{taskInfo: t.newTaskInfo(s.node, 0), ctx: ctx, queue: make(chan queuedEmission, feederBatchSize), bytes: semaphore.NewWeighted(queueBytes)}
	public := &pipeline.Feeder{TaskInfo: f.taskInfo}
	*handle.Pointer(public) = f
	running.Go(f.appendToLog)
	running.Go(func() {
		for attempt := 0; ctx.Err() == nil; attempt++ {
			err := recoverPanic(func() error { return s.feed(ctx, public) })
			if err == nil || ctx.Err() != nil {
				return
			}
			s.stats.recordFailure(err)
			f.logger.Error("the spout failed: starting it again", "error", err)
			retry.Sleep(ctx, retry.Backoff(attempt))
		}
	})
}

// appendToLog appends queued emissions to the log in batches, until the topology stops.
func (f *spoutFeeder) appendToLog() {
	t := f.topology
	for failures := 0; ; {
		var batch []queuedEmission
		select {
		case first := <-f.queue:
			batch = append(batch, first)
		case <-f.ctx.Done():
			return
		}
		// Apply back-pressure: a spout that is faster than its topology would fill the log, and routes would then get
		// 503.
		for t.source.End()-t.progress.acked.Load() > 8*uint64(t.maxPending) && retry.Sleep(f.ctx, 10*time.Millisecond) {
			continue
		}
		for len(f.queue) > 0 && len(batch) < feederBatchSize {
			batch = append(batch, <-f.queue)
		}
		emissions := make([]pipeline.Emission, len(batch))
		for i, e := range batch {
			emissions[i] = pipeline.Emission{Stream: e.stream, Value: e.payload}
		}
		_, err := t.source.Append(f.ctx, emissions)
		if err == nil {
			f.node.stats.emitted.Add(uint64(len(batch)))
		}
		for _, e := range batch {
			f.bytes.Release(e.payload.weight())
			f.complete(e, err)
		}
		if failures++; err == nil {
			failures = 0
		} else {
			retry.Sleep(f.ctx, retry.Backoff(failures))
		}
	}
}
