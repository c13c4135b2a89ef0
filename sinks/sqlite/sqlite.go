// Package sqlite is a [sinks.Store] in one SQLite file.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"example.com/headgate/internal/sqlitefile"
	"example.com/headgate/sinks"
)

const (
	// busyTimeoutOption sets how long a statement waits for another process's lock before it fails with an outage.
	busyTimeoutOption = "_busy_timeout=2000"
	// A commit is synced before it returns. The larger cache and the rarer checkpoints pay off
	// because one batch touches index pages all over a table.
	writerOptions = busyTimeoutOption + "&_journal_mode=WAL&_synchronous=FULL&_txlock=immediate&_pragma=foreign_keys(1)" +
		"&_pragma=cache_size(-8192)&_pragma=wal_autocheckpoint(8192)&_pragma=journal_size_limit(67108864)"
	readerOptions = busyTimeoutOption + "&mode=ro&_query_only=true"

	closeTimeout = 3 * time.Second
)

// Store is a SQLite database. Other processes may read it while it is open.
type Store struct {
	path             string
	file             fs.FileInfo
	writer           *sql.DB // a single connection, for which writers queue
	reader           *sql.DB // for users' queries
	lookups          *sql.DB
	lookupStatements sync.Map // prepared statements on lookups, by SQL text
	noCreate         bool
	stop             context.CancelFunc
}

// Options configures a [Store].
type Options struct {
	// ReadOnly opens an existing file, for [Store.Query] only.
	ReadOnly bool
	// NoCreate disables the creation of tables and columns.
	NoCreate bool
}

var _ sinks.Store = (*Store)(nil)

// Open opens the database at path, and creates it if it is missing. A file that is locked, full or
// read-only for now is no error here: writing to it is an outage.
func Open(path string, options Options) (*Store, error) {
	if options.ReadOnly {
		return open(path, readerOptions)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// SQLite would make the file readable by everyone.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	s, err := open(path, writerOptions+"&mode=rw")
	if err != nil {
		return nil, err
	}
	if err := s.writer.Ping(); sqlitefile.GetResultCode(err) == sqlite3.SQLITE_NOTADB || sqlitefile.GetResultCode(err) == sqlite3.SQLITE_CANTOPEN {
		s.Close()
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	ctx, stop := context.WithCancel(context.Background())
	s.noCreate, s.stop = options.NoCreate, stop
	go s.deleteExpiredRows(ctx)
	return s, nil
}

func open(path, options string) (_ *Store, err error) {
	s := &Store{stop: func() {}}
	if s.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if s.file, err = os.Stat(s.path); err != nil {
		return nil, err
	}
	for db, options := range map[**sql.DB]string{&s.writer: options, &s.reader: readerOptions, &s.lookups: readerOptions} {
		if *db, err = sqlitefile.Open(s.path, options); err != nil {
			return nil, err
		}
	}
	s.lookups.SetMaxOpenConns(2)
	s.writer.SetMaxOpenConns(1)
	s.reader.SetMaxIdleConns(0) // so that no query inherits another's pragmas
	return s, nil
}

// Close closes the database. All that was written is already synced, so it does not wait long.
func (s *Store) Close() error {
	s.stop()
	closed := make(chan error, 1)
	go func() { closed <- errors.Join(s.reader.Close(), s.lookups.Close(), s.writer.Close()) }()
	select {
	case err := <-closed:
		return err
	case <-time.After(closeTimeout):
		return fmt.Errorf("closing %s: still busy after %s", s.path, closeTimeout)
	}
}

// transact runs work in one write transaction.
func (s *Store) transact(ctx context.Context, work func(*sql.Tx) error) error {
	// SQLite would go on writing to a deleted file, and confirm rows that nobody can read.
	if now, err := os.Stat(s.path); err != nil || !os.SameFile(now, s.file) {
		return fmt.Errorf("%s was removed or replaced while in use; put it back or restart", s.path)
	}
	tx, err := s.writer.BeginTx(ctx, nil)
	if err == nil {
		if err = work(tx); err == nil {
			err = tx.Commit()
		}
		_ = tx.Rollback() // nothing to undo after a commit
	}
	if sqlitefile.GetResultCode(err) == sqlite3.SQLITE_READONLY {
		// A connection opened on a read-only file stays read-only after the file becomes writable, so close it.
		s.writer.SetMaxIdleConns(0)
		s.writer.SetMaxIdleConns(1)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	return nil
}
