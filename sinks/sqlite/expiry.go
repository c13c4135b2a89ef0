package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"example.com/headgate/internal/ident"
	"example.com/headgate/internal/retry"
	"example.com/headgate/internal/sqliteddl"
	"example.com/headgate/sinks"
)

const (
	expiryInterval = 5 * time.Second
	// maxExpiredRows limits the rows deleted from a table in one transaction, so that writers are not blocked for long.
	maxExpiredRows = 10_000
)

// addExpiry adds the expiry column and its index to a managed table that was created without a TTL.
func addExpiry(tx *sql.Tx, table *sinks.Table) error {
	if !table.Managed {
		return fmt.Errorf("table %s needs a column %s INTEGER for a ttl", table.Name, sinks.ExpiresColumn)
	}
	_, err := tx.Exec(fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s INTEGER; %s", ident.Quote(table.Name), sinks.ExpiresColumn, sqliteddl.CreateExpiryIndex(table.Name)))
	return err
}

// deleteExpiredRows periodically deletes expired rows until ctx ends. Errors are ignored, because the next pass
// retries.
func (s *Store) deleteExpiredRows(ctx context.Context) {
	for delay := expiryInterval; retry.Sleep(ctx, delay); {
		delay = expiryInterval
		var name string
		var tables []string
		_ = s.transact(ctx, func(tx *sql.Tx) error {
			return scanAll(tx, `SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name = ?`,
				sinks.ExpiresColumn, func() { tables = append(tables, ident.Quote(name)) }, &name)
		})
		// Each table has its own transaction, so that a foreign key that blocks one deletion affects no other table.
		for _, table := range tables {
			var deletedCount int64
			err := s.transact(ctx, func(tx *sql.Tx) error {
				result, err := tx.Exec(fmt.Sprintf("DELETE FROM %[1]s WHERE %[2]s IN (SELECT %[2]s FROM %[1]s WHERE %[2]s <= unixepoch() LIMIT %[3]d)",
					table, sinks.ExpiresColumn, maxExpiredRows))
				if err == nil {
					deletedCount, err = result.RowsAffected()
				}
				return err
			})
			if err == nil && deletedCount >= maxExpiredRows {
				delay = 0
			}
		}
	}
}
