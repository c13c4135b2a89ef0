package sinks

import (
	"slices"
	"strings"

	"example.com/headgate/internal/ident"
)

// The columns in which a managed table keeps values that have no column of their own. They do not count towards
// maxColumns.
const (
	// siblingSuffix ends the name of the text column that holds the values that another column's type cannot.
	siblingSuffix = "__text"
	// overflowColumn holds a JSON object of a row's fields that are past maxColumns.
	overflowColumn = "_overflow"
)

// isDriftColumnName reports whether name has the form of a sibling column's or the overflow column's.
func isDriftColumnName(name string) bool {
	name = ident.FoldCase(name)
	return name == overflowColumn || strings.HasSuffix(name, siblingSuffix)
}

// findSiblings returns, for each column of t, the index of its sibling column or -1.
func findSiblings(t *Table) []int {
	siblings := slices.Repeat([]int{-1}, len(t.Columns))
	for i, c := range t.Columns {
		name, ok := strings.CutSuffix(c.Name, siblingSuffix)
		if !ok || !t.Managed || !c.IsText || slices.Contains(t.Key, i) {
			continue
		}
		if base := t.Index(name); base >= 0 && !t.Columns[base].IsText {
			siblings[base] = i
		}
	}
	return siblings
}
