package sqlite

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/headgate/internal/ident"
	"example.com/headgate/internal/sqliteddl"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// revision is the [sinks.Table.Revision] of a SQLite table: its CREATE statement, and which reserved columns it has.
type revision struct {
	definition      string
	hasVersion      bool
	hasCellVersions bool
	hasExpiry       bool
	descending      map[int]bool // by column index, the primary key columns in descending order
}

// Describe implements [sinks.Store].
func (s *Store) Describe(ctx context.Context, name string) (table *sinks.Table, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		if table, err = describe(tx, name); err == nil && s.noCreate {
			table.Managed = false
		}
		return err
	})
	return table, err
}

// findTable looks table up in any letter case, and returns its stored name and its CREATE statement.
func findTable(tx *sql.Tx, table string) (name, definition string, err error) {
	err = tx.QueryRow(`SELECT name, sql FROM sqlite_schema WHERE type = 'table' AND name = ? COLLATE NOCASE`, table).
		Scan(&name, &definition)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("%w: %s", sinks.ErrNoTable, table)
	}
	return name, definition, err
}

func describe(tx *sql.Tx, name string) (*sinks.Table, error) {
	name, definition, err := findTable(tx, name)
	if err != nil {
		return nil, err
	}
	table := &sinks.Table{Name: name, Managed: strings.Contains(definition, sqliteddl.ManagedComment)}
	rev := revision{definition: definition, descending: map[int]bool{}}

	var column, declared string
	var inKey bool
	isInUniqueIndex := map[string]bool{}
	err = scanAll(tx, `SELECT coalesce(c.name, '') FROM pragma_index_list(?) i, pragma_index_info(i.name) c WHERE i."unique"`,
		name, func() { isInUniqueIndex[column] = true }, &column)
	if err != nil {
		return nil, err
	}
	err = scanAll(tx, `SELECT name, type, pk > 0 FROM pragma_table_info(?) ORDER BY pk = 0, pk, cid`, name, func() {
		switch ident.FoldCase(column) {
		case sinks.VersionColumn:
			rev.hasVersion = true
		case sinks.CellVersionsColumn:
			rev.hasCellVersions = true
		case sinks.ExpiresColumn:
			rev.hasExpiry = true
		default:
			if inKey {
				table.Key = append(table.Key, len(table.Columns))
			}
			if table.Managed {
				table.Columns = append(table.Columns, newManagedColumn(column, declared, inKey))
			} else {
				table.Columns = append(table.Columns, newColumn(column, declared, inKey || isInUniqueIndex[column]))
			}
		}
	}, &column, &declared, &inKey)
	if err == nil {
		err = scanAll(tx, `SELECT c.name FROM pragma_index_list(?) i, pragma_index_xinfo(i.name) c WHERE i.origin = 'pk' AND c."desc"`,
			name, func() { rev.descending[table.Index(column)] = true }, &column)
	}
	if err != nil {
		return nil, err
	}
	table.Revision = rev

	var position int
	err = scanAll(tx, `SELECT c.seqno, coalesce(c.name, '') FROM pragma_index_list(?) i, pragma_index_info(i.name) c
		WHERE i."unique" AND NOT i.partial AND i.origin != 'pk' ORDER BY i.seq, c.seqno`, name, func() {
		if position == 0 {
			table.OtherKeys = append(table.OtherKeys, nil)
		}
		key := &table.OtherKeys[len(table.OtherKeys)-1]
		*key = append(*key, table.Index(column))
	}, &position, &column)
	// Ignore unique indexes on expressions.
	table.OtherKeys = slices.DeleteFunc(table.OtherKeys, func(key []int) bool { return slices.Contains(key, -1) })
	return table, err
}

// scanAll scans each row of a query into dest and then calls each.
func scanAll(tx *sql.Tx, query string, arg any, each func(), dest ...any) error {
	rows, err := tx.Query(query, arg)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		each()
	}
	return rows.Err()
}

// Create implements [sinks.Store].
func (s *Store) Create(ctx context.Context, d sinks.Definition) error {
	if s.noCreate {
		return sinks.ErrNoCreate
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.Exec(sqliteddl.CreateTable(d))
		return err
	})
}

// AddColumns implements [sinks.Store].
func (s *Store) AddColumns(ctx context.Context, name string, fields []pipeline.Field) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		table, err := describe(tx, name)
		if err != nil {
			return err
		}
		for _, f := range fields {
			if table.Index(f.Name) >= 0 {
				continue
			}
			if err := addColumn(tx, table.Name, f); err != nil {
				return err
			}
		}
		return nil
	})
}

func addColumn(tx *sql.Tx, table string, f pipeline.Field) error {
	alter := "ALTER TABLE " + ident.Quote(table) + " ADD COLUMN "
	if !slices.Contains([]string{"rowid", "_rowid_", "oid"}, ident.FoldCase(f.Name)) {
		_, err := tx.Exec(alter + sqliteddl.DefineColumn(f))
		return err
	}
	// SQLite allows columns with these names, but ALTER TABLE cannot add or rename to them. Add the column under a
	// placeholder name, and replace the placeholder in the stored CREATE statement.
	placeholder := pipeline.Field{Name: rand.Text(), Type: f.Type}
	_, err := tx.Exec(alter + sqliteddl.DefineColumn(placeholder) + "; PRAGMA writable_schema = ON")
	if err == nil {
		_, err = tx.Exec(`UPDATE sqlite_schema SET sql = replace(sql, ?, ?) WHERE type = 'table' AND name = ?`, placeholder.Name, f.Name, table)
	}
	_, resetErr := tx.Exec("PRAGMA writable_schema = RESET")
	return errors.Join(err, resetErr)
}
