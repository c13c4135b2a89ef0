package sinks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/headgate/internal/ident"
	"example.com/headgate/sinks/internal/convert"
)

// Table describes a table at one moment.
type Table struct {
	Name string
	// Columns lists the table's columns, with the primary key first.
	Columns []Column
	// Key lists the indexes in Columns of the primary key.
	Key []int
	// Partition is how many of the first columns of Key pick the partition, in a store that has them.
	Partition int
	// OtherKeys are the table's other unique keys, as column indexes. A bolt may use one of them as Key.
	OtherKeys [][]int
	// Managed is true of a table that [Store.Create] made, and that may gain columns.
	Managed bool
	// Counters is true of a table that takes only [Store.Increment].
	Counters bool
	// TTL is how long rows live by default, or 0 for ever.
	TTL time.Duration
	// Revision is the store's private record of this schema, which the store uses to detect that the table has changed.
	Revision any
}

// Column is a column of a table.
type Column struct {
	Name string
	// Type is the database's name for the column's type.
	Type string
	// Convert turns a field's value, other than nil, into a cell of a [Row], or says why it does not fit.
	Convert func(value any) (any, error)
	// IsText is true if the column stores empty text. In any other column, empty text is null.
	IsText bool
	// Surrogate, if set on a key column of a managed table, returns the cell that stands for the text of a value that
	// Convert rejects. That cell differs from every result of Convert, and from the surrogate of any other text.
	Surrogate func(text string) any
}

// Index finds a column by its name, as written or else in any letter case. It returns -1 if there is none.
func (t *Table) Index(name string) int {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return i
	}
	name = ident.FoldCase(name)
	return slices.IndexFunc(t.Columns, func(c Column) bool { return ident.FoldCase(c.Name) == name })
}

// Cell converts a value for a column. Its error names the column, the type and the value.
func (t *Table) Cell(column int, value any) (any, error) {
	c := &t.Columns[column]
	cell, err := c.Convert(value)
	if err != nil {
		return nil, fmt.Errorf("column %q (%s) of table %s cannot hold %s: %w", c.Name, c.Type, t.Name, formatValue(value), err)
	}
	return cell, nil
}

// convertKey is like [Table.Cell] for a key column, but falls back to the column's surrogate.
func (t *Table) convertKey(column int, value any) (cell any, isSurrogate bool, err error) {
	cell, err = t.Cell(column, value)
	if surrogate := t.Columns[column].Surrogate; err != nil && surrogate != nil {
		if text, textErr := convert.Text(value); textErr == nil {
			return surrogate(text), true, nil
		}
	}
	return cell, false, err
}

// selectKey sets t.Key to the unique key that consists of exactly the columns names or, if prefix is true, that starts
// with them. Any other key would merge or split rows against the user's intent. order[i] is the index in names of the
// key's ith column.
func (t *Table) selectKey(names []string, prefix bool) (order []int, err error) {
	var named []int
	for _, name := range names {
		named = append(named, t.Index(name))
	}
	for _, key := range append([][]int{t.Key}, t.OtherKeys...) {
		if len(names) > len(key) || len(names) < t.Partition || !prefix && len(names) < len(key) {
			continue
		}
		order = order[:0]
		for _, column := range key[:len(names)] {
			order = append(order, slices.Index(named, column))
		}
		if !slices.Contains(order, -1) {
			t.Key = key
			return order, nil
		}
	}
	var actual []string
	for _, i := range t.Key {
		actual = append(actual, t.Columns[i].Name)
	}
	return nil, fmt.Errorf("table %s has the key (%s), but the bolt's key is (%s); change one of them",
		t.Name, strings.Join(actual, ", "), strings.Join(names, ", "))
}

// formatValue formats up to 80 bytes of value for an error message.
func formatValue(value any) string {
	const maxBytes = 80
	text, err := convert.Text(value)
	if err != nil {
		text = fmt.Sprint(value)
	}
	if len(text) > maxBytes {
		text = strings.ToValidUTF8(text[:maxBytes], "") + "…"
	}
	if _, isText := value.(string); isText || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
