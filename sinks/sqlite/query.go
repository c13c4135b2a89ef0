package sqlite

import (
	"context"
	"database/sql"
	"fmt"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"example.com/headgate/internal/sqlitefile"
)

// Query implements [sinks.Store]. It neither waits for writers nor blocks them.
func (s *Store) Query(ctx context.Context, statement string, each func(columns []string, row []any) error) error {
	conn, err := s.reader.Conn(ctx)
	if err != nil {
		return fmt.Errorf("opening %s: %w", s.path, err)
	}
	defer conn.Close()
	// ATTACH and VACUUM INTO can make other files even from a read-only connection.
	if _, err := sqlite.Limit(conn, sqlite3.SQLITE_LIMIT_ATTACHED, 0); err != nil {
		return err
	}
	rows, err := conn.QueryContext(ctx, statement)
	if sqlitefile.GetResultCode(err) == sqlite3.SQLITE_READONLY {
		return fmt.Errorf("a query can only read: %w", err)
	} else if err != nil {
		return err
	}
	return scanRows(rows, each)
}

func scanRows(rows *sql.Rows, each func(columns []string, row []any) error) error {
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	columns, dest := make([]string, len(types)), make([]any, len(types))
	for i, t := range types {
		columns[i] = t.Name()
	}
	for rows.Next() {
		row := make([]any, len(types))
		for i := range row {
			dest[i] = &row[i]
		}
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		for i, t := range types {
			row[i] = restoreType(row[i], t.DatabaseTypeName())
		}
		if err := each(columns, row); err != nil {
			return err
		}
	}
	return rows.Err()
}
