package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"example.com/headgate/internal/cassandraddl"
	"example.com/headgate/internal/ident"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// findName calls lookUp with name, and then with name in lower case, as CQL stores unquoted names. It returns the last
// name tried.
func findName(name string, lookUp func(name string) error) (string, error) {
	err := lookUp(name)
	if lower := ident.FoldCase(name); errors.Is(err, gocql.ErrNotFound) && lower != name {
		return lower, lookUp(lower)
	}
	return name, err
}

// ensureKeyspace returns the keyspace's stored name. It creates a missing keyspace if the options allow.
func (s *Store) ensureKeyspace(ctx context.Context, session *gocql.Session) (string, error) {
	name, err := findName(s.address.Keyspace, func(name string) error {
		return session.Query(`SELECT keyspace_name FROM system_schema.keyspaces WHERE keyspace_name = ?`, name).WithContext(ctx).Scan(nil)
	})
	if !errors.Is(err, gocql.ErrNotFound) {
		return name, err
	}
	if s.options.NoCreate {
		return "", fmt.Errorf("%w: %s", errNoKeyspace, name)
	}
	var peers int
	if err := session.Query(`SELECT count(*) FROM system.peers`).WithContext(ctx).Scan(&peers); err != nil {
		return "", err
	}
	if nodes := max(peers+1, len(s.address.Hosts)); nodes > 1 && len(s.options.Replication) == 0 {
		return "", fmt.Errorf("%w: %s; the cluster has %d nodes, so create it or give the store a `replication`", errNoKeyspace, name, nodes)
	}
	return name, session.Query(cassandraddl.CreateKeyspace(name, s.options.Replication)).WithContext(ctx).Exec()
}

// Describe implements [sinks.Store].
func (s *Store) Describe(ctx context.Context, name string) (table *sinks.Table, err error) {
	err = s.withConnection(ctx, func(c *connection) error {
		table, err = c.describe(ctx, c.keyspace, name)
		return err
	})
	return table, err
}

// schemaColumn is a row of system_schema.columns.
type schemaColumn struct {
	name, kind, cqlType string
	position            int
}

// rank puts the partition key first, the clustering columns next and all others last.
func (c schemaColumn) rank() int {
	return -slices.Index([]string{"clustering", "partition_key"}, c.kind)
}

// describe reads a table's schema from the cluster, because the driver's cached schema lags by seconds.
func (c *connection) describe(ctx context.Context, keyspace, name string) (*sinks.Table, error) {
	const where = ` WHERE keyspace_name = ? AND table_name = ?`
	var comment string
	var ttl int
	name, err := findName(name, func(name string) error {
		return c.Query(`SELECT comment, default_time_to_live FROM system_schema.tables`+where, keyspace, name).WithContext(ctx).Scan(&comment, &ttl)
	})
	if errors.Is(err, gocql.ErrNotFound) {
		return nil, fmt.Errorf("%w: %s", sinks.ErrNoTable, name)
	} else if err != nil {
		return nil, err
	}

	var columns []schemaColumn
	iter := c.Query(`SELECT column_name, kind, type, position FROM system_schema.columns`+where, keyspace, name).WithContext(ctx).Iter()
	for col := (schemaColumn{}); iter.Scan(&col.name, &col.kind, &col.cqlType, &col.position); {
		columns = append(columns, col)
	}
	if err := iter.Close(); err != nil {
		return nil, err
	}
	if len(columns) == 0 {
		return nil, fmt.Errorf("%w: %s", sinks.ErrNoTable, name) // dropped between the two queries
	}
	slices.SortStableFunc(columns, func(a, b schemaColumn) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.position, b.position))
	})

	table := &sinks.Table{Name: name, Managed: comment == cassandraddl.ManagedComment && !c.noCreate, TTL: time.Duration(ttl) * time.Second}
	return table, c.addColumns(ctx, keyspace, table, columns)
}

