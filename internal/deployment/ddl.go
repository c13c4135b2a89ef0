package deployment

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/headgate/internal/cassandraddl"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/resource"
	"example.com/headgate/internal/sqliteddl"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// GenerateDDL returns the DDL of the tables that c's topologies write to: in the store called only, or in all stores if
// only is "". It opens no store.
func GenerateDDL(c *config.Config, only string) (string, error) {
	if _, err := findStore(c, cmp.Or(only, sinks.DefaultStore)); err != nil {
		return "", err
	}
	topologies, queryTopologies, err := Compile(c, NewPlaceholderStores(c))
	if err != nil {
		return "", err
	}
	tables := map[string][]sinks.Definition{}
	for _, t := range slices.AppendSeq(topologies, maps.Values(queryTopologies)) {
		for _, need := range t.Needs() {
			if n, ok := need.(resource.TableNeed[sinks.Definition]); ok {
				name := cmp.Or(n.Store, sinks.DefaultStore)
				tables[name] = mergeDefinition(tables[name], n.Definition)
			}
		}
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		if only != "" && only != name {
			continue
		}
		fmt.Fprintf(&text, "-- store %q\n", name)
		ddl := sqliteddl.CreateTable
		if store := c.Stores[name]; store.IsCassandra() {
			keyspace, err := cassandraddl.CreateAndUseKeyspace(store.URL, store.Replication)
			if err != nil {
				return "", fmt.Errorf("store %q: %w", name, err)
			}
			fmt.Fprintf(&text, "%s;\n\n", keyspace)
			ddl = cassandraddl.CreateTable
		}
		for _, d := range tables[name] {
			fmt.Fprintf(&text, "%s%s;\n\n", replaceUnknownTypes(&d), ddl(d))
		}
	}
	return text.String(), nil
}

// mergeDefinition appends d to tables, or adds its columns to the table with the same name.
func mergeDefinition(tables []sinks.Definition, d sinks.Definition) []sinks.Definition {
	i := slices.IndexFunc(tables, func(t sinks.Definition) bool { return strings.EqualFold(t.Name, d.Name) })
	if i < 0 {
		return append(tables, d)
	}
	t := &tables[i]
	for _, f := range d.Columns {
		if !slices.ContainsFunc(t.Columns, func(c pipeline.Field) bool { return strings.EqualFold(c.Name, f.Name) }) {
			t.Columns = append(t.Columns, f)
		}
	}
	t.Expires, t.WriteOnce = t.Expires || d.Expires, t.WriteOnce && d.WriteOnce
	return tables
}

// replaceUnknownTypes gives d's columns of unknown type the type text, and returns a SQL comment that names them.
func replaceUnknownTypes(d *sinks.Definition) (comment string) {
	for i, f := range d.Columns {
		if f.Type == pipeline.Any {
			d.Columns[i].Type = pipeline.Text
			comment += fmt.Sprintf("-- The type of %q is a guess.\n", f.Name)
		}
	}
	if d.Partial {
		comment += "-- The stream does not declare its fields. Add a column for each.\n"
	}
	return comment
}
