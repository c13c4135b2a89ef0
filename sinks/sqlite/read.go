package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"

	"example.com/headgate/internal/ident"
	"example.com/headgate/sinks"
)

// Read implements [sinks.Store].
func (s *Store) Read(ctx context.Context, selection sinks.Selection, key []any, each func(row []any) error) error {
	statement, err := s.prepareRead(ctx, selection, len(key))
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(context.WithoutCancel(ctx), key...) // the driver starts a goroutine for each cancellable context
	if err != nil {
		return err
	}
	return scanRows(rows, func(_ []string, row []any) error { return each(row) })
}

func (s *Store) prepareRead(ctx context.Context, selection sinks.Selection, keyCount int) (*sql.Stmt, error) {
	table := selection.Table
	revision := table.Revision.(revision)
	var columns, order []string
	for _, i := range selection.Columns {
		columns = append(columns, "_row."+ident.Quote(table.Columns[i].Name)) // unqualified, a dropped column's name would be read as a string literal
	}
	names := getKeyNames(table)
	for i, name := range names {
		order = append(order, name+map[bool]string{true: " DESC"}[revision.descending[table.Key[i]]])
	}
	where := strings.Join(names[:keyCount], " = ? AND ") + " = ?"
	if revision.hasExpiry {
		where += fmt.Sprintf(" AND (%[1]s IS NULL OR %[1]s > unixepoch())", sinks.ExpiresColumn)
	}
	text := fmt.Sprintf("SELECT %s FROM %s AS _row WHERE %s ORDER BY %s LIMIT %d",
		strings.Join(columns, ", "), ident.Quote(table.Name), where, strings.Join(order, ", "), cmp.Or(selection.Limit, -1))
	if statement, ok := s.lookupStatements.Load(text); ok {
		return statement.(*sql.Stmt), nil
	}
	statement, err := s.lookups.PrepareContext(ctx, text)
	if err == nil {
		s.lookupStatements.Store(text, statement)
	}
	return statement, err
}
