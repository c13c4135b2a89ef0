package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"

	"example.com/headgate/expression"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// CQL is a bolt that runs a prepared INSERT, UPDATE or DELETE for each tuple, with the tuple's write timestamp.
type CQL struct {
	_ pipeline.About `label:"CQL statement" help:"Runs a prepared INSERT, UPDATE or DELETE on Cassandra for each tuple." in:"any tuples" dryrun:"discard"`

	Store     string                `json:"store,omitempty" default:"default" help:"The Cassandra store."`
	Statement string                `json:"statement" validate:"required" help:"One INSERT, UPDATE or DELETE, with ? for each argument."`
	Args      pipeline.List[string] `json:"args" validate:"required" help:"An expression for each ?, in order."`
	Repeats   bool                  `json:"repeats,omitzero" help:"Accept a statement whose effect a replay may repeat, such as an increment."`
}

var (
	verbPattern = regexp.MustCompile(`(?i)^\s*(insert|update|delete)\b`)
	// nonIdempotentPattern matches CQL that is visibly not idempotent: now(), conditions, list appends and increments.
	nonIdempotentPattern = regexp.MustCompile(`(?i)\b(?:now|uuid|current_?(?:timestamp|timeuuid|date|time))\s*\(|\bif\b|\+=?\s*\[|\]\s*\+|[\w)]\s*[+-]=?\s*\d+\s*(?:,|where\b)`)
	conditionPattern     = regexp.MustCompile(`(?i)\bif\b`)
	ttlPattern           = regexp.MustCompile(`(?i)\b(?:using|and)\s+ttl\s+(\d+|\?)`)
	timestampPattern     = regexp.MustCompile(`(?i)\b(?:using|and)\s+timestamp\s+[\d?]`)
	usingPattern         = regexp.MustCompile(`(?i)\busing\b`)
	// usingPositions matches, for each verb, the position at which to insert a USING clause.
	usingPositions = map[string]*regexp.Regexp{"insert": regexp.MustCompile(`$`), "update": regexp.MustCompile(`(?i)\bset\b`), "delete": regexp.MustCompile(`(?i)\bwhere\b`)}
)

func newNotIdempotentError(what string) error {
	return fmt.Errorf("a replay would apply the statement twice, because of %s; set `repeats: true` to accept that", what)
}

// Declare implements [pipeline.Bolt].
func (b *CQL) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	found, err := pipeline.Resource[sinks.Store](d, cmp.Or(b.Store, sinks.DefaultStore))
	store, ok := found.(*Store)
	if err == nil && !ok {
		err = errors.New("the cql bolt needs a Cassandra store")
	}
	masked := strings.TrimRight(maskLiterals(b.Statement), "; \t\r\n")
	start := len(masked) - len(strings.TrimLeft(masked, " \t\r\n")) // the driver prepares a statement only if it starts with its verb
	r := &cqlRunner{CQL: b, store: store, text: b.Statement[start:len(masked)]}
	errs := []error{err}
	if markers := strings.Count(masked, "?"); !verbPattern.MatchString(masked) || strings.Contains(masked, ";") {
		errs = append(errs, errors.New("the statement must be one INSERT, UPDATE or DELETE"))
	} else if markers != len(b.Args) {
		errs = append(errs, fmt.Errorf("the statement has %d markers, and args has %d expressions", markers, len(b.Args)))
	} else if what := nonIdempotentPattern.FindString(masked); what != "" && !b.Repeats {
		errs = append(errs, newNotIdempotentError("`"+what+"`"))
	}
	for _, source := range b.Args {
		e, err := expression.Compile(source, d.Inputs...)
		r.args, errs = append(r.args, e), append(errs, err)
	}
	d.Untimed()
	d.BatchSize(4096)
	d.OnReplay(map[bool]pipeline.Role{false: pipeline.Rewrite, true: pipeline.Never}[b.Repeats])
	return pipeline.Batch(r.run), errors.Join(errs...)
}

// cqlRunner is shared by the tasks of one bolt.
type cqlRunner struct {
	*CQL
	store    *Store
	text     string
	args     []*expression.Expression
	prepared atomic.Pointer[preparedStatement]
}

