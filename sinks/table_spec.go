package sinks

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
	"uuid"

	"example.com/headgate/internal/ident"
	"example.com/headgate/pipeline"
)

const (
	// maxColumns limits a managed table's columns. Further fields go to overflowColumn.
	maxColumns = 500
	// maxNameBytes bounds the name of a column that we create.
	maxNameBytes = 128
	maxTTL       = 20 * 365 * 24 * time.Hour // Cassandra's limit
)

var (
	tableName = regexp.MustCompile(`^\w{1,48}$`) // Cassandra's rule, so that a topology runs on either store
	keyPart   = regexp.MustCompile(`(?is)^\s*(.*?)(?:\s+(?:asc|(desc)))?\s*$`)
)

// tableSpec describes the table that a write bolt requires.
type tableSpec struct {
	tableName string
	key       []KeyColumn
	partition int
	ttl       time.Duration
	// declared lists the columns that are known before any tuple comes, in the order to create them.
	declared []pipeline.Field
	// writeOnce is true when the key has the entry's id in it, so that no other entry writes the same row.
	writeOnce bool
	// checkTable, if set, is an additional check of an existing table.
	checkTable func(*Table) error
}

func newTableSpec(b *WriteBolt, table string, key []string) (tableSpec, error) {
	t := tableSpec{tableName: table, partition: max(b.Partition, 1), ttl: b.TTL, checkTable: b.checkTable}
	errs := []error{checkTableName(table), checkTTL(b.TTL)}
	if len(key) == 0 {
		errs = append(errs, errors.New("key: name the fields that identify a row"))
	} else if t.partition > len(key) {
		errs = append(errs, fmt.Errorf("partition is %d, but the key has %d columns", t.partition, len(key)))
	}
	for i, part := range key {
		match := keyPart.FindStringSubmatch(part)
		k := KeyColumn{Name: match[1], Descending: match[2] != ""}
		if t.key = append(t.key, k); i < t.partition && k.Descending {
			errs = append(errs, fmt.Errorf("key: %q picks the partition, which has no order; remove \"desc\"", k.Name))
		}
	}
	return t, errors.Join(errs...)
}

func checkTableName(name string) error {
	if !tableName.MatchString(name) || strings.HasPrefix(ident.FoldCase(name), "sqlite_") {
		return fmt.Errorf("table %s: a name has 1 to 48 letters, digits or underscores, and does not start with sqlite_", formatValue(name))
	}
	return nil
}

func checkTTL(ttl time.Duration) error {
	if ttl != 0 && ttl < time.Second || ttl > maxTTL {
		return fmt.Errorf("ttl must be from 1 second to 20 years, not %v", ttl)
	}
	return nil
}

func getKeyNames(key []KeyColumn) (names []string) {
	for _, k := range key {
		names = append(names, k.Name)
	}
	return names
}

func (t *tableSpec) inKey(column string) bool {
	return slices.ContainsFunc(t.key, func(k KeyColumn) bool { return k.Name == column })
}

func (t *tableSpec) indexOfDeclared(column string) int {
	return slices.IndexFunc(t.declared, func(f pipeline.Field) bool { return f.Name == column })
}

// buildDefinition returns the table to create. If first is not nil, key columns of unknown type take the type of
// first's values, and other columns of unknown type are omitted until they have a value.
func (t *tableSpec) buildDefinition(first *unboundRow) Definition {
	columns := slices.Clone(t.declared)
	if first != nil {
		for i, k := range t.key {
			columns[t.indexOfDeclared(k.Name)] = t.columnFor(k.Name, first.Values[i])
		}
		columns = slices.DeleteFunc(columns, func(f pipeline.Field) bool { return f.Type == pipeline.Any })
	}
	return Definition{Name: t.tableName, Key: t.key, Partition: t.partition, Columns: columns, WriteOnce: t.writeOnce, Expires: t.ttl > 0}
}

// columnFor returns the column to create for a value: of its declared type, or else of the value's kind.
func (t *tableSpec) columnFor(name string, value any) pipeline.Field {
	if i := t.indexOfDeclared(name); i >= 0 && t.declared[i].Type != pipeline.Any {
		return t.declared[i]
	}
	f := pipeline.Field{Name: name, Type: pipeline.Text}
	switch value.(type) {
	case bool:
		f.Type = pipeline.Bool
	case int64, float64, json.Number:
		f.Type = pipeline.Number // a later value may be a fraction or exceed 64 bits
	case time.Time:
		f.Type = pipeline.Time
	case uuid.UUID:
		f.Type = pipeline.UUID
	case []byte:
		f.Type = pipeline.Bytes
	}
	return f
}

func checkColumns(columns []pipeline.Field) error {
	var errs []error
	seen := map[string]string{}
	for _, f := range columns {
		if other, ok := seen[ident.FoldCase(f.Name)]; ok {
			errs = append(errs, newColumnConflictError(other, f.Name))
		}
		seen[ident.FoldCase(f.Name)] = f.Name
		errs = append(errs, checkColumnName(f.Name))
	}
	if len(columns) > maxColumns {
		errs = append(errs, fmt.Errorf("%d columns are over the limit of %d", len(columns), maxColumns))
	}
	return errors.Join(errs...)
}

func newColumnConflictError(a, b string) error {
	return fmt.Errorf("%q and %q would share one column, because names of columns ignore letter case", a, b)
}

func checkColumnName(name string) error {
	var reason string
	switch folded := ident.FoldCase(name); {
	case name == "" || len(name) > maxNameBytes:
		reason = fmt.Sprintf("a name has 1 to %d bytes", maxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		reason = "the name is not printable text"
	case folded == VersionColumn || folded == CellVersionsColumn || folded == ExpiresColumn:
		reason = "the name is reserved for Headgate's timestamps"
	default:
		return nil
	}
	return fmt.Errorf("%s cannot name a column: %s", formatValue(name), reason)
}
