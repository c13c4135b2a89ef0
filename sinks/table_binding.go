package sinks

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"slices"

	"example.com/headgate/internal/ident"
	"example.com/headgate/pipeline"
)

// tableBinding binds a tableSpec to an existing table, and converts unbound rows to that table's rows.
type tableBinding struct {
	*tableSpec
	table                         *Table
	indexByName, indexByLowerName map[string]int // the indexes of the columns that fields fill
	siblings                      []int          // see findSiblings
	overflowIndex                 int            // -1 if the table has no overflow column
	freeColumnCount               int            // how many more fields a managed table can give a column
}

// bindTable returns an error if table is incompatible with t. Callers treat that error as an outage, since no tuple
// caused it.
func bindTable(t *tableSpec, table *Table) (*tableBinding, error) {
	l := &tableBinding{
		tableSpec: t, table: table, indexByName: map[string]int{}, indexByLowerName: map[string]int{},
		siblings: findSiblings(table), overflowIndex: -1, freeColumnCount: maxColumns,
	}
	for i, c := range table.Columns {
		name := ident.FoldCase(c.Name)
		if !isDriftColumnName(name) {
			l.freeColumnCount = max(l.freeColumnCount-1, 0)
		}
		if table.Managed && name == overflowColumn && !slices.Contains(table.Key, i) {
			l.overflowIndex = i
		} else if !slices.Contains(l.siblings, i) {
			l.indexByName[c.Name], l.indexByLowerName[name] = i, i
		}
	}
	if table.Counters {
		return nil, fmt.Errorf("table %s has counter columns, to which a replay would add twice; only count with `native: true` accepts that", table.Name)
	}
	if _, err := table.selectKey(getKeyNames(t.key), false); err != nil {
		return nil, err
	}
	for _, f := range t.declared {
		if _, ok := l.findColumn(f.Name); !ok && !table.Managed {
			return nil, l.newMissingColumnError(f.Name)
		}
	}
	if t.checkTable != nil {
		return l, t.checkTable(table)
	}
	return l, nil
}

// findColumn is [Table.Index] with map lookups instead of a linear search.
func (l *tableBinding) findColumn(name string) (int, bool) {
	i, ok := l.indexByName[name]
	if !ok {
		i, ok = l.indexByLowerName[ident.FoldCase(name)]
	}
	return i, ok
}

func (l *tableBinding) newMissingColumnError(name string) error {
	return fmt.Errorf(`table %s has no column %s; add it, or list the fields to write under "fields"`, l.table.Name, formatValue(name))
}

// fillCells converts d's values into cells. It returns the columns that d needs and the table lacks.
func (l *tableBinding) fillCells(cells []any, d *unboundRow) (missing []pipeline.Field, err error) {
	var overflow pipeline.Record
	var driftColumns []pipeline.Field
	for at, name := range d.Names {
		value, isKey := d.Values[at], at < len(l.key)
		i, ok := l.findColumn(name)
		if value == "" && !isKey && !l.storesEmptyText(name, i, ok) {
			value = nil
		}
		switch {
		case value == nil && (!ok || l.writeOnce):
			// There is no earlier value to clear, and in Cassandra a null would write a tombstone.
		case !ok && l.table.Managed && (len(missing) == l.freeColumnCount || isDriftColumnName(name)):
			overflow.Names, overflow.Values = append(overflow.Names, name), append(overflow.Values, value)
		case !ok && !l.table.Managed:
			return nil, l.newMissingColumnError(name)
		case !ok:
			missing = append(missing, l.columnFor(name, value))
		case cells[i] != nil:
			return nil, newColumnConflictError(d.Names[slices.IndexFunc(d.Names, func(other string) bool { return ident.FoldCase(other) == ident.FoldCase(name) })], name)
		default:
			if needsSibling, err := l.fillCell(cells, i, value, isKey); err != nil {
				return nil, err
			} else if needsSibling {
				driftColumns = append(driftColumns, pipeline.Field{Name: l.table.Columns[i].Name + siblingSuffix, Type: pipeline.Text})
			}
		}
	}
	if len(overflow.Names) > 0 && l.overflowIndex < 0 {
		if l.table.Index(overflowColumn) >= 0 {
			return nil, fmt.Errorf("table %s cannot hold field %s, because %s is part of its key", l.table.Name, formatValue(overflow.Names[0]), overflowColumn)
		}
		driftColumns = append(driftColumns, pipeline.Field{Name: overflowColumn, Type: pipeline.JSON})
	} else if len(overflow.Names) > 0 {
		object, err := overflow.MarshalJSON()
		if err == nil {
			cells[l.overflowIndex], err = l.table.Cell(l.overflowIndex, jsontext.Value(object))
		}
		if err != nil {
			return nil, err
		}
	}
	if len(missing) > 0 {
		err = checkColumns(missing)
	}
	return append(missing, driftColumns...), err
}

