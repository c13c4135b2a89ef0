// Package statestore implements [state.Store]: on disk as one SQLite file for each topology, and in memory.
package statestore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"example.com/headgate/internal/disk"
	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/sqlitefile"
)

const formatVersion = 1

const schema = `BEGIN;` + deadSchema + `
CREATE TABLE progress (only INTEGER PRIMARY KEY CHECK (only = 1), cursor INTEGER NOT NULL, sum INTEGER NOT NULL);
CREATE TABLE items (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID;
PRAGMA user_version = 1;
COMMIT`

// File is one topology's [state.Store]. Staged writes are an open transaction on its one connection, which spills to
// disk as it grows and is cheap to roll back.
type File struct {
	name          string
	db            *sql.DB
	highWaterMark *os.File // see [File.DetectRollback]
	corruption    atomic.Pointer[error]
	cursor        atomic.Uint64
	deadLetters   atomic.Int64
	deadBudget    int64

	mu         sync.Mutex
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	deadBytes  int64
	filter     keyFilter
	verified   bool  // verify has passed since the file was opened
	staged     bool  // a transaction is open
	stagingErr error // a staged write failed, and SQLite may have rolled back the earlier ones
}

func openFile(name, path string, deadBudget int64) (*File, error) {
	if err := disk.Touch(path); err != nil {
		return nil, err
	}
	db, err := sqlitefile.Open(path, "_journal_mode=WAL&_synchronous=FULL&_busy_timeout=5000&_pragma=cache_size(-16384)&_pragma=journal_size_limit(16777216)")
	if err != nil {
		return nil, err
	}
	var version int
	if err = db.QueryRow(`PRAGMA user_version`).Scan(&version); version > formatVersion {
		err = fmt.Errorf("the checkpoint has format version %d, and this release reads %d", version, formatVersion)
	}
	if err == nil && version == 0 {
		_, err = db.Exec(schema)
	}
	f := &File{name: name, db: db, deadBudget: deadBudget, statements: map[string]*sql.Stmt{}}
	if err == nil {
		f.highWaterMark, err = os.OpenFile(path+highWaterMarkSuffix, os.O_WRONLY|os.O_CREATE, 0o600)
	}
	if err == nil {
		f.conn, err = db.Conn(context.Background())
	}
	if err != nil {
		_ = f.highWaterMark.Close()
		return nil, errors.Join(err, db.Close())
	}
	return f, nil
}

// CommittedCursor returns the cursor of the last commit, without reading the disk.
func (f *File) CommittedCursor() uint64 { return f.cursor.Load() }

// Load implements [state.Store]. The first call verifies the whole file, so that only this topology waits for the
// check.
func (f *File) Load() (cursor uint64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rollBack()
	if err = f.readProgress(); err == nil && !f.verified {
		err = f.recordCorruption(f.verify())
		f.verified = err == nil
	}
	return f.CommittedCursor(), err
}

func (f *File) readProgress() error {
	err := f.queryLocked(`SELECT cursor, sum, letters, bytes FROM progress, dead_totals`, func(rows *sql.Rows) error {
		var cursor uint64
		var sum, letters int64
		if err := rows.Scan(&cursor, &sum, &letters, &f.deadBytes); err != nil || sum != computeRowChecksum(cursor) {
			return newChecksumError("the cursor")
		}
		f.cursor.Store(cursor)
		f.deadLetters.Store(letters)
		return nil
	})
	if err == nil && f.CommittedCursor() == 0 {
		return f.recordCorruption(corruptionError{errors.New("the cursor is missing")})
	}
	return err
}

// HasPendingWork reports whether the topology has entries before end to process, outbox tuples or dead letters.
func (f *File) HasPendingWork(end uint64) bool {
	return f.CommittedCursor() < end || f.CountDeadLetters() > 0 || state.HasOutbox(f)
}

// Commit implements [state.Store].
func (f *File) Commit(c state.Checkpoint) error {
	if err := f.ValidateCommit(c); err != nil {
		return err
	}
	return f.ForceCommit(c)
}

// ForceCommit implements engine.PartitionCache.
func (f *File) ForceCommit(c state.Checkpoint) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.rollBack() // it does nothing after a commit
	f.changeDeadLetters(c)
	if err := f.execInTransaction(`INSERT OR REPLACE INTO progress VALUES (1, ?, ?)`, c.Cursor, computeRowChecksum(c.Cursor)); err != nil {
		return err
	}
	if err := f.exec(`COMMIT`); err != nil {
		return err
	}
	f.staged = false
	_ = f.rebuildFilter() // the commit has succeeded, and the next read reports any corruption
	defer f.writeHighWaterMark()
	return f.readProgress()
}

// Clear implements engine.PartitionCache.
func (f *File) Clear() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.execInTransaction(`DELETE FROM items`) // the next statement returns the same error
	return f.execInTransaction(`DELETE FROM dead_letters`)
}

// Close closes the file, and discards staged writes.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, statement := range f.statements {
		_ = statement.Close() // it reports only the error of its last use
	}
	return errors.Join(f.conn.Close(), f.db.Close(), f.highWaterMark.Close())
}

func (f *File) prepare(query string) (statement *sql.Stmt, err error) {
	if err := f.CorruptionError(); err != nil {
		return nil, err
	}
	if statement = f.statements[query]; statement == nil {
		if statement, err = f.conn.PrepareContext(context.Background(), query); err == nil {
			f.statements[query] = statement
		}
	}
	return statement, err
}

func (f *File) exec(query string, args ...any) error {
	statement, err := f.prepare(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return f.recordCorruption(err)
}

// begin opens the transaction, unless it is open. Reads use it too, so that they need not each lock the file.
func (f *File) begin() error {
	if f.stagingErr == nil && !f.staged {
		f.staged, f.stagingErr = true, f.exec(`BEGIN IMMEDIATE`)
	}
	return f.stagingErr
}

// execInTransaction runs a statement in the open transaction. After one has failed, so does each until the rollback.
func (f *File) execInTransaction(query string, args ...any) error {
	if f.begin() == nil {
		f.stagingErr = f.exec(query, args...)
	}
	return f.stagingErr
}

func (f *File) rollBack() {
	if f.staged {
		_ = f.exec(`ROLLBACK`) // it fails when SQLite has rolled back already
	}
	f.staged, f.stagingErr = false, nil
}

// errStopIteration ends a query early.
var errStopIteration = errors.New("enough rows")

// query calls visitRow for every row of the result.
func (f *File) query(query string, visitRow func(*sql.Rows) error, args ...any) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.queryLocked(query, visitRow, args...)
}

func (f *File) queryLocked(query string, visitRow func(*sql.Rows) error, args ...any) error {
	statement, err := f.prepare(query)
	if err != nil {
		return f.recordCorruption(err)
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return f.recordCorruption(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := visitRow(rows); errors.Is(err, errStopIteration) {
			return nil
		} else if err != nil {
			return f.recordCorruption(err)
		}
	}
	return f.recordCorruption(rows.Err())
}
