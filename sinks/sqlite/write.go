package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"

	"example.com/headgate/internal/ident"
	"example.com/headgate/internal/sqlitefile"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// Write implements [sinks.Store]. All the rows share one transaction, and so one sync.
func (s *Store) Write(ctx context.Context, table *sinks.Table, rows []sinks.Row) error {
	return s.write(ctx, table, rows, false)
}

// Increment implements [sinks.Store].
func (s *Store) Increment(ctx context.Context, table *sinks.Table, rows []sinks.Row) error {
	return s.write(ctx, table, rows, true)
}

func (s *Store) write(ctx context.Context, table *sinks.Table, rows []sinks.Row, isIncrement bool) error {
	failures := pipeline.Failures{}
	evaluationFailures := pipeline.Failures{} // permanent only if the transaction commits
	isCommitting := false
	err := s.transact(ctx, func(tx *sql.Tx) error {
		w := &writer{tx: tx, table: table, isIncrement: isIncrement, revision: table.Revision.(revision), upserts: map[string]*sql.Stmt{}}
		_, definition, err := findTable(tx, table.Name)
		if err != nil {
			return err
		}
		if definition != w.definition {
			return fmt.Errorf("table %s has changed", table.Name)
		}
		if isIncrement {
			w.hasVersion, w.hasCellVersions, w.hasExpiry = false, false, false
		} else if !w.hasExpiry && len(rows) > 0 && rows[0].Expires != 0 {
			if w.hasExpiry, err = true, addExpiry(tx, table); err != nil {
				return err
			}
		}
		if !isIncrement && !w.hasVersion {
			w.hasCellVersions = false
			if w.versionTable, err = newVersionTable(tx, table); err != nil {
				return err
			}
			if err := w.versionTable.pruneOrphans(2 * len(rows)); err != nil {
				return err
			}
		}
		for _, i := range getWriteOrder(table, rows) {
			switch err := w.write(rows[i]); sqlitefile.GetResultCode(err) {
			case sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG:
				failures[i] = pipeline.Permanent(fmt.Errorf("table %s refused the row: %w", table.Name, err))
			default:
				if errors.Is(err, errEvaluation) {
					evaluationFailures[i] = pipeline.Permanent(fmt.Errorf("table %s refused the row: %w", table.Name, err))
				} else if err != nil {
					return err
				}
			}
		}
		isCommitting = true
		return nil
	})
	if err == nil {
		maps.Copy(failures, evaluationFailures)
	} else if isCommitting && sqlitefile.GetResultCode(err) == sqlite3.SQLITE_CONSTRAINT {
		return s.isolateDeferredViolations(ctx, table, rows, isIncrement, err)
	}
	if len(failures) == 0 {
		return err
	}
	// A trigger can roll back the whole transaction. Keep the permanent failures, and fail the other rows with an
	// outage.
	for i := range rows {
		if err != nil && failures[i] == nil {
			failures[i] = pipeline.Outage(err)
		}
	}
	return failures
}

// isolateDeferredViolations bisects rows, whose commit failed with commitErr because of a deferred foreign key.
func (s *Store) isolateDeferredViolations(ctx context.Context, table *sinks.Table, rows []sinks.Row, isIncrement bool, commitErr error) error {
	if len(rows) <= 1 {
		return pipeline.Failures{0: pipeline.Permanent(fmt.Errorf("table %s refused the row: %w", table.Name, commitErr))}
	}
	failures := pipeline.Failures{}
	for _, bounds := range [][2]int{{0, len(rows) / 2}, {len(rows) / 2, len(rows)}} {
		half := rows[bounds[0]:bounds[1]]
		err := s.write(ctx, table, half, isIncrement)
		byRow, isByRow := errors.AsType[pipeline.Failures](err)
		for i := range half {
			if byRow[i] != nil {
				failures[bounds[0]+i] = byRow[i]
			} else if !isByRow && err != nil {
				failures[bounds[0]+i] = pipeline.Outage(err)
			}
		}
	}
	return failures.Err()
}

// errEvaluation marks an error that a row's values cause in an expression of an index, a constraint or a trigger.
var errEvaluation = errors.New("evaluating an expression of the table")

// classifyError marks err, from running statement with args, as errEvaluation if the statement compiles. SQLite uses
// the same result code for a broken schema, such as a trigger on a missing table, which is an outage.
func classifyError(tx *sql.Tx, err error, statement string, args []any) error {
	if sqlitefile.GetResultCode(err) == sqlite3.SQLITE_ERROR {
		if _, probeErr := tx.Exec("EXPLAIN "+statement, args...); probeErr == nil {
			return fmt.Errorf("%w: %w", errEvaluation, err)
		}
	}
	return err
}