// addColumns fills in table's columns, key and revision. The types come from a prepared statement, which resolves
// nested types.
func (c *connection) addColumns(ctx context.Context, keyspace string, table *sinks.Table, columns []schemaColumn) error {
	userTypes, err := c.Query(`SELECT type_name, field_names, field_types FROM system_schema.types WHERE keyspace_name = ?`, keyspace).WithContext(ctx).Iter().SliceMap()
	if err != nil {
		return err
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, columns, userTypes)
	r := &revision{keyspace: keyspace, name: ident.Quote(keyspace) + "." + ident.Quote(table.Name), schemaComment: fmt.Sprintf("/* %x */", hash.Sum64())}
	var names []string
	for _, col := range columns {
		names = append(names, ident.Quote(col.name))
	}
	info, err := c.prepare(ctx, fmt.Sprintf("SELECT %s FROM %s %s", strings.Join(names, ", "), r.name, r.schemaComment))
	if err != nil {
		return err
	}
	for i, col := range columns {
		typeInfo := info.Rval[i].TypeInfo
		column := newColumn(col.name, col.cqlType, typeInfo)
		if table.Managed {
			column = newManagedColumn(col.name, col.cqlType, typeInfo, col.kind == "partition_key" || col.kind == "clustering")
		}
		table.Columns, r.types = append(table.Columns, column), append(r.types, typeInfo)
		switch {
		case col.kind == "partition_key":
			table.Partition++
			fallthrough
		case col.kind == "clustering":
			table.Key = append(table.Key, i)
		case col.cqlType == "counter":
			table.Counters = true
		case strings.HasPrefix(col.cqlType, "list<"):
			r.listColumns = append(r.listColumns, i)
		}
	}
	if table.Revision, r.bind = r, r.newInsertBinder(table); table.Counters {
		r.bind, r.isNonIdempotent = r.newIncrementBinder(table), true
	}
	return nil
}

// Create implements [sinks.Store].
func (s *Store) Create(ctx context.Context, d sinks.Definition) error {
	if s.options.NoCreate {
		return sinks.ErrNoCreate
	}
	return s.alter(ctx, func(c *connection) error {
		// The table may be missing because its keyspace was dropped.
		if keyspace, err := s.ensureKeyspace(ctx, c.Session); err != nil {
			return err
		} else if keyspace != c.keyspace {
			err := fmt.Errorf("keyspace %s is now %s", c.keyspace, keyspace)
			c.invalidate(err)
			return err
		}
		return c.changeSchema(ctx, cassandraddl.CreateTable(d))
	})
}

// AddColumns implements [sinks.Store].
func (s *Store) AddColumns(ctx context.Context, name string, fields []pipeline.Field) error {
	return s.alter(ctx, func(c *connection) error {
		// The first refusal may come from another gateway that added one of the columns concurrently.
		if _, err := c.addMissingColumns(ctx, name, fields); !isInvalid(err) || c.AwaitSchemaAgreement(ctx) != nil {
			return err
		}
		table, err := c.addMissingColumns(ctx, name, fields)
		if table != nil && isInvalid(err) && c.probeTable(ctx, table, nil, 0) == nil {
			return pipeline.Permanent(err)
		}
		return err
	})
}

// addMissingColumns returns the table as it was before the change. It returns no table if it cannot be described.
func (c *connection) addMissingColumns(ctx context.Context, name string, fields []pipeline.Field) (*sinks.Table, error) {
	table, err := c.describe(ctx, c.keyspace, name)
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, f := range fields {
		if table.Index(f.Name) < 0 {
			missing = append(missing, cassandraddl.DefineColumn(f))
		}
	}
	if len(missing) == 0 {
		return table, nil
	}
	return table, c.changeSchema(ctx, fmt.Sprintf("ALTER TABLE %s ADD (%s)", ident.Quote(table.Name), strings.Join(missing, ", ")))
}

func (s *Store) alter(ctx context.Context, change func(*connection) error) error {
	return s.withConnection(ctx, func(c *connection) error {
		s.schemaMu.Lock()
		defer s.schemaMu.Unlock()
		return change(c)
	})
}

func (c *connection) changeSchema(ctx context.Context, statement string) error {
	return c.Query(statement).WithContext(context.WithValue(ctx, schemaChangeKey{}, true)).Exec()
}
