package sinks

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/headgate/expression"
	"example.com/headgate/internal/resource"
	"example.com/headgate/pipeline"
)

// mapping builds rows from tuples according to a write bolt's properties, independently of any existing table.
type mapping struct {
	*writer
	// sources fill the key's columns, in its order, and then the extra columns and the listed fields.
	sources  []source
	keyCount int // how many of sources are key columns
	// handledFields holds the names of the fields that a source writes or overrides.
	handledFields []string
	// sourcesOnly is true when the bolt lists its fields, which are then among the sources.
	sourcesOnly bool
	wide        []string
}

// source is a column and what fills it: a field, or else an expression.
type source struct {
	pipeline.Field
	path       string
	expression *expression.Expression
}

// newSource returns the source for column: its expression in expressions if there is one, and otherwise the field with
// the column's name.
func newSource(d *pipeline.Declaration, column string, expressions map[string]string) (s source, err error) {
	s.Name = column
	text, computed := expressions[column]
	if !computed {
		s.path = column
		s.Type, err = d.CheckField(column)
	} else if s.expression, err = expression.Compile(text, d.Inputs...); err == nil {
		s.path, _ = s.expression.Path()
		s.Type = s.expression.Type()
	}
	return s, err
}

// read returns the source's value for t. A null result of an expression counts as absent, so that it writes no
// tombstone.
func (s *source) read(t *pipeline.Tuple) (value any, present bool, err error) {
	if s.path != "" {
		value, present = t.Field(s.path)
		return value, present, nil
	}
	value, err = s.expression.Eval(t)
	return value, value != nil, err
}

// readKey is like read, but returns an error if the value is absent.
func (s *source) readKey(t *pipeline.Tuple) (any, error) {
	value, present, err := s.read(t)
	if present || err != nil {
		return value, err
	}
	if text, err := t.JSON(); err == nil && jsontext.Value(text).Kind() != '{' {
		return nil, fmt.Errorf("the tuple is %s, which has no fields to write", formatValue(jsontext.Value(text)))
	}
	return nil, fmt.Errorf("key field %q is missing", s.Name)
}

func newMapping(b *WriteBolt, d *pipeline.Declaration, store Store) (*mapping, error) {
	key := slices.Clone(b.Key)
	if len(b.Wide) > 0 && len(key) > 0 {
		key = append(key, b.Wide[0])
	}
	w, err := newWriter(store, b, b.Table, key)
	m := &mapping{writer: w, keyCount: len(b.Key), sourcesOnly: len(b.Fields) > 0, wide: b.Wide}
	errs := []error{err}
	add := func(property, column string) {
		s, err := newSource(d, column, b.Columns)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", property, err))
		}
		m.sources, m.handledFields = append(m.sources, s), append(m.handledFields, column)
		if s.path != column && strings.EqualFold(s.path, column) {
			m.handledFields = append(m.handledFields, s.path)
		}
	}
	for i, k := range w.key[:m.keyCount] {
		add("key", k.Name)
		w.writeOnce = w.writeOnce || m.sources[i].path == "meta.id" || m.sources[i].path == "meta.tuple"
	}
	for _, name := range slices.Sorted(maps.Keys(b.Columns)) {
		if !w.inKey(name) {
			add("columns", name)
		}
	}
	for _, name := range b.Fields {
		if !slices.ContainsFunc(m.handledFields, func(other string) bool { return strings.EqualFold(other, name) }) {
			add("fields", name)
		}
	}
	if len(b.Wide) > 0 && m.sourcesOnly {
		errs = append(errs, errors.New("wide writes every field, so it takes no list of fields"))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	m.declareColumns(d.Inputs)
	need := resource.TableNeed[Definition]{Store: b.Store, Definition: w.buildDefinition(nil), TTL: b.TTL}
	need.Definition.Partial = !m.sourcesOnly && len(m.wide) == 0 && slices.ContainsFunc(d.Inputs, func(s pipeline.Schema) bool { return len(s.Fields) == 0 })
	d.Needs(need)
	return m, checkColumns(w.declared)
}

// copiesField reports whether t's field is written to the column of the same name without being listed in sources.
func (m *mapping) copiesField(t *pipeline.Tuple, field string) bool {
	return !m.sourcesOnly && !slices.ContainsFunc(m.handledFields, func(name string) bool { return selectsField(t, name, field) })
}

// declareColumns sets m.declared to the statically known columns, in this order: computed key columns, input fields in
// their declared order, other computed columns, and JSON columns.
func (m *mapping) declareColumns(inputs []pipeline.Schema) {
	for _, s := range m.sources {
		m.declared = append(m.declared, s.Field)
	}
	for _, name := range m.wide {
		m.declared, inputs = append(m.declared, pipeline.Field{Name: name, Type: pipeline.Text}), nil
	}
	position := map[string]int{}
	for _, input := range inputs {
		for _, f := range input.Fields {
			if position[f.Name] == 0 {
				position[f.Name] = len(position) + 1
			}
			if m.sourcesOnly || slices.ContainsFunc(m.handledFields, func(name string) bool { return selectsDeclaredField(input.Fields, name, f.Name) }) {
				continue
			}
			if i := m.indexOfDeclared(f.Name); i < 0 {
				m.declared = append(m.declared, f)
			} else if m.declared[i].Type != f.Type {
				m.declared[i].Type = pipeline.Any
			}
		}
	}
	rank := func(f pipeline.Field) int {
		switch {
		case f.Type == pipeline.JSON:
			return len(position) + 2
		case position[f.Name] == 0 && !m.inKey(f.Name):
			return len(position) + 1
		}
		return position[f.Name]
	}
	slices.SortStableFunc(m.declared, func(a, b pipeline.Field) int { return rank(a) - rank(b) })
}

func (m *mapping) buildRows(d *rowCollector, t *pipeline.Tuple) error {
	width := max(len(m.declared), len(d.nameBuffer))
	row := pipeline.Record{Names: d.nameBuffer[:0], Values: make([]any, 0, width)}
	for i := range m.sources {
		s := &m.sources[i]
		value, present, err := s.read(t)
		if i < m.keyCount && !present {
			_, err = s.readKey(t)
		}
		if err != nil {
			return pipeline.Permanent(err)
		} else if present {
			row.Names, row.Values = append(row.Names, s.Name), append(row.Values, value)
		}
	}
	if len(m.wide) > 0 {
		return pipeline.Permanent(m.buildWideRows(d, t, row))
	}
	if !m.sourcesOnly {
		for name, value := range t.Fields() {
			if m.copiesField(t, name) {
				row.Names, row.Values = append(row.Names, name), append(row.Values, value)
			}
		}
	}
	d.nameBuffer = row.Names
	return pipeline.Permanent(d.add(m.writer, row))
}

// buildWideRows adds one row for each field of t. Each row also has the source values in shared.
func (m *mapping) buildWideRows(d *rowCollector, t *pipeline.Tuple, shared pipeline.Record) error {
	names := slices.Concat(shared.Names[:m.keyCount], m.wide, shared.Names[m.keyCount:])
	for name, value := range t.Fields() {
		if !m.copiesField(t, name) {
			continue
		}
		values := slices.Concat(shared.Values[:m.keyCount], []any{name, value}, shared.Values[m.keyCount:])
		if err := d.add(m.writer, pipeline.Record{Names: names, Values: values}); err != nil {
			return err
		}
	}
	return nil
}