// getWriteOrder returns the indexes of rows in the order to write them. A large batch for a managed table is sorted by
// its first key column, for index locality. A user's table keeps the given order, because it may have triggers.
func getWriteOrder(table *sinks.Table, rows []sinks.Row) []int {
	order, keys := make([]int, len(rows)), make([]string, len(rows))
	for i, row := range rows {
		order[i] = i
		keys[i], _ = row.Cells[table.Key[0]].(string)
	}
	if table.Managed && len(rows) > 1000 {
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(strings.Compare(keys[a], keys[b]), a-b) })
	}
	return order
}

// writer writes rows to one table in one transaction.
type writer struct {
	revision
	tx          *sql.Tx
	table       *sinks.Table
	isIncrement bool
	// upserts caches a statement for each shape. A statement names only the columns that its row sets, so that the
	// others keep their values or defaults. A shape has one byte for each column, and one for the expiry.
	upserts      map[string]*sql.Stmt
	shape        []byte
	args         []any
	merger       *merger
	versionTable *versionTable
}

// The bytes of a row's shape.
const (
	absent byte = iota
	present
	outdated // the stored cell is newer
)

func (w *writer) write(row sinks.Row) error {
	w.shape, w.args = w.shape[:0], w.args[:0]
	for _, cell := range row.Cells {
		if cell == nil {
			w.shape = append(w.shape, absent)
			continue
		}
		w.shape = append(w.shape, present)
		w.args = append(w.args, toBindValue(cell))
	}
	if w.hasVersion {
		w.args = append(w.args, row.Version)
	}
	if w.hasCellVersions {
		w.args = append(w.args, getClearedCells(w.table, row).encode())
	}
	if w.hasExpiry {
		w.args = append(w.args, getExpiry(row))
	}
	w.shape = append(w.shape, present)
	if w.versionTable != nil {
		if newest, err := w.versionTable.markOutdatedCells(row, w.shape); err != nil {
			return err
		} else if !newest {
			w.shape[len(row.Cells)] = outdated
		}
	}

	upsert := w.upserts[string(w.shape)]
	if upsert == nil {
		var err error
		if upsert, err = w.tx.Prepare(w.buildUpsert()); err != nil {
			return err
		}
		w.upserts[string(w.shape)] = upsert
	}
	result, err := upsert.Exec(w.args...)
	switch {
	case err != nil:
		return classifyError(w.tx, err, w.buildUpsert(), w.args)
	case w.versionTable != nil:
		return w.versionTable.saveVersions()
	case !w.hasCellVersions:
		return nil
	}
	if n, err := result.RowsAffected(); err != nil || n > 0 {
		return err
	}
	if w.merger == nil {
		if w.merger, err = newMerger(w.tx, w.table, w.hasExpiry); err != nil {
			return err
		}
	}
	return w.merger.merge(row)
}

func getExpiry(row sinks.Row) sql.NullInt64 {
	return sql.NullInt64{Int64: row.Expires, Valid: row.Expires != 0}
}

func toBindValue(cell any) any {
	if cell == (sinks.Null{}) {
		return nil
	}
	return cell
}

// buildUpsert returns the statement for the current shape.
func (w *writer) buildUpsert() string {
	var columns, updates []string
	set := func(name string, update bool) {
		columns = append(columns, name)
		if update && w.isIncrement {
			updates = append(updates, fmt.Sprintf("%[1]s = coalesce(%[1]s, 0) + excluded.%[1]s", name))
		} else if update {
			updates = append(updates, name+" = excluded."+name)
		}
	}
	for i, c := range w.table.Columns {
		if w.shape[i] != absent {
			set(ident.Quote(c.Name), w.shape[i] == present && !slices.Contains(w.table.Key, i))
		}
	}
	ifNewer := ""
	if w.hasVersion {
		set(sinks.VersionColumn, true)
		ifNewer = fmt.Sprintf(" WHERE excluded.%[1]s >= coalesce(%[1]s, 0)", sinks.VersionColumn)
	}
	if w.hasCellVersions {
		set(sinks.CellVersionsColumn, true)
	}
	if w.hasExpiry {
		set(sinks.ExpiresColumn, w.shape[len(w.table.Columns)] == present)
	}
	action := "UPDATE SET " + strings.Join(updates, ", ") + ifNewer
	if len(updates) == 0 || w.hasCellVersions && slices.Contains(w.shape, absent) {
		action = "NOTHING" // if the row exists, writer.write merges it with a merger
	}
	// OR ABORT overrides a table's ON CONFLICT IGNORE or REPLACE clause.
	return fmt.Sprintf("INSERT OR ABORT INTO %s AS _row (%s) VALUES (?%s) ON CONFLICT (%s) DO %s", ident.Quote(w.table.Name),
		strings.Join(columns, ", "), strings.Repeat(", ?", len(columns)-1), strings.Join(getKeyNames(w.table), ", "), action)
}

func getKeyCells(table *sinks.Table, row sinks.Row) []any {
	var cells []any
	for _, i := range table.Key {
		cells = append(cells, row.Cells[i])
	}
	return cells
}

func getKeyNames(table *sinks.Table) []string {
	var names []string
	for _, i := range table.Key {
		names = append(names, ident.Quote(table.Columns[i].Name))
	}
	return names
}
