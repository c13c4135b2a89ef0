package cassandra

import (
	"cmp"
	"context"
	"errors"
	"math"
	"regexp"
	"strings"

	"github.com/gocql/gocql"

	"example.com/headgate/internal/ident"
	"example.com/headgate/sinks"
)

// pageSize is how many rows a query holds at once.
const pageSize = 500

// readOnlyPattern matches a read-only statement. A request holds one statement, so the first word is enough.
var readOnlyPattern = regexp.MustCompile(`(?i)^\s*(select|desc|describe)\b`)

// Query implements [sinks.Store]. It waits for a connection until ctx ends.
func (s *Store) Query(ctx context.Context, statement string, each func(columns []string, row []any) error) error {
	first := readOnlyPattern.FindStringSubmatchIndex(maskLiterals(statement))
	if first == nil {
		return errors.New("a query can only read: it must start with SELECT or DESCRIBE")
	}
	c, err := s.waitForConnection(ctx)
	if err != nil {
		return err
	}
	return c.scan(ctx, statement[first[2]:], nil, each)
}

// Read implements [sinks.Store].
func (s *Store) Read(ctx context.Context, selection sinks.Selection, key []any, each func(row []any) error) error {
	table, r := selection.Table, selection.Table.Revision.(*revision)
	var names []string
	for _, i := range selection.Columns {
		names = append(names, ident.Quote(table.Columns[i].Name))
	}
	statement, args := newTemplate("SELECT %s FROM %s %s LIMIT %d %s",
		strings.Join(names, ", "), r.name, buildWhere(table, len(key)), cmp.Or(selection.Limit, math.MaxInt32), r.schemaComment).bind(key)
	for _, part := range key {
		if len(part.(cell).data) > maxKeyBytes {
			return nil // no row has such a key
		}
	}
	err := s.withConnection(ctx, func(c *connection) error {
		return c.scan(ctx, statement, args, func(_ []string, row []any) error { return each(row) })
	})
	if isRowError(err) {
		return nil // the table cannot hold the key
	}
	return err
}

func (c *connection) scan(ctx context.Context, statement string, args []any, each func(columns []string, row []any) error) error {
	iter := c.Query(statement, args...).WithContext(ctx).PageSize(pageSize).Iter()
	defer iter.Close()

	var columns []string
	var values []decodedCell
	var dest []any
	for _, column := range iter.Columns() {
		columns = append(columns, column.Name)
	}
	// The driver spreads a tuple over one destination for each of its elements.
	for _, column := range iter.Columns() {
		values = append(values, make([]decodedCell, getScanWidth(column.TypeInfo))...)
	}
	for i := range values {
		dest = append(dest, &values[i])
	}
	for iter.Scan(dest...) {
		row, rest := make([]any, len(columns)), values
		for i, column := range iter.Columns() {
			n := getScanWidth(column.TypeInfo)
			if row[i] = rest[0].value; column.TypeInfo.Type() == gocql.TypeTuple {
				row[i] = collectTuple(rest[:n])
			}
			rest = rest[n:]
		}
		if err := each(columns, row); err != nil {
			return err
		}
	}
	return c.invalidateIfBroken(iter.Close())
}

// getScanWidth returns how many scan destinations the driver needs for a column of type info.
func getScanWidth(info gocql.TypeInfo) int {
	if t, ok := info.(gocql.TupleTypeInfo); ok {
		return len(t.Elems)
	}
	return 1
}

// collectTuple returns the values of a CQL tuple, or nil if all are null, which is how the driver reports a null tuple.
func collectTuple(elements []decodedCell) any {
	for _, e := range elements {
		if e.value != nil {
			return getValues(elements)
		}
	}
	return nil
}

func getValues(values []decodedCell) []any {
	list := make([]any, len(values))
	for i, v := range values {
		list[i] = v.value
	}
	return list
}
