package cassandra

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"example.com/headgate/internal/ident"
	"example.com/headgate/sinks"
)

// revision is a table's [sinks.Table].Revision: how its rows become statements.
type revision struct {
	keyspace    string
	name        string // quoted, with its keyspace
	types       []gocql.TypeInfo
	listColumns []int // the columns that are lists and not frozen
	// schemaComment is a CQL comment with a hash of the columns. The driver caches column types by statement text, so
	// the text must change when a table is recreated with other columns.
	schemaComment string
	// bind returns no statement for a row that has expired.
	bind func(row sinks.Row) (statement string, args []any)
	// isNonIdempotent is true if the statements must not be batched or sent twice.
	isNonIdempotent bool
}

// template is a statement with the byte offsets of its bind markers.
type template struct {
	text    string
	markers []int
}

func newTemplate(format string, args ...any) template {
	t := template{text: fmt.Sprintf(format, args...)}
	for i, c := range []byte(maskLiterals(t.text)) {
		if c == '?' {
			t.markers = append(t.markers, i)
		}
	}
	return t
}

// bind gives each element of a tuple its own marker, because the driver miscounts a marker whose type is a tuple.
func (t template) bind(args []any) (string, []any) {
	if !slices.ContainsFunc(args, isTuple) {
		return t.text, args
	}
	var text strings.Builder
	var flattened []any
	var add func(arg any)
	add = func(arg any) {
		switch c, _ := arg.(cell); {
		case !isTuple(arg):
			text.WriteString("?")
			flattened = append(flattened, arg)
		case c.data == nil:
			text.WriteString("null")
		default:
			for i, info := range c.info.(gocql.TupleTypeInfo).Elems {
				text.WriteString([]string{"(", ", "}[min(i, 1)])
				element := cell{info: info}
				element.data, c.data = cutLengthPrefixed(c.data)
				add(element)
			}
			text.WriteString(")")
		}
	}
	from := 0
	for i, marker := range t.markers {
		text.WriteString(t.text[from:marker])
		add(args[i])
		from = marker + 1
	}
	return text.String() + t.text[from:], flattened
}

func isTuple(arg any) bool {
	c, ok := arg.(cell)
	return ok && c.info.Type() == gocql.TypeTuple
}

// toArguments converts cells to bind arguments, with spare capacity for a timestamp and a TTL.
func (r *revision) toArguments(cells []any) []any {
	args := make([]any, len(cells), len(cells)+2)
	for i, value := range cells {
		switch value.(type) {
		case nil:
			args[i] = gocql.UnsetValue // null would write a tombstone
		case sinks.Null:
			args[i] = cell{info: r.types[i]}
		default:
			args[i] = value
		}
	}
	return args
}

// getRemainingTTL returns the seconds until row expires, or 0 if it never does, so that a replay does not extend its
// life. alive is false if row has expired.
func getRemainingTTL(row sinks.Row) (ttl int64, alive bool) {
	if row.Expires == 0 {
		return 0, true
	}
	ttl = row.Expires - time.Now().Unix()
	return ttl, ttl > 0
}

func quotedNames(columns []sinks.Column) (names []string) {
	for _, c := range columns {
		names = append(names, ident.Quote(c.Name))
	}
	return names
}

// buildWhere returns a WHERE clause with a bind marker for each of the first n key columns.
func buildWhere(table *sinks.Table, n int) string {
	return "WHERE " + strings.Join(quotedNames(table.Columns[:n]), " = ? AND ") + " = ?"
}

func (r *revision) newInsertBinder(table *sinks.Table) func(sinks.Row) (string, []any) {
	insertOf := func(names []string) template {
		return newTemplate("INSERT INTO %s (%s) VALUES (?%s) USING TIMESTAMP ? AND TTL ? %s",
			r.name, strings.Join(names, ", "), strings.Repeat(", ?", len(names)-1), r.schemaComment)
	}
	names := quotedNames(table.Columns)
	whole := insertOf(names)
	return func(row sinks.Row) (string, []any) {
		ttl, alive := getRemainingTTL(row)
		if !alive {
			return "", nil
		}
		insert, args, set := whole, r.toArguments(row.Cells), names
		for i := range slices.Backward(args) {
			if row.Cells[i] == nil && r.types[i].Type() == gocql.TypeTuple { // a tuple cannot be bound as unset, so omit its column
				args, set = slices.Delete(args, i, i+1), slices.Concat(set[:i], set[i+1:])
			}
		}
		if len(set) < len(names) {
			insert = insertOf(set)
		}
		return insert.bind(append(args, row.Version, ttl))
	}
}

func (r *revision) newIncrementBinder(table *sinks.Table) func(sinks.Row) (string, []any) {
	keys := len(table.Key)
	var sums []string
	for _, name := range quotedNames(table.Columns[keys:]) {
		sums = append(sums, name+" = "+name+" + ?")
	}
	update := newTemplate("UPDATE %s SET %s %s %s", r.name, strings.Join(sums, ", "), buildWhere(table, keys), r.schemaComment)
	return func(row sinks.Row) (string, []any) {
		args := r.toArguments(row.Cells)
		return update.bind(slices.Concat(args[keys:], args[:keys]))
	}
}

var errPrepared = errors.New("prepared")

// prepare returns a statement's metadata from the server, without executing the statement.
func (c *connection) prepare(ctx context.Context, statement string) (info *gocql.QueryInfo, err error) {
	err = c.Bind(statement, func(prepared *gocql.QueryInfo) ([]any, error) {
		info = prepared
		return nil, errPrepared
	}).WithContext(ctx).Exec()
	if errors.Is(err, errPrepared) {
		err = nil
	}
	return info, err
}
