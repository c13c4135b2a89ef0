package engine

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"strings"

	"example.com/headgate/internal/engine/state"
)

// outboxPosition orders an emission in the outbox by the tuple that caused it. The result is log order, whatever the
// number of tasks and the micro-batch boundaries.
type outboxPosition struct {
	batchID int64
	cause   int64 // the order of the causing tuple's root
	node    int
	step    int // twice that tuple's index in its micro-batch, plus one after the earlier timers have fired
}

func (p outboxPosition) encodeKey(now int64, key string, count uint64) string {
	b := state.AppendOrdered(state.AppendOrdered(append(make([]byte, 0, 40+len(key)), state.OutboxPrefix...), p.batchID), p.cause)
	b = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(b, uint16(p.node)), uint32(p.step))
	b = append(append(state.AppendOrdered(b, now), key...), 0)
	return string(binary.BigEndian.AppendUint64(b, count))
}

// sendOutbox starts a tuple tree for each of the outbox's next tuples, and returns their count. A pack may exceed
// limit.
func (r *microBatchRunner) sendOutbox(ctx context.Context, limit int) (int, error) {
	if limit = min(limit, r.waitForCapacity(ctx)); limit == 0 {
		return 0, nil
	}
	// Pages start small, because the size of their items is not known yet.
	o, page := r.outbox, min(limit, r.outboxPageSize)
	items, err := r.store.Scan(o.SentKey, o.CommittedKey, page)
	if err != nil {
		return 0, err
	}
	var roots []root
	var addresses []string
	var tuples [][]byte
	taken, bytes := 0, 1
	for ; taken < len(items) && len(roots) < limit; taken++ {
		item := items[taken]
		if tuples, err = state.Unpack(tuples[:0], item.Value); err != nil {
			return 0, err
		}
		for _, tuple := range tuples {
			from, address, err := r.decodeOutboxTuple(tuple, state.ReadOrdered(item.Key[len(state.OutboxPrefix):]))
			if err != nil {
				return 0, err
			}
			roots, addresses = append(roots, root{treeOrigin: from}), append(addresses, address)
		}
		o.SentKey, bytes = item.Key+"\x00", bytes+len(item.Value)
	}
	o.HasPending, r.outboxPageSize = taken < len(items) || taken == page, max(1, min(2*taken, 4096, taken*stageBytes/bytes))
	r.pending.addRoots(roots, r.intake.next)
	for i := range roots {
		r.sendOutboxTuple(&roots[i], addresses[i])
	}
	r.intake.router.flush()
	return len(roots), nil
}

// decodeOutboxTuple decodes a stored tuple and assigns its version. bolt is its only recipient, or "" for all
// subscribers.
func (r *microBatchRunner) decodeOutboxTuple(tuple []byte, batchID int64) (from treeOrigin, bolt string, err error) {
	if from, bolt, err = unmarshalOutbox(tuple); err == nil && strings.HasPrefix(bolt, "{") {
		from.redriveTarget, err = r.newRedriveTarget(bolt)
		bolt = ""
	}
	r.outbox.Version = max(r.outbox.Version+1, batchID)
	from.version = cmp.Or(from.version, r.outbox.Version)
	from.order = from.version
	return from, bolt, err
}

// sendOutboxTuple sends a stored tuple. It makes a dead letter instead if the tuple's stream or bolt no longer exists.
func (r *microBatchRunner) sendOutboxTuple(root *root, bolt string) {
	s, only := r.streams[root.Stream], r.findNode(bolt)
	if s != nil && (bolt == "" || only != nil) {
		r.intake.router.sendRoot(root, only)
		return
	}
	t := root.newFirstTuple(&stream{Name: root.Stream})
	t.addToTrees()
	r.sendToDeadLetters(bolt, &t, fmt.Errorf("cannot deliver outbox tuple: stream %q or bolt %q was removed from the topology", root.Stream, bolt))
	r.ack(&t)
}

// deferThroughOutbox moves to the outbox each tuple that reached n past fewer stateful bolts than n's longest path has,
// and returns the rest. A deferred tuple returns together with the tuples that took the longest path, so n gets all of
// them in log order.
func (g *generation) deferThroughOutbox(n *node, batchID int64, tuples []bufferedTuple) (rest []bufferedTuple, err error) {
	var items []state.KeyValue
	rest = tuples[:0]
	for i, h := range tuples {
		if h.root.stateDepth >= n.stateDepth {
			rest = append(rest, h)
			continue
		}
		key := outboxPosition{batchID, h.root.order, n.index, i}.encodeKey(0, "", 0)
		items = append(items, state.KeyValue{Key: key, Value: marshalOutbox(h.trackedTuple, h.root.stateDepth+1, n.Name)})
	}
	return rest, g.writeBatch(items)
}
