package main

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the driver
)

const (
	// bareOptions and bareBatch match the gateway's SQLite store, except that the cache is twice as large.
	bareOptions = "?_journal_mode=WAL&_synchronous=FULL&_pragma=cache_size(-16384)&_pragma=wal_autocheckpoint(8192)"
	bareBatch   = 8192
)

// table is a copy of a table that a gateway has written, with its rows in event order.
type table struct {
	definition string
	rows       [][]any
}

// timeBareInserts measures the baseline: the time for a plain loop to insert the named tables' rows, preloaded in
// memory, into a new database.
func timeBareInserts(ctx context.Context, dir string, names ...string) (elapsed time.Duration, err error) {
	from, fromErr := sql.Open("sqlite", filepath.Join(dir, "data", "results.db"))
	to, toErr := sql.Open("sqlite", filepath.Join(dir, "bare.db")+bareOptions)
	if err := errors.Join(fromErr, toErr); err != nil {
		return 0, err
	}
	defer from.Close()
	defer to.Close()
	to.SetMaxOpenConns(1)
	for _, name := range names {
		t, err := readTable(ctx, from, name)
		if err == nil {
			_, err = to.ExecContext(ctx, t.definition)
		}
		startTime := time.Now()
		for batch := range slices.Chunk(t.rows, bareBatch) {
			if err == nil {
				err = insert(to, name, batch)
			}
		}
		if elapsed += time.Since(startTime); err != nil {
			return 0, err
		}
	}
	return elapsed, nil
}

func readTable(ctx context.Context, db *sql.DB, name string) (t table, err error) {
	if err := db.QueryRowContext(ctx, `SELECT sql FROM sqlite_schema WHERE name = ?`, name).Scan(&t.definition); err != nil {
		return t, err
	}
	rows, err := db.QueryContext(ctx, `SELECT * FROM `+name+` ORDER BY _version`)
	if err != nil {
		return t, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		row, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		t.rows, err = append(t.rows, row), rows.Scan(targets...)
	}
	return t, errors.Join(err, rows.Err())
}

// insert inserts rows in one transaction. It passes no context, because the driver would start a goroutine for each
// row.
func insert(db *sql.DB, name string, rows [][]any) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	statement, err := tx.Prepare(`INSERT INTO ` + name + ` VALUES (?` + strings.Repeat(", ?", len(rows[0])-1) + `)`)
	for i := 0; err == nil && i < len(rows); i++ {
		_, err = statement.Exec(rows[i]...)
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}