// preparedStatement describes a statement as a table with one column for each bind marker, so that Store.send can run
// it.
type preparedStatement struct {
	*sinks.Table
	ttlArg int // the argument that is the TTL, or -1
}

func (r *cqlRunner) run(ctx context.Context, tuples []*pipeline.Tuple, _ *pipeline.Output) error {
	p := r.prepared.Load()
	rows, tupleIndexes, failures := r.buildRows(p, tuples)
	if len(failures) > 0 { // the statement is not prepared, or its cached types may be stale
		err := r.store.withConnection(ctx, func(c *connection) (err error) {
			p, err = r.prepare(ctx, c)
			return err
		})
		if err != nil {
			return pipeline.Outage(err)
		}
		r.prepared.Store(p)
		rows, tupleIndexes, failures = r.buildRows(p, tuples)
	}
	err := r.store.send(ctx, p.Table, rows)
	if err != nil {
		r.prepared.Store(nil)
	}
	byRow, ok := errors.AsType[pipeline.Failures](err)
	if !ok && err != nil {
		return pipeline.Outage(err)
	}
	for i, err := range byRow {
		failures[tupleIndexes[i]] = err
	}
	return failures.Err()
}

// buildRows returns the tuples' arguments, and for each row the index of its tuple.
func (r *cqlRunner) buildRows(p *preparedStatement, tuples []*pipeline.Tuple) (rows []sinks.Row, tupleIndexes []int, failures pipeline.Failures) {
	if p == nil {
		return nil, nil, pipeline.Failures{0: errors.New("not prepared")}
	}
	failures = pipeline.Failures{}
	for i, t := range tuples {
		if row, err := r.buildRow(p, t); err != nil {
			failures[i] = pipeline.Permanent(err)
		} else {
			rows, tupleIndexes = append(rows, row), append(tupleIndexes, i)
		}
	}
	return rows, tupleIndexes, failures
}

func (r *cqlRunner) buildRow(p *preparedStatement, t *pipeline.Tuple) (sinks.Row, error) {
	row, ttl := sinks.Row{Cells: make([]any, len(r.args)), Version: t.Version()}, p.TTL
	for i, e := range r.args {
		value, err := e.Eval(t)
		if value == "" && !p.Columns[i].IsText {
			value = nil
		}
		path, isField := e.Path()
		_, present := t.Field(path)
		switch {
		case err != nil:
		case value != nil:
			row.Cells[i], err = p.Cell(i, value)
		case slices.Contains(p.Key, i), isField && !present && p.Revision.(*revision).types[i].Type() == gocql.TypeTuple:
			err = fmt.Errorf("argument `%s` is missing or null", e)
		case !isField || present:
			row.Cells[i] = sinks.Null{}
		}
		if err != nil {
			return row, err
		}
		if i == p.ttlArg && value != nil {
			seconds, _ := decode(row.Cells[i].(cell).info, row.Cells[i].(cell).data)
			if ttl = time.Duration(seconds.(int64)) * time.Second; ttl < 0 {
				return row, fmt.Errorf("the TTL, `%s`, is negative", e)
			}
		}
	}
	if ttl > 0 {
		row.Expires = t.Received().Add(ttl).Unix()
	}
	return row, nil
}

func (r *cqlRunner) prepare(ctx context.Context, c *connection) (*preparedStatement, error) {
	info, err := c.prepare(ctx, r.text)
	if err != nil {
		return nil, fmt.Errorf("preparing the statement: %w", err)
	}
	table, err := c.describe(ctx, info.Args[0].Keyspace, info.Args[0].Table)
	if err != nil {
		return nil, err
	}
	schemaComment := table.Revision.(*revision).schemaComment
	if info, err = c.prepare(ctx, r.text+"\n"+schemaComment); err != nil { // prepare again, bypassing the driver's cached types
		return nil, err
	}
	if err := r.checkIdempotent(table); err != nil && !r.Repeats {
		return nil, err
	}
	rev := &revision{keyspace: info.Args[0].Keyspace, isNonIdempotent: r.Repeats, schemaComment: schemaComment}
	p := &preparedStatement{Table: &sinks.Table{Name: table.Name, Key: info.PKeyColumns, Partition: len(info.PKeyColumns), TTL: table.TTL, Revision: rev}}
	for _, arg := range info.Args {
		p.Columns, rev.types = append(p.Columns, newColumn(arg.Name, arg.TypeInfo.Type().String(), arg.TypeInfo)), append(rev.types, arg.TypeInfo)
	}
	p.addTimestampAndTTL(r.text, table.Counters)
	if err := c.checkTTL(ctx, rev.keyspace, table.Name, p.TTL); err != nil && p.ttlArg < 0 {
		return nil, errors.New(err.Error()) // an outage even if permanent, since no tuple caused it
	}
	return p, nil
}

