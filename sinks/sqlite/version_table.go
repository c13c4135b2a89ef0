package sqlite

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"example.com/headgate/internal/ident"
	"example.com/headgate/sinks"
)

// versionTable prevents a replay from overwriting newer cells in a user's table that has no version column. It stores
// the version of each written cell in a side table, under the row's key as the user's table stores it.
type versionTable struct {
	table             *sinks.Table
	read, save, prune *sql.Stmt
	key               []any
	versions          cellVersions
}

func newVersionTable(tx *sql.Tx, table *sinks.Table) (*versionTable, error) {
	key := getKeyNames(table)
	var keyConditions, joinConditions, reverseJoinConditions []string
	for _, name := range key {
		keyConditions = append(keyConditions, "t."+name+" = ?")
		joinConditions = append(joinConditions, "v."+name+" = +t."+name) // unary plus removes t's type affinity, which would prevent the use of v's index
		reverseJoinConditions = append(reverseJoinConditions, "t."+name+" = +v."+name)
	}
	columns := strings.Join(key, ", ")
	expand := strings.NewReplacer(
		"{table}", ident.Quote(table.Name),
		"{versions}", ident.Quote(fmt.Sprintf("headgate_versions of %s (%s)", table.Name, strings.ReplaceAll(columns, `"`, ""))),
		"{key}", columns, "{cells}", sinks.CellVersionsColumn,
		"{given}", strings.Join(keyConditions, " AND "), "{kept}", strings.Join(joinConditions, " AND "), "{orphaned}", strings.Join(reverseJoinConditions, " AND "),
	).Replace

	_, err := tx.Exec(expand(`CREATE TABLE IF NOT EXISTS {versions} ({key}, {cells} TEXT, PRIMARY KEY ({key}))`))
	prepare := func(statement string) (prepared *sql.Stmt) {
		if err == nil {
			prepared, err = tx.Prepare(expand(statement))
		}
		return prepared
	}
	g := &versionTable{
		table: table,
		read:  prepare(`SELECT v.{cells} FROM {table} t CROSS JOIN {versions} v ON {kept} WHERE {given}`),
		save: prepare(`INSERT INTO {versions} SELECT {key}, ? FROM {table} t WHERE {given}
			ON CONFLICT DO UPDATE SET {cells} = excluded.{cells}`),
		prune: prepare(`DELETE FROM {versions} AS v WHERE _rowid_ IN (SELECT _rowid_ FROM {versions}
			WHERE _rowid_ >= (SELECT abs(random() % max(_rowid_)) FROM {versions}) ORDER BY _rowid_ LIMIT ?)
			AND NOT EXISTS (SELECT 1 FROM {table} t WHERE {orphaned})`),
	}
	return g, err
}

// markOutdatedCells sets shape[i] to outdated for each cell of row that has a newer stored version. It reports whether
// no cell is outdated.
func (g *versionTable) markOutdatedCells(row sinks.Row, shape []byte) (newest bool, err error) {
	g.key, g.versions = getKeyCells(g.table, row), cellVersions{}
	var encoded []byte
	if err = g.read.QueryRow(g.key...).Scan(&encoded); err == nil {
		err = json.Unmarshal(encoded, &g.versions)
	}
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return false, fmt.Errorf("reading the versions of table %s: %w", g.table.Name, err)
	}
	newest = true
	for i, c := range g.table.Columns {
		switch {
		case shape[i] == absent:
		case g.versions[c.Name] > row.Version:
			shape[i], newest = outdated, false // every row sets the key cells, so any newer row is detected
		default:
			g.versions[c.Name] = row.Version
		}
	}
	return newest, nil
}

// saveVersions stores the versions from the last markOutdatedCells call. Call it after that row is written.
func (g *versionTable) saveVersions() error {
	_, err := g.save.Exec(append([]any{g.versions.encode()}, g.key...)...)
	return err
}

// pruneOrphans examines n version rows from a random rowid on, and deletes those whose row in the user's table is gone.
func (g *versionTable) pruneOrphans(n int) error {
	_, err := g.prune.Exec(n)
	return err
}
