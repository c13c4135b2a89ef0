// Package sqliteddl generates the SQL that creates tables in a SQLite store. The store runs it, and `gateway schema`
// prints it.
package sqliteddl

import (
	"fmt"
	"strings"

	"example.com/headgate/internal/ident"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// ManagedComment is a comment in the definition of each table that Headgate creates. SQLite preserves it.
const ManagedComment = "/* managed by Headgate */"

// The declared types that the store recognizes when it reads a column. TimeType and UUIDType contain TEXT, which gives
// their columns text affinity.
const (
	TimeType = "TIMESTAMP TEXT"
	UUIDType = "UUID TEXT"
	BoolType = "BOOLEAN"
	// Only a column with no type stores values unchanged: NUMERIC would round the text of a long number.
	NumberType = ""
)

// columnTypes are the types of the columns that Headgate creates.
var columnTypes = map[pipeline.Type]string{
	pipeline.Text:   "TEXT",
	pipeline.JSON:   "TEXT",
	pipeline.Bool:   BoolType,
	pipeline.Int:    "INTEGER",
	pipeline.Float:  "REAL",
	pipeline.Number: NumberType,
	pipeline.Time:   TimeType,
	pipeline.UUID:   UUIDType,
	pipeline.Bytes:  "BLOB",
}

// CreateTable returns the statements that create a table.
func CreateTable(d sinks.Definition) string {
	var lines, key []string
	for _, f := range d.Columns {
		lines = append(lines, DefineColumn(f))
	}
	if !d.Counters {
		lines = append(lines, sinks.VersionColumn+" INTEGER")
	}
	if !d.Counters && !d.WriteOnce {
		lines = append(lines, sinks.CellVersionsColumn+" TEXT")
	}
	index := ""
	if d.Expires {
		lines, index = append(lines, sinks.ExpiresColumn+" INTEGER"), ";\n"+CreateExpiryIndex(d.Name)
	}
	for _, k := range d.Key {
		part := ident.Quote(k.Name)
		if k.Descending {
			part += " DESC"
		}
		key = append(key, part)
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s ( %s\n  %s,\n  PRIMARY KEY (%s)\n)%s",
		ident.Quote(d.Name), ManagedComment, strings.Join(lines, ",\n  "), strings.Join(key, ", "), index)
}

// CreateExpiryIndex returns the statement that indexes table's expiry column.
func CreateExpiryIndex(table string) string {
	return fmt.Sprintf("CREATE INDEX IF NOT EXISTS %s ON %s (%s)", ident.Quote(table+sinks.ExpiresColumn), ident.Quote(table), sinks.ExpiresColumn)
}

// DefineColumn returns the quoted name and the type of the column for f.
func DefineColumn(f pipeline.Field) string {
	return strings.TrimSpace(ident.Quote(f.Name) + " " + columnTypes[f.Type])
}
