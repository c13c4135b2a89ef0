package engine

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"example.com/headgate/internal/retry"
	"example.com/headgate/pipeline"
)

// root tracks the tuple tree of one entry, as Storm's acker does.
//
// Each delivery gets a random edge, which is XORed into the root when the delivery is sent and again when it is acked.
// A tuple is acked only after its children are sent, so the XOR is zero exactly when the whole tree is acked. A failed
// delivery is never acked, so its root never completes: a new root replays the entry, and late acks reach only the old
// one. Each root is one atomic word, so no acker tasks are needed.
type root struct {
	treeOrigin
	xor        atomic.Uint64
	done       atomic.Bool
	replayedBy atomic.Pointer[root]

	mu          sync.Mutex
	gathered    []delivery
	deadLetters []pipeline.DeadLetter // saved when the cursor passes this entry
}

// treeOrigin describes the first tuple of a tree: a log entry, an outbox tuple or an unanchored emission.
type treeOrigin struct {
	Entry
	tuple         pipeline.ID
	version       int64          // the write timestamp of the rows that derive from it
	order         int64          // the sort key among roots; equal to version unless a partition's versions are out of order
	stateDepth    uint8          // how many times the tuple has passed through the outbox
	redriveTarget *redriveTarget // nil except in a redrive from an entry
	unanchored    bool           // no cursor waits for it, and nothing can replay it
}

// newUnanchoredRoot returns a root that belongs to no entry, with a timestamp in microseconds.
func newUnanchoredRoot(id pipeline.ID, micros int64) *root {
	return &root{ID: id, Received: micros, tuple: id, version: micros, order: micros, unanchored: true}
}

type delivery struct {
	tuple *trackedTuple
	task  *boltTask
}

// xorEdge XORs edge in, and reports whether the tree is now empty.
func (r *root) xorEdge(edge uint64) bool {
	for {
		if old := r.xor.Load(); r.xor.CompareAndSwap(old, old^edge) {
			return old == edge
		}
	}
}

// findLatestReplay returns the root of the entry's most recent replay, or r if it was never replayed.
func (r *root) findLatestReplay() *root {
	for next := r.replayedBy.Load(); next != nil; next = r.replayedBy.Load() {
		r = next
	}
	return r
}

func newEdge() uint64 { return rand.Uint64() | 1 }

// addToTrees adds a delivery to its trees.
func (t *trackedTuple) addToTrees() {
	t.edge = newEdge()
	for r := range t.roots {
		r.xorEdge(t.edge)
	}
}

// ack takes a delivery out of its trees.
func (g *generation) ack(t *trackedTuple) {
	for r := range t.roots {
		g.releaseEdge(r, t.edge)
	}
}

// releaseEdge acks one edge of r's tree. If none remains, it delivers the gathered tuples, or else marks r done.
func (g *generation) releaseEdge(r *root, edge uint64) {
	if r.xorEdge(edge) && !g.deliverGathered(r) && !r.unanchored {
		r.done.Store(true)
		g.pending.unacked.Add(-1)
	}
}

// replayEntries resends the entries that t derives from after a delay, each once however many of its deliveries fail.
// State cannot undo one entry, so a stateful topology restarts from its checkpoint instead.
func (g *generation) replayEntries(t *trackedTuple, cause error, after time.Duration) {
	if g.usesMicroBatches {
		g.cancel(cause)
		return
	}
	for r := range t.roots {
		if next := (&root{treeOrigin: r.treeOrigin}); r.replayedBy.CompareAndSwap(nil, next) {
			time.AfterFunc(after, func() {
				router := g.newRouter()
				router.sendRoot(next, nil)
				router.flush()
			})
		}
	}
}

// sendToDeadLetters records t as a dead letter of bolt, or fails the running query. The caller then acks t.
func (g *generation) sendToDeadLetters(bolt string, t *trackedTuple, cause error) {
	if g.query != nil {
		g.cancel(fmt.Errorf("bolt %q: %w", bolt, cause))
		return
	}
	payload, err := t.JSON()
	if err != nil {
		payload = []byte("null")
	}
	letter := pipeline.DeadLetter{
		Bolt: bolt, Stream: t.stream.Name, ID: t.id, EntryID: t.EntryID(), Seq: t.root.Seq, Received: t.root.Received,
		Version: t.Version(), Meta: t.root.Meta, Payload: payload, Error: retry.TruncateError(cause), Failed: time.Now(),
	}
	g.log.Error("dead letter", "bolt", bolt, "entry", letter.EntryID, "error", cause, GetTraceAttr(t.toPublic()))
	owner := t.root
	if owner.unanchored {
		owner = &g.pending.unanchored
	}
	owner.mu.Lock()
	defer owner.mu.Unlock()
	owner.deadLetters = append(owner.deadLetters, letter)
}