// checkIdempotent rejects a statement that changes a counter or a non-frozen list. Even setting a whole list duplicates
// its elements when the statement is repeated with the same timestamp.
func (r *cqlRunner) checkIdempotent(table *sinks.Table) error {
	masked := strings.ToLower(maskLiterals(r.text))
	if strings.HasPrefix(masked, "delete") && !strings.Contains(masked, "[") {
		return nil
	} else if table.Counters {
		return newNotIdempotentError("the counter columns")
	}
	for _, i := range table.Revision.(*revision).listColumns {
		name := table.Columns[i].Name
		if regexp.MustCompile(`(?i)\b(?:json|`+regexp.QuoteMeta(name)+`)\b`).MatchString(masked) || strings.Contains(r.text, `"`+name+`"`) {
			return newNotIdempotentError(fmt.Sprintf("the list %q", name))
		}
	}
	return nil
}

// addTimestampAndTTL rewrites the statement text to bind each row's write timestamp and remaining TTL, and sets the
// revision's bind function. counters says whether the table has counter columns.
func (p *preparedStatement) addTimestampAndTTL(text string, counters bool) {
	rev, masked := p.Revision.(*revision), maskLiterals(text)
	kind := strings.ToLower(verbPattern.FindStringSubmatch(masked)[1])
	markersBefore := func(at int) int { return strings.Count(maskLiterals(text)[:at], "?") }
	p.ttlArg = -1
	ttlAt, timestampAt := -1, -1
	// addOption returns the index of the marker that it adds, which comes first in the clause.
	addOption := func(name string) int {
		at, option := len(text), " USING "+name+" ? "
		if found := usingPattern.FindStringIndex(maskLiterals(text)); found != nil {
			at, option = found[1], " "+name+" ? AND "
		} else if found := usingPositions[kind].FindStringIndex(maskLiterals(text)); found != nil {
			at = found[0]
		}
		text = text[:at] + option + text[at:]
		return markersBefore(at)
	}
	switch found := ttlPattern.FindStringSubmatchIndex(masked); {
	case found != nil && masked[found[2]] == '?':
		p.ttlArg = markersBefore(found[2])
	case found != nil:
		seconds, _ := strconv.Atoi(text[found[2]:found[3]]) // the server has validated the literal
		p.TTL, ttlAt, text = time.Duration(seconds)*time.Second, markersBefore(found[2]), text[:found[2]]+"?"+text[found[3]:]
	case kind != "delete" && p.TTL > 0:
		ttlAt = addOption("TTL")
	default:
		p.TTL = 0
	}
	if !counters && !conditionPattern.MatchString(masked) && !timestampPattern.MatchString(masked) { // counter and conditional updates accept no timestamp
		timestampAt = addOption("TIMESTAMP")
	}
	statement := newTemplate("%s\n%s", text, rev.schemaComment)
	rev.isNonIdempotent = rev.isNonIdempotent || counters
	rev.bind = func(row sinks.Row) (string, []any) {
		args := rev.toArguments(row.Cells)
		ttl, alive := getRemainingTTL(row)
		if !alive {
			return "", nil
		}
		if p.ttlArg >= 0 {
			args[p.ttlArg] = ttl
		} else if ttlAt >= 0 {
			args = slices.Insert(args, ttlAt, any(ttl))
		}
		if timestampAt >= 0 {
			args = slices.Insert(args, timestampAt, any(row.Version))
		}
		return statement.bind(args)
	}
}
