package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"
	"uuid"

	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

const (
	// maxIdleQueries limits the idle generations in a query pool.
	maxIdleQueries = 64
	maxResultBytes = 8 << 20
)

// ErrBusy means that a topology is running its maximum number of queries.
var ErrBusy = errors.New("too many queries are running")

// queryPool runs each query in its own generation, so that a stuck query blocks no other and ends at its deadline. A
// generation whose query succeeded is reused.
type queryPool struct {
	running chan struct{}
	idle    chan *generation
}

// queryState collects the results of the query that a generation is running.
type queryState struct {
	mu      sync.Mutex
	results []*trackedTuple
	bytes   int
}

func (c *compiler) checkQuery() {
	last := c.nodes[len(c.nodes)-1]
	for i, n := range c.nodes {
		switch {
		case n.state != nil:
			c.addBoltError(n.BoltSpec, errors.New("a topology that answers queries cannot have state"))
		case len(n.inputs) != 1 || i > 0 && n.inputs[0].producer != c.nodes[i-1]:
			c.addBoltError(n.BoltSpec, errors.New("a topology that answers queries is a line: each bolt reads only the one before"))
		}
	}
	if c.result = last.outputs[""]; c.result == nil {
		c.addBoltError(last.BoltSpec, errors.New("the last bolt of a query must emit the answer"))
	}
	c.queries = &queryPool{make(chan struct{}, cmp.Or(c.spec.MaxPending, defaultMaxQueries)), make(chan *generation, maxIdleQueries)}
}

// AnswersQueries reports whether the topology is for [Topology.Query] instead of [Topology.Run].
func (t *Topology) AnswersQueries() bool { return t.queries != nil }

// OpenQueries must be called before the first query. Call closeAll after the last one, to close the bolts.
func (t *Topology) OpenQueries(logger *slog.Logger) (closeAll func()) {
	t.setLogger(context.Background(), logger)
	return func() {
		var ending sync.WaitGroup
		for len(t.queries.idle) > 0 {
			ending.Go((<-t.queries.idle).stop)
		}
		ending.Wait()
	}
}

// Query runs v through the topology, and returns the JSON of its last bolt's emissions, in order. Nothing is logged or
// replayed: Query returns an error where a tuple would become a dead letter, or when ctx ends.
func (t *Topology) Query(ctx context.Context, v any) ([][]byte, error) {
	payload, err := value.AppendJSON(nil, v)
	if err != nil {
		return nil, err
	}
	select {
	case t.queries.running <- struct{}{}:
		defer func() { <-t.queries.running }()
	default:
		return nil, fmt.Errorf("%w: the limit is %d", ErrBusy, cap(t.queries.running))
	}
	g := t.acquireGeneration()
	stop := context.AfterFunc(ctx, func() { g.cancel(context.Cause(ctx)) })
	g.sendQuery(payload)
	err = g.drain()
	if !stop() || err != nil {
		return nil, cmp.Or(err, context.Cause(ctx))
	}
	results := g.query.takeResults()
	select {
	case t.queries.idle <- g:
	default:
		g.cancel(context.Canceled)
	}
	return results, nil
}

func (t *Topology) acquireGeneration() *generation {
	for {
		select {
		case g := <-t.queries.idle:
			if g.ctx.Err() == nil {
				return g
			}
		default:
			return t.newGeneration(true, new(queryState))
		}
	}
}

func (g *generation) sendQuery(payload []byte) {
	root := newUnanchoredRoot(uuid.NewV7(), time.Now().UnixMicro())
	root.Stream, root.Payload, root.unanchored = g.nodes[0].inputs[0].Name, payload, false
	for _, n := range g.nodes {
		if _, ok := n.executor.(pipeline.Gather); ok && n.gathers {
			marker := root.newFirstTuple(n.inputs[0])
			marker.isEmptyMarker, marker.edge = true, newEdge()
			root.gathered = append(root.gathered, delivery{&marker, g.tasks[n.firstTask]})
		}
	}
	g.pending.unacked.Add(1)
	router := g.newRouter()
	router.sendRoot(root, nil)
	router.flush()
}

func (g *generation) addResult(t trackedTuple) {
	encoded, err := t.JSON()
	r := g.query
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes += len(encoded); r.bytes > maxResultBytes {
		err = pipeline.Permanent(fmt.Errorf("the answer is larger than the limit of %d MiB", maxResultBytes>>20))
	}
	if err != nil {
		g.cancel(err)
	} else if !t.root.unanchored {
		r.results = append(r.results, &t)
	}
}

func (r *queryState) takeResults() (results [][]byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	slices.SortFunc(r.results, compareTuples)
	for _, t := range r.results {
		results = append(results, t.json)
	}
	r.results, r.bytes = nil, 0
	return results
}
