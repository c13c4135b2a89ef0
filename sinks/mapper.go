package sinks

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// maxMappedTables limits the tables of one mapper, in case the mapper derives table names from untrusted input.
const maxMappedTables = 1000

// Mapped is the row that a mapper picks for a tuple.
type Mapped struct {
	Table string
	// Key names the columns that identify the row, as for [Write].
	Key []string
	// Columns holds the value of each column, including the key columns.
	Columns map[string]any
}

// Map returns a bolt like [Write], for which mapTuple chooses the table, the key and the columns of each tuple.
func Map[T any](mapTuple func(value T, tuple *pipeline.Tuple) (Mapped, error)) *WriteBolt {
	return &WriteBolt{Mapper: func(t *pipeline.Tuple) (Mapped, error) {
		value, err := pipeline.Value[T](t)
		if err != nil {
			return Mapped{}, err
		}
		return mapTuple(value, t)
	}}
}

type mapper struct {
	bolt  *WriteBolt
	store Store

	mu      sync.Mutex
	writers map[string]*writer // by table and key
}

func (m *mapper) buildRows(d *rowCollector, t *pipeline.Tuple) error {
	mapped, err := m.bolt.Mapper(t)
	if err != nil {
		return err
	}
	w, err := m.getWriter(mapped)
	if err != nil {
		return pipeline.Permanent(err)
	}
	var row pipeline.Record
	for _, k := range w.key {
		row.Names = append(row.Names, k.Name)
	}
	row.Names = append(row.Names, slices.DeleteFunc(slices.Sorted(maps.Keys(mapped.Columns)), w.inKey)...)
	for _, name := range row.Names {
		row.Values = append(row.Values, value.Normalize(mapped.Columns[name], value.Any))
	}
	return pipeline.Permanent(d.add(w, row))
}

func (m *mapper) getWriter(mapped Mapped) (*writer, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	name := mapped.Table + "\x00" + strings.Join(mapped.Key, "\x00")
	if w := m.writers[name]; w != nil {
		return w, nil
	}
	if len(m.writers) == maxMappedTables {
		return nil, fmt.Errorf("table %s is past the limit of %d tables for one mapper", formatValue(mapped.Table), maxMappedTables)
	}
	w, err := newWriter(m.store, m.bolt, mapped.Table, mapped.Key)
	for _, k := range w.key {
		w.declared = append(w.declared, pipeline.Field{Name: k.Name})
	}
	if err == nil {
		err = checkColumns(w.declared)
	}
	if err == nil {
		m.writers[name] = w
	}
	return w, err
}
