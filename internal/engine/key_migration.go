package engine

import (
	"errors"
	"fmt"
	"strings"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// keyMigration moves one bolt's state from the keys of format 1, in which 42 and "42" differ, to the keys of
// [value.KeyEncoder]. Its writes are staged, so the next checkpoint commits all of them or none.
type keyMigration struct {
	*generation
	bolt     *boltState
	prefix   string
	unmerged map[string]bool // old keys that keep their state and timers, because the new key has other state
	moved    bool
}

// migrateKeys stages the migration of b's state, and reports whether any key changed.
func (g *generation) migrateKeys(b *boltState) (moved bool, err error) {
	m := keyMigration{generation: g, bolt: b, prefix: state.ValuePrefix(b.node.Name), unmerged: map[string]bool{}}
	if err = m.migrateValues(); err == nil {
		err = m.migrateTimers()
	}
	if err != nil {
		return false, fmt.Errorf("migrating the state of bolt %q: %w", b.node.Name, err)
	}
	if len(m.unmerged) > 0 {
		g.log.Warn("keys had state both as a number and as text: new tuples use the text key's state, and the timers of both still fire",
			"bolt", b.node.Name, "keys", len(m.unmerged))
	}
	if b.TextKeys = true; m.moved && len(b.ReemitFrom) > 0 {
		b.ReemitFrom = []byte(m.prefix) // moved keys may now sort before the cursor
	}
	return m.moved, nil
}

// convertKey returns the new form of a key of format 1, which is the JSON of its values separated by commas.
func convertKey(oldKey string) (storedKey, error) {
	var key value.KeyEncoder
	for _, v := range value.DecodeKey(oldKey, 0) {
		if err := key.Add(v); err != nil {
			return storedKey{}, err
		}
	}
	return storedKey{string(key.Bytes), key.Types}, nil
}

// forEachItem calls visit for each stored item whose key starts with prefix, until visit returns false or an error.
// visit may write to the store.
func (m *keyMigration) forEachItem(prefix string, visit func(state.KeyValue) (bool, error)) error {
	for from, pageSize := prefix, 16; ; pageSize = min(4*pageSize, 1024) {
		items, err := m.store.Scan(from, state.PrefixEnd(prefix), pageSize)
		if err != nil {
			return err
		}
		for _, item := range items {
			if more, err := visit(item); err != nil || !more {
				return err
			}
		}
		if len(items) < pageSize {
			return nil
		}
		from = items[pageSize-1].Key + "\x00"
	}
}

// hasState reports whether key has a value that has not expired.
func (m *keyMigration) hasState(key string) (found bool, err error) {
	err = m.forEachItem(m.prefix+key+"\x00", func(item state.KeyValue) (bool, error) {
		found = state.UnmarshalValue(item.Value).IsPresent(m.bolt.Watermark)
		return !found, nil
	})
	return found, err
}

func (m *keyMigration) migrateValues() error {
	var (
		oldKey  = "\x00" // the key of the previous item; a key's values are adjacent
		newKey  storedKey
		isMoved bool
	)
	return m.forEachItem(m.prefix, func(item state.KeyValue) (_ bool, err error) {
		key, name, _ := strings.Cut(item.Key[len(m.prefix):], "\x00")
		if key != oldKey {
			oldKey = key
			if newKey, isMoved, err = m.resolveKey(key); err != nil {
				return false, err
			}
		}
		if !isMoved {
			return true, nil
		}
		v := state.UnmarshalValue(item.Value)
		if m.bolt.node.state.Changed != nil {
			v.KeyTypes = newKey.types
		}
		return true, m.moveItem(item.Key, state.KeyValue{Key: m.prefix + newKey.text + "\x00" + name, Value: v.Marshal()})
	})
}

// resolveKey returns the new form of oldKey, and whether its values must be moved there. If both forms have
// state, it merges them instead.
func (m *keyMigration) resolveKey(oldKey string) (newKey storedKey, mustMove bool, err error) {
	if newKey, err = convertKey(oldKey); err != nil || newKey.text == oldKey {
		return newKey, false, err
	}
	if hasTargetState, err := m.hasState(newKey.text); err != nil || !hasTargetState {
		return newKey, true, err
	}
	if err := m.mergeKeys(oldKey, newKey); err != nil {
		return newKey, false, err
	}
	if remains, err := m.hasState(oldKey); err != nil || !remains {
		return newKey, false, err
	}
	m.unmerged[oldKey] = true
	return newKey, false, nil
}

// mergeKeys calls the bolt's MergeKeys function, if it has one.
func (m *keyMigration) mergeKeys(oldKey string, newKey storedKey) error {
	n, prefix := m.bolt.node, m.prefix+oldKey+"\x00"
	if n.state.MergeKeys == nil {
		return nil
	}
	var names []string
	err := m.forEachItem(prefix, func(item state.KeyValue) (bool, error) {
		if state.UnmarshalValue(item.Value).IsPresent(m.bolt.Watermark) {
			names = append(names, item.Key[len(prefix):])
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	op := newKeyedOperator(m.tasks[n.firstTask])
	op.bolt, op.watermark = m.bolt, m.bolt.Watermark
	op.timers.Begin("")
	var from, into pipeline.Key
	*handle.Pointer(&from) = &keyContext{storedKey{text: oldKey}, op, op.watermark}
	*handle.Pointer(&into) = &keyContext{newKey, op, op.watermark}
	if err := recoverPanic(func() error { return n.state.MergeKeys(&from, &into, names) }); err != nil {
		m.log.Warn("cannot merge the state of two spellings of a key", "bolt", n.Name, "key", newKey.text, "error", err)
		return nil // both keys keep their state
	}
	op.cache.CommitCall()
	op.timers.CommitCall()
	m.moved = true
	return errors.Join(m.writeBatch(op.cache.TakeChanges(op.watermark, 0)), m.writeBatch(op.timers.TakeChanges()))
}

func (m *keyMigration) migrateTimers() error {
	prefix := state.TimerPrefix(m.bolt.node.Name)
	return m.forEachItem(prefix, func(item state.KeyValue) (bool, error) {
		at, oldKey, tag := state.ParseTimerKey(item.Key[len(prefix):])
		newKey, err := convertKey(oldKey)
		if err != nil || newKey.text == oldKey || m.unmerged[oldKey] {
			return true, err
		}
		return true, m.moveItem(item.Key, state.KeyValue{Key: state.TimerKey(m.bolt.node.Name, at, newKey.text+"\x00"+tag), Value: state.MarshalTimer(newKey.types)})
	})
}

func (m *keyMigration) moveItem(from string, to state.KeyValue) error {
	m.moved = true
	return m.writeBatch([]state.KeyValue{{Key: from}, to})
}
