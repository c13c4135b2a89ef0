// Package ident handles the names of tables and columns, which SQL and CQL treat alike.
package ident

import "strings"

// Quote returns name as a quoted identifier.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// FoldCase converts only ASCII letters to lower case, as SQL and CQL do when they compare names.
func FoldCase(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}
