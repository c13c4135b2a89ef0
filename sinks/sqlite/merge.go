package sqlite

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"

	"example.com/headgate/internal/ident"
	"example.com/headgate/sinks"
)

// cellVersions lets rows that set different columns merge to the same result in any order, as in Cassandra. By default
// a non-null cell has its row's version and a null cell has none. cellVersions maps a column name to the version of
// each exception: a value from an older write, or a cleared cell.
type cellVersions map[string]int64

func getClearedCells(table *sinks.Table, row sinks.Row) cellVersions {
	var cleared cellVersions
	for i, cell := range row.Cells {
		if cell == (sinks.Null{}) {
			if cleared == nil {
				cleared = cellVersions{}
			}
			cleared[table.Columns[i].Name] = row.Version
		}
	}
	return cleared
}

func (v cellVersions) encode() any {
	if len(v) == 0 {
		return nil
	}
	text, _ := json.Marshal(v) // a map of integers always encodes
	return string(text)
}

// merger merges a partial row into the stored row, keeping the newer version of each cell.
type merger struct {
	table        *sinks.Table
	hasExpiry    bool
	tx           *sql.Tx
	read, update *sql.Stmt
	updateText   string
}

func newMerger(tx *sql.Tx, table *sinks.Table, hasExpiry bool) (_ *merger, err error) {
	var reads, updates []string
	for _, c := range table.Columns {
		name := ident.Quote(c.Name)
		reads = append(reads, name+" IS NOT NULL")
		updates = append(updates, fmt.Sprintf("%[1]s = iif(?, ?, %[1]s)", name))
	}
	if hasExpiry {
		updates = append(updates, fmt.Sprintf("%[1]s = iif(?, ?, %[1]s)", sinks.ExpiresColumn))
	}
	name, where := ident.Quote(table.Name), strings.Join(getKeyNames(table), " = ? AND ")+" = ?"

	m := &merger{tx: tx, table: table, hasExpiry: hasExpiry}
	m.read, err = tx.Prepare(fmt.Sprintf("SELECT coalesce(%s, 0), coalesce(%s, '{}'), %s FROM %s WHERE %s",
		sinks.VersionColumn, sinks.CellVersionsColumn, strings.Join(reads, ", "), name, where))
	if err != nil {
		return nil, err
	}
	m.updateText = fmt.Sprintf("UPDATE OR ABORT %s SET %s, %s = ?, %s = ? WHERE %s",
		name, strings.Join(updates, ", "), sinks.VersionColumn, sinks.CellVersionsColumn, where)
	m.update, err = tx.Prepare(m.updateText)
	return m, err
}

func (m *merger) merge(row sinks.Row) error {
	key := getKeyCells(m.table, row)
	var (
		storedVersion int64
		encoded       []byte
		filled        = make([]bool, len(row.Cells))
		dest          = []any{&storedVersion, &encoded}
	)
	for i := range filled {
		dest = append(dest, &filled[i])
	}
	if err := m.read.QueryRow(key...).Scan(dest...); err != nil {
		return err
	}
	var stored cellVersions
	if err := json.Unmarshal(encoded, &stored); err != nil {
		return fmt.Errorf("reading %s in table %s: %w", sinks.CellVersionsColumn, m.table.Name, err)
	}

	newest, exceptions := max(storedVersion, row.Version), cellVersions{}
	var args []any
	for i, cell := range row.Cells {
		name := m.table.Columns[i].Name
		version, listed := stored[name]
		if !listed && filled[i] {
			version = storedVersion
		}
		wins := cell != nil && row.Version >= version
		if wins {
			version, filled[i] = row.Version, cell != sinks.Null{}
		}
		if filled[i] && version != newest || !filled[i] && version != 0 {
			exceptions[name] = version
		}
		args = append(args, wins, toBindValue(cell))
	}
	if m.hasExpiry {
		args = append(args, row.Version == newest, getExpiry(row))
	}
	args = append(append(args, newest, exceptions.encode()), key...)
	_, err := m.update.Exec(args...)
	return classifyError(m.tx, err, m.updateText, args)
}
