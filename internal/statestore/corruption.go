package statestore

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"

	"example.com/headgate/internal/sqlitefile"
)

// SQLite has no checksums, so the cursor, each item and each dead letter carry one of ours.

const checksumSize = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// corruptionError is corruption that our own checks found, as opposed to SQLite's.
type corruptionError struct{ error }

func newChecksumError(subject string) error {
	return corruptionError{errors.New(subject + " fails its checksum")}
}

func computeItemChecksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli)+uint32(len(key)), castagnoli, value)
}

// appendWithChecksum appends value to dst, followed by the checksum of key and value.
func appendWithChecksum(dst, key, value []byte) []byte {
	return binary.BigEndian.AppendUint32(append(dst, value...), computeItemChecksum(key, value))
}

// scanItem reads and checks a row of items.
func scanItem(row interface{ Scan(...any) error }) (key, value []byte, err error) {
	var k, v any // a flipped bit can change a column's type
	if err := row.Scan(&k, &v); err != nil {
		return nil, nil, err
	}
	key, _ = k.([]byte)
	value, _ = v.([]byte)
	n := len(value) - checksumSize
	if n < 0 || binary.BigEndian.Uint32(value[n:]) != computeItemChecksum(key, value[:n]) {
		return nil, nil, newChecksumError("a state or outbox item")
	}
	return key, value[:n:n], nil
}

// computeRowChecksum returns the checksum of a row's columns.
func computeRowChecksum(columns ...any) int64 {
	sum := crc32.New(castagnoli)
	for _, column := range columns {
		fmt.Fprint(sum, column, "\x00")
	}
	return int64(sum.Sum32())
}

// CorruptionError returns the corruption that an earlier read found, or nil. Once it is not nil, every use of the file
// fails.
func (f *File) CorruptionError() error {
	if err := f.corruption.Load(); err != nil {
		return *err
	}
	return nil
}

// recordCorruption returns err, and records it first if it indicates corruption.
func (f *File) recordCorruption(err error) error {
	if err == nil {
		return nil
	}
	code := sqlitefile.GetResultCode(err)
	if errors.As(err, new(corruptionError)) || code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB {
		f.corruption.CompareAndSwap(nil, new(newUnreadableError(f.name, err)))
		return f.CorruptionError()
	}
	return err
}

func newUnreadableError(name string, cause error) error {
	return fmt.Errorf("topology %q has run before, but its checkpoint cannot be read: %w; restore it, or start the topology anew with gateway reset", name, cause)
}

// verify checks the structure of the whole file, and every checksum in it.
func (f *File) verify() error {
	var result string
	if err := f.conn.QueryRowContext(context.Background(), `PRAGMA integrity_check(1)`).Scan(&result); err != nil {
		return err
	} else if result != "ok" {
		return corruptionError{errors.New(result)}
	}
	var letters int64
	err := errors.Join(
		f.queryLocked(`SELECT key, value FROM items`, func(rows *sql.Rows) error { _, _, err := scanItem(rows); return err }),
		f.queryLocked(`SELECT rowid, * FROM dead_letters`, func(rows *sql.Rows) error { letters++; _, _, err := scanDeadLetter(rows); return err }))
	if err == nil && letters != f.CountDeadLetters() {
		return corruptionError{errors.New("the dead letters do not match their stored count")}
	}
	return err
}

// verifySchema checks the stored CREATE statements, in which a flipped bit would change how SQLite reads the tables.
func (f *File) verifySchema() error {
	return f.queryLocked(`SELECT sql FROM sqlite_schema WHERE sql NOT NULL`, func(rows *sql.Rows) error {
		var statement string
		if err := rows.Scan(&statement); err != nil || !strings.Contains(schema, statement+";") {
			return corruptionError{errors.New("the tables are not those of a checkpoint")}
		}
		return nil
	})
}