// storesEmptyText reports whether empty text in the field name is a value and not null. Empty text adds a column only
// for a field that is declared as text: otherwise a blank optional number would make its column text.
func (l *tableBinding) storesEmptyText(name string, column int, hasColumn bool) bool {
	if hasColumn {
		return l.table.Columns[column].IsText
	}
	i := l.indexOfDeclared(name)
	return !l.table.Managed || i >= 0 && l.declared[i].Type == pipeline.Text
}

// fillCell sets the cells of column and of its sibling, so that at most one of them holds value. needsSibling is true
// if value belongs in a sibling column that does not exist yet.
func (l *tableBinding) fillCell(cells []any, column int, value any, isKey bool) (needsSibling bool, err error) {
	sibling, isDrift := l.siblings[column], false
	switch c := &l.table.Columns[column]; {
	case value == nil:
		cells[column] = Null{}
	case isKey:
		cells[column], isDrift, err = l.table.convertKey(column, value)
	case !l.table.Managed || c.IsText:
		cells[column], err = l.table.Cell(column, value)
	default:
		cell, convertErr := c.Convert(value)
		if isDrift = convertErr != nil; !isDrift {
			cells[column] = cell
		} else if !l.writeOnce {
			cells[column] = Null{}
		}
	}
	switch {
	case isDrift && sibling >= 0:
		cells[sibling], err = l.table.Cell(sibling, value)
	case isDrift && l.table.Managed && l.table.Index(l.table.Columns[column].Name+siblingSuffix) < 0:
		return true, nil
	case isDrift:
		_, err = l.table.Cell(column, value) // no sibling can be added, so return the conversion error
	case sibling >= 0 && !isKey && !l.writeOnce:
		cells[sibling] = Null{}
	}
	return false, err
}

// findNewColumns returns the columns to add to a managed table for unbound. Rows that would fail anyway add no columns.
// Once those are added, unbound may need sibling columns and the overflow column.
func (l *tableBinding) findNewColumns(unbound []unboundRow) []pipeline.Field {
	if !l.table.Managed {
		return nil
	}
	var added []pipeline.Field
	adding, freeCount := map[string]bool{}, l.freeColumnCount
	cells := make([]any, len(l.table.Columns))
	for i := range unbound {
		clear(cells)
		missing, err := l.fillCells(cells, &unbound[i])
		if err != nil {
			continue
		}
		for _, f := range missing {
			name := ident.FoldCase(f.Name)
			if adding[name] || freeCount == 0 && !isDriftColumnName(name) {
				continue
			}
			if adding[name], added = true, append(added, f); !isDriftColumnName(name) {
				freeCount--
			}
		}
	}
	return added
}

// buildBatch converts unbound to the table's rows, and records a permanent failure for each row that does not convert.
func (l *tableBinding) buildBatch(unbound []unboundRow) *batch {
	b := &batch{table: l.table, rows: make([]Row, len(unbound)), failures: pipeline.Failures{}}
	width, ttl := len(l.table.Columns), cmp.Or(l.ttl, l.table.TTL)
	all := make([]any, width*len(unbound))
	for i := range unbound {
		cells := all[i*width : (i+1)*width : (i+1)*width]
		missing, err := l.fillCells(cells, &unbound[i])
		if err == nil && len(missing) > 0 {
			err = l.newMissingColumnError(missing[0].Name)
		}
		if err != nil {
			b.failures[i] = pipeline.Permanent(err)
			continue
		}
		if b.rows[i] = (Row{Cells: cells, Version: unbound[i].version}); ttl > 0 {
			b.rows[i].Expires = unbound[i].received.Add(ttl).Unix()
		}
	}
	return b
}
