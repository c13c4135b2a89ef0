package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// Redrive is a dead letter to try again.
type Redrive struct {
	pipeline.DeadLetter
	// Entry, if set, is the dead letter's log entry. The upstream bolts then run again, and only the dead letter's own
	// tuple is delivered.
	Entry *Entry
}

// CheckRedrive returns an error if letter cannot be redriven: from its log entry if fromEntry is true, or else as
// stored.
func (t *Topology) CheckRedrive(letter pipeline.DeadLetter, fromEntry bool) error {
	n, s := t.findNode(letter.Bolt), t.streams[letter.Stream]
	switch {
	case letter.Stream == "":
		return fmt.Errorf("dead letter %s has no stream and cannot be redriven", letter.ID)
	case n == nil:
		return fmt.Errorf("bolt %q has been removed", letter.Bolt)
	case s == nil && !fromEntry:
		return fmt.Errorf("stream %q has been removed", letter.Stream)
	case n.needsKeyAffinity() && strings.HasPrefix(letter.Error, misplacedKeyPrefix):
		return errors.New(misplacedKeyPrefix)
	case fromEntry && t.Group() != nil:
		return fmt.Errorf("the entry of dead letter %s came from a partition, and is not in this gateway's log", letter.ID)
	case fromEntry && (letter.Seq == 0 || letter.Version != letter.Received):
		return fmt.Errorf("the tuple of dead letter %s did not come straight from an entry, but from state", letter.ID)
	}
	return nil
}

// Redrive moves dead letters to the outbox of a stopped topology. They keep their ids and versions.
func (t *Topology) Redrive(store state.Store, letters []Redrive) error {
	return t.updateCheckpoint(store, func(c *state.Checkpoint) error {
		o, err := state.LoadOutbox(store)
		if err != nil {
			return err
		}
		batchID := o.NextBatchID()
		items := []state.KeyValue{{Key: state.OutboxProgressKey, Value: value.MustEncode(o)}}
		for i, l := range letters {
			if err := t.CheckRedrive(l.DeadLetter, l.Entry != nil); err != nil {
				return err
			}
			from := treeOrigin{Entry: Entry{l.Seq, l.EntryID, l.Received, l.Stream, l.Payload, l.Meta, nil}, tuple: l.ID, version: l.Version, stateDepth: t.findNode(l.Bolt).stateDepth}
			address := l.Bolt
			if l.Entry != nil {
				from.Entry, from.tuple, address = *l.Entry, l.Entry.ID, string(value.MustEncode(l.DeadLetter))
			}
			items, c.Cleared = append(items, state.KeyValue{Key: outboxPosition{batchID, l.Version, 0, i}.encodeKey(0, "", 0), Value: from.marshal(address)}), append(c.Cleared, l.DeadLetter)
		}
		return store.WriteBatch(items)
	})
}

// redriveTarget restricts a redriven entry, so that only one dead letter's tuple is delivered, and only to that
// letter's bolt.
type redriveTarget struct {
	letter        pipeline.DeadLetter
	upstreamBolts map[string]bool // the stateless bolts upstream of the letter's bolt
	reached       atomic.Bool
}

func (t *Topology) newRedriveTarget(encoded string) (*redriveTarget, error) {
	a := &redriveTarget{upstreamBolts: map[string]bool{}}
	err := value.DecodeJSON([]byte(encoded), &a.letter)
	for _, n := range slices.Backward(t.nodes) {
		for _, s := range n.inputs {
			if (n.Name == a.letter.Bolt || a.upstreamBolts[n.Name]) && s.logName == "" && s.producer.state == nil {
				a.upstreamBolts[s.producer.Name] = true
			}
		}
	}
	return a, err
}

func (a *redriveTarget) allowsDelivery(t *trackedTuple, to *node) bool {
	if t.stream.logName == "" && !a.upstreamBolts[t.stream.producer.Name] {
		return true // t is downstream of the letter's bolt
	}
	if to.Name == a.letter.Bolt && t.id == a.letter.ID {
		a.reached.Store(true)
		return true
	}
	return a.upstreamBolts[to.Name]
}

// filterDeadLetters returns the dead letters to store for a completed tuple tree. It drops those of upstream bolts,
// because redriving one would repeat tuples that succeeded the first time.
func (a *redriveTarget) filterDeadLetters(dead []pipeline.DeadLetter) []pipeline.DeadLetter {
	if a.reached.Load() {
		return slices.DeleteFunc(dead, func(d pipeline.DeadLetter) bool { return a.upstreamBolts[d.Bolt] })
	}
	letter := a.letter
	if letter.Failed, letter.Error = time.Now(), "the entry was run again, and no longer leads to this tuple"; len(dead) > 0 {
		letter.Error += fmt.Sprintf("; bolt %q failed with: %s", dead[0].Bolt, dead[0].Error)
	}
	return []pipeline.DeadLetter{letter}
}
