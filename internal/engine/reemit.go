package engine

import (
	"errors"
	"strings"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/pipeline"
)

func (n *node) reemitsState() bool { return n.state != nil && n.role == pipeline.Rewrite }

// ReemitState makes each stateful bolt with the role [pipeline.Rewrite] treat all its state as changed when the
// topology next runs. It returns the names of those bolts.
func (t *Topology) ReemitState(store state.Store) (bolts []string, err error) {
	err = t.updateBoltStates(store, func(b *boltState) {
		if b.node.reemitsState() {
			b.ReemitFrom, bolts = []byte(state.ValuePrefix(b.node.Name)), append(bolts, b.node.Name)
		}
	})
	return bolts, err
}

// markStateDirty marks up to chunkSize of the bolt's values as changed, from b.ReemitFrom on.
func (g *generation) markStateDirty(b *boltState) error {
	prefix := state.ValuePrefix(b.node.Name)
	items, err := g.store.Scan(string(b.ReemitFrom), state.PrefixEnd(prefix), chunkSize)
	if b.ReemitFrom = nil; len(items) == chunkSize {
		b.ReemitFrom = []byte(items[chunkSize-1].Key + "\x00")
	}
	return errors.Join(err, g.runOnEachTask(b.node, func(f *keyedOperator) error {
		for _, item := range items {
			name := item.Key[len(prefix):]
			if key, _, _ := strings.Cut(name, "\x00"); findTaskIndex(key, b.node.Parallelism) == f.task.index {
				f.cache.MarkDirty(name, item.Value)
			}
		}
		return nil
	}))
}
