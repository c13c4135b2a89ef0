package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"sync"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/pipeline"
)

// parking tracks the tuples that manual bolts hold across micro-batches. A parked tuple is removed from its tuple tree
// and stored in the checkpoint, from which the next generation would deliver it again.
type parking struct {
	gate chan struct{} // held from the end of a drain to the start of the next micro-batch, to block Resume

	mu      sync.Mutex
	keys    map[*trackedTuple]string
	bytes   int
	changes map[string][]byte // not yet staged
}

func (t *boltTask) Park(public *pipeline.Tuple) {
	tuple := fromPublic(public)
	g, p := t.g, &t.g.parking
	if !g.usesMicroBatches || g.query != nil || tuple.root.unanchored {
		return
	}
	if target := tuple.root.redriveTarget; target != nil && target.upstreamBolts[t.node.Name] {
		t.failTuple(tuple, pipeline.Permanent(errors.New("the bolt could not ack the tuple in time during a redrive"))) // the redriven dead letter is kept
		return
	}
	t.unacked.mu.Lock()
	defer t.unacked.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, found := t.unacked.receivedAt[tuple]; !found || p.keys[tuple] != "" || p.bytes >= pendingBytes {
		return
	}
	payload, err := tuple.JSON()
	if err != nil {
		return
	}
	from := treeOrigin{Entry: tuple.root.Entry, tuple: tuple.id, version: tuple.root.version, order: tuple.root.order, stateDepth: tuple.root.stateDepth}
	from.Stream, from.Payload, from.Partition = tuple.stream.Name, payload, nil
	key := binary.BigEndian.AppendUint64(state.AppendOrdered([]byte(state.ParkedPrefix), from.order), uint64(tuple.path))
	p.keys[tuple] = string(append(key, tuple.id[:]...)) + t.node.Name
	p.changes[p.keys[tuple]], p.bytes = from.marshal(t.node.Name), p.bytes+len(payload)
	g.ack(tuple)
	g.acked.notify()
	delete(t.unacked.receivedAt, tuple)
	tuple.root, tuple.otherRoots = &root{treeOrigin: from}, nil
}

func (t *boltTask) Resume(public *pipeline.Tuple) {
	tuple := fromPublic(public)
	g, p := t.g, &t.g.parking
	p.mu.Lock()
	key := p.keys[tuple]
	p.mu.Unlock()
	if key == "" || !p.lock(g.ctx) {
		return
	}
	defer p.unlock()
	p.mu.Lock()
	delete(p.keys, tuple)
	p.changes[key], p.bytes = nil, p.bytes-len(tuple.json)
	p.mu.Unlock()
	roots := []root{{treeOrigin: tuple.root.treeOrigin}}
	tuple.root = &roots[0]
	tuple.addToTrees()
	g.pending.addRoots(roots, 0)
	t.unacked.addTuple(tuple)
}

func (p *parking) lock(ctx context.Context) bool {
	select {
	case p.gate <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (p *parking) unlock() { <-p.gate }

// takeChanges returns the unstaged writes, and whether any tuple is parked.
func (p *parking) takeChanges() (items []state.KeyValue, parked bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, value := range p.changes {
		items = append(items, state.KeyValue{Key: key, Value: value})
	}
	clear(p.changes)
	return items, len(p.keys) > 0
}

// moveParkedToOutbox moves the tuples that an earlier generation parked to the start of the outbox.
func moveParkedToOutbox(store state.Store) error {
	items, err := store.Scan(state.ParkedPrefix, state.PrefixEnd(state.ParkedPrefix), math.MaxInt)
	if err != nil || len(items) == 0 {
		return err
	}
	for i, item := range items {
		items[i].Key = string(state.AppendOrdered([]byte(state.OutboxPrefix), 0)) + item.Key[len(state.ParkedPrefix):]
	}
	return errors.Join(store.WriteBatch(items), store.DeleteRange(state.ParkedPrefix, state.PrefixEnd(state.ParkedPrefix)))
}
