// Package cassandraddl generates the CQL that creates keyspaces and tables in a Cassandra store. The store runs it, and
// `gateway schema` prints it.
package cassandraddl

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/headgate/internal/cassandraconfig"
	"example.com/headgate/internal/ident"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// ManagedComment is the comment of each table that Headgate creates.
const ManagedComment = "managed by Headgate"

// columnTypes are the types of the columns that Headgate creates.
var columnTypes = map[pipeline.Type]string{
	pipeline.Text:   "text",
	pipeline.JSON:   "text",
	pipeline.Bool:   "boolean",
	pipeline.Int:    "bigint",
	pipeline.Float:  "double",
	pipeline.Number: "decimal",
	pipeline.Time:   "timestamp",
	pipeline.UUID:   "uuid",
	pipeline.Bytes:  "blob",
}

// CreateTable returns the statement that creates a table.
func CreateTable(d sinks.Definition) string {
	var lines, key, order []string
	for _, f := range d.Columns {
		if lines = append(lines, DefineColumn(f)); d.Counters && f.Type == pipeline.Int {
			lines[len(lines)-1] = ident.Quote(f.Name) + " counter"
		}
	}
	for _, k := range d.Key {
		key, order = append(key, ident.Quote(k.Name)), append(order, ident.Quote(k.Name)+map[bool]string{false: " ASC", true: " DESC"}[k.Descending])
	}
	n := max(d.Partition, 1)
	key = append([]string{"(" + strings.Join(key[:n], ", ") + ")"}, key[n:]...)
	statement := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (\n  %s,\n  PRIMARY KEY (%s)\n) WITH comment = '%s'",
		ident.Quote(d.Name), strings.Join(lines, ",\n  "), strings.Join(key, ", "), ManagedComment)
	if len(order) > n {
		statement += " AND CLUSTERING ORDER BY (" + strings.Join(order[n:], ", ") + ")"
	}
	return statement
}

// DefineColumn returns the quoted name and the type of the column for f.
func DefineColumn(f pipeline.Field) string {
	return ident.Quote(f.Name) + " " + columnTypes[f.Type]
}

// CreateKeyspace returns the statement that creates a keyspace. replication is as in cassandra.Options, and defaults to
// one replica.
func CreateKeyspace(name string, replication map[string]int) string {
	if len(replication) == 0 {
		replication = map[string]int{"": 1}
	}
	statement := "CREATE KEYSPACE IF NOT EXISTS " + ident.Quote(name) + " WITH replication = {'class': 'NetworkTopologyStrategy'"
	for _, datacenter := range slices.Sorted(maps.Keys(replication)) {
		statement += fmt.Sprintf(", '%s': %d", strings.ReplaceAll(cmp.Or(datacenter, "replication_factor"), "'", "''"), replication[datacenter])
	}
	return statement + "}"
}

// CreateAndUseKeyspace returns the statements that create the keyspace of a store's url and make it current.
func CreateAndUseKeyspace(url string, replication map[string]int) (string, error) {
	address, err := cassandraconfig.ParseURL(url)
	name, comment := ident.FoldCase(address.Keyspace), ""
	if len(replication) == 0 {
		comment = "-- One replica suits a single node only. Set replication for a cluster.\n"
	}
	return comment + CreateKeyspace(name, replication) + ";\nUSE " + ident.Quote(name), err
}
