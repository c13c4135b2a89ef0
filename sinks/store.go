// Package sinks holds the bolts that write tuples to a database or read from one, and the [Store] interface that they
// use. Packages sqlite and cassandra implement Store.
package sinks

import (
	"context"
	"errors"
	"time"

	"example.com/headgate/pipeline"
)

// Store is a database of keyed tables. It is safe for concurrent use, by any number of topologies.
//
// Unless a method says otherwise, its error is an outage: the caller describes the table again and tries again.
type Store interface {
	// Describe returns a table as it is now, or [ErrNoTable]. Letter case matters only between
	// two tables whose names differ in nothing else.
	Describe(ctx context.Context, table string) (*Table, error)

	// Create makes a table, unless one of that name exists.
	Create(ctx context.Context, definition Definition) error

	// AddColumns gives a table a column for each of the fields that has none. The error is [pipeline.Permanent] if
	// the database is working and refuses these columns.
	AddColumns(ctx context.Context, table string, fields []pipeline.Field) error

	// Write stores rows and returns once the database has confirmed them. Each cell keeps the value
	// with the highest version, in whatever order and however often the rows are written.
	//
	// If only some rows fail, the error is a [pipeline.Failures] by row index, in which a row that
	// can never be stored is [pipeline.Permanent].
	Write(ctx context.Context, table *Table, rows []Row) error

	// Increment adds the cells of each row to the stored ones. Its errors are those of Write. After an outage a row may
	// have been added or not.
	Increment(ctx context.Context, table *Table, rows []Row) error

	// Read calls each, in the table's order, for the rows whose key starts with these cells. Values are those of Query.
	Read(ctx context.Context, selection Selection, key []any, each func(row []any) error) error

	// Query runs a statement that only reads, in the database's own language, and calls each for
	// every row until it fails. A value is nil, bool, int64, float64, json.Number, string, time.Time,
	// []byte or uuid.UUID, or a []any or map[string]any of those.
	Query(ctx context.Context, statement string, each func(columns []string, row []any) error) error

	// Close releases the store in bounded time, even if the database hangs.
	Close() error
}

// TTLChecker is implemented by a [Store] whose database limits when a row may expire.
type TTLChecker interface {
	// CheckTTL returns a [pipeline.Permanent] error if the database refuses ttl for a row written now. The table need
	// not exist.
	CheckTTL(ctx context.Context, table string, ttl time.Duration) error
}

// DefaultStore is the name of the store that a bolt uses if its "store" property is empty.
const DefaultStore = "default"

var (
	// ErrNoTable is what [Store.Describe] returns for a table that does not exist.
	ErrNoTable = errors.New("no such table")
	// ErrNoCreate is what [Store.Create] returns if the store is configured not to create tables.
	ErrNoCreate = errors.New("the table is missing, and the store has `create: false`; `gateway schema` prints the statements to run")
)

// Definition is a table to create.
type Definition struct {
	Name string
	// Key identifies a row. Its first Partition columns, at least one, are the partition key; the rest are clustering columns.
	Key       []KeyColumn
	Partition int
	// Columns are all the table's columns, including the key. None has the type [pipeline.Any].
	Columns []pipeline.Field
	// WriteOnce promises that all rows with one key have one version, which a store may exploit.
	WriteOnce bool
	// Expires says that rows will expire.
	Expires bool
	// Counters says that the table is for [Store.Increment].
	Counters bool
	// Partial says that tuples may bring further columns.
	Partial bool
}

// KeyColumn is one part of a table's key.
type KeyColumn struct {
	Name       string
	Descending bool
}

// Selection is the table, columns and row limit of a [Store.Read].
type Selection struct {
	Table *Table
	// Columns are indexes in Table.Columns.
	Columns []int
	// Limit is the maximum number of rows, or 0 for no limit.
	Limit int
}

// Row is a row to write.
type Row struct {
	// Cells has one element for each of the table's columns: the result of [Column.Convert], [Null] to clear the cell,
	// or nil to leave the cell unchanged.
	Cells []any
	// Version is the write timestamp, in microseconds.
	Version int64
	// Expires is when the row expires, in Unix seconds, or 0 for never.
	Expires int64
}

// Null is the cell that clears a column.
type Null struct{}

// The columns that hold write timestamps and expiry times in a store that has no native support for them. No field may
// have these names.
const (
	VersionColumn      = "_version"
	CellVersionsColumn = "_cell_versions"
	ExpiresColumn      = "_expires"
)
