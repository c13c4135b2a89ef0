// Package sqlitefile opens SQLite files with the settings that every user of the driver needs.
package sqlitefile

import (
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"

	"modernc.org/sqlite"
)

// Open returns a database that connects on first use. options are the driver's settings, as a URL query.
func Open(path, options string) (*sql.DB, error) {
	// On macOS a plain fsync leaves data in the drive's cache. Other systems ignore this pragma.
	options += "&_pragma=fullfsync(1)"
	name := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: options}
	return sql.Open("sqlite", name.String())
}

// GetResultCode returns SQLite's primary result code for err, or 0.
func GetResultCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}
