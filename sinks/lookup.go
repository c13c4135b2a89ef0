package sinks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/headgate/pipeline"
)

const (
	lookupBatchSize      = 512
	maxConcurrentLookups = 64
	maxLookupBytes       = 32 << 20 // limits the rows read for one batch, and so for one tuple
	// describeInterval is how long a table's description is cached, and so how soon a lookup sees a new column.
	describeInterval = 5 * time.Second
)

// LookupBolt reads the rows that have a tuple's key, and adds their columns to it.
type LookupBolt struct {
	_ pipeline.About `label:"Lookup" help:"Adds the columns of a table's rows to each tuple." in:"tuples with the key" out:"each tuple with its row, or once for each row" dryrun:"run"`

	Store   string            `json:"store,omitempty" dryrun:"read-store" default:"default" help:"The store that holds the table."`
	Table   string            `json:"table" validate:"required" help:"The table to read."`
	Key     pipeline.Names    `json:"key" validate:"required" help:"The table's key, or its first columns, each filled from the field of its name."`
	Columns map[string]string `json:"columns,omitempty" help:"Expressions that fill columns of the key instead."`
	Select  pipeline.Names    `json:"select,omitempty" help:"The columns to add to the tuple; all the others if not given."`
	Each    bool              `json:"each,omitzero" help:"Emit one tuple for each row. Otherwise the first row is merged."`
	Limit   int               `json:"limit,omitzero" validate:"gte=0" help:"With each, the most rows to read for one tuple."`
	Miss    string            `json:"miss,omitempty" validate:"omitempty,oneof=keep drop dead_letter" help:"What becomes of a tuple with no row: keep, drop or dead_letter. By default keep, and with each, drop."`
	Cache   time.Duration     `json:"cache,omitzero" validate:"gte=0" help:"How long to cache each key's result; no caching if not given."`
}

// Lookup returns a bolt that merges into each tuple the row of the default store that has these fields as its key.
func Lookup(table string, key ...string) *LookupBolt { return &LookupBolt{Table: table, Key: key} }

// In names the store that holds the table.
func (b *LookupBolt) In(store string) *LookupBolt {
	b.Store = store
	return b
}

// Rows makes the bolt emit one tuple for each matching row, instead of merging the first row.
func (b *LookupBolt) Rows() *LookupBolt {
	b.Each = true
	return b
}

// Declare implements [pipeline.Bolt].
func (b *LookupBolt) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	store, err := findStore(d, b.Store)
	l := &lookup{LookupBolt: b, store: store, cache: newCache(b.Cache)}
	errs := []error{err, checkTableName(b.Table)}
	for _, column := range b.Key {
		s, err := newSource(d, column, b.Columns)
		l.sources, errs = append(l.sources, s), append(errs, err)
	}
	for column := range b.Columns {
		if !slices.Contains(b.Key, column) {
			errs = append(errs, fmt.Errorf("columns: %q is not in the key", column))
		}
	}
	if d.Output(); len(b.Select) > 0 {
		declareMerged(d, b.Select)
	}
	d.Untimed()
	d.BatchSize(lookupBatchSize)
	return pipeline.Batch(l.execute), errors.Join(errs...)
}

// lookup is shared by the tasks of one bolt.
type lookup struct {
	*LookupBolt
	store   Store
	sources []source
	cache   *cache
	plan    atomic.Pointer[lookupPlan]
}

// lookupPlan is a lookup bound to the current description of its table.
type lookupPlan struct {
	Selection
	keyNames    []string
	order       []int    // for each key column of the table, the index in lookup.sources
	names       []string // of the first len(names) selected columns; the others are their siblings
	siblingOf   []int    // for each selected sibling column, the index in names of the column that it belongs to
	describedAt time.Time
}

// lookupResult holds the rows of one key, or the error from reading them.
type lookupResult struct {
	rows  [][]any
	names []string
	bytes int
	err   error
}

func (l *lookup) execute(ctx context.Context, tuples []*pipeline.Tuple, out *pipeline.Output) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	results, err := l.fetchResults(ctx, tuples)
	if err != nil {
		return err
	}
	failures, miss := pipeline.Failures{}, cmp.Or(l.Miss, map[bool]string{false: "keep", true: "drop"}[l.Each])
	for i, a := range results {
		switch t := tuples[i]; {
		case a.err != nil:
			failures[i] = a.err
		case len(a.rows) > 0:
			for _, row := range a.rows {
				out.For(t).Emit(mergeFields(t, pipeline.Record{Names: a.names, Values: row}))
			}
		case miss == "keep":
			out.For(t).Emit(t)
		case miss == "dead_letter":
			failures[i] = pipeline.Permanent(fmt.Errorf("table %s has no row with the tuple's key", l.Table))
		}
	}
	return failures.Err()
}

// fetchResults returns each tuple's result, and reads each distinct key once. If the results exceed maxLookupBytes it
// returns a permanent error, which makes the engine bisect the batch.
func (l *lookup) fetchResults(ctx context.Context, tuples []*pipeline.Tuple) ([]*lookupResult, error) {
	results, byKey := make([]*lookupResult, len(tuples)), map[string]*lookupResult{}
	var remainingBytes atomic.Int64
	remainingBytes.Store(maxLookupBytes)
	var readers errgroup.Group
	readers.SetLimit(maxConcurrentLookups)
	for i, t := range tuples {
		values, err := l.readKeyValues(t)
		if values == nil {
			results[i] = &lookupResult{err: pipeline.Permanent(err)}
			continue
		}
		// An expired plan is enough for a cache hit, so that cached keys are served during an outage.
		p := l.plan.Load()
		cells, key := p.convertKey(values)
		if results[i] = cmp.Or(byKey[key], l.cache.get(key)); results[i] != nil {
			continue
		}
		if current, err := l.getPlan(ctx); err != nil {
			return nil, errors.Join(pipeline.Outage(err), readers.Wait())
		} else if current != p {
			p = current
			cells, key = p.convertKey(values)
		}
		if cells == nil {
			results[i] = &lookupResult{}
			continue
		}
		a := &lookupResult{names: p.names}
		results[i], byKey[key] = a, a
		readers.Go(func() error {
			if a.err = l.read(ctx, p, cells, a, &remainingBytes); a.err == nil {
				l.cache.put(key, a)
			}
			return nil
		})
	}
	err := readers.Wait()
	total := 0
	for _, a := range results {
		total += a.bytes // count a shared result once for each tuple that emits it
	}
	if total > maxLookupBytes {
		err = pipeline.Permanent(fmt.Errorf("the key's rows in table %s exceed the limit of %d MiB; set \"limit\"", l.Table, maxLookupBytes>>20))
	}
	return results, err
}

// readKeyValues returns t's key values, or nil if one is absent or null, which is a miss.
func (l *lookup) readKeyValues(t *pipeline.Tuple) (values []any, err error) {
	for i := range l.sources {
		value, _, err := l.sources[i].read(t)
		if value == nil || err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// convertKey returns the cells of a key, and a string that identifies them in the cache. It returns no cells if p is
// nil or the table cannot hold the key.
func (p *lookupPlan) convertKey(values []any) (cells []any, identity string) {
	if p == nil || checkKey(p.keyNames, values) != nil {
		return nil, ""
	}
	for i, source := range p.order {
		cell, _, err := p.Table.convertKey(p.Table.Key[i], values[source])
		if err != nil {
			return nil, ""
		}
		cells = append(cells, cell)
	}
	return cells, fmt.Sprintf("%#v", cells)
}

// mergeSiblings returns row without its sibling columns, whose values replace nulls and surrogate keys.
func (p *lookupPlan) mergeSiblings(row []any) []any {
	for i, base := range p.siblingOf {
		if text := row[len(p.names)+i]; text != nil && (row[base] == nil || slices.Contains(p.Table.Key, p.Columns[base])) {
			row[base] = text
		}
	}
	return row[:len(p.names)]
}

func (l *lookup) read(ctx context.Context, p *lookupPlan, key []any, a *lookupResult, remainingBytes *atomic.Int64) error {
	err := l.store.Read(ctx, p.Selection, key, func(row []any) error {
		row = p.mergeSiblings(row)
		size := sizeOf(row) + 256 // plus the overhead of the emitted tuple
		if a.rows, a.bytes = append(a.rows, row), a.bytes+size; remainingBytes.Add(-int64(size)) < 0 {
			return pipeline.Permanent(errors.New("the rows exceed the lookup's size limit"))
		}
		return nil
	})
	if err != nil && !pipeline.IsPermanent(err) {
		expired := *p
		expired.describedAt = time.Time{}
		l.plan.Store(&expired)
		return pipeline.Outage(err)
	}
	return err
}

func (l *lookup) getPlan(ctx context.Context) (*lookupPlan, error) {
	if p := l.plan.Load(); p != nil && time.Since(p.describedAt) < describeInterval {
		return p, nil
	}
	table, err := l.store.Describe(ctx, l.Table)
	if err != nil {
		return nil, err
	}
	p := &lookupPlan{Table: table, Limit: l.Limit, keyNames: l.Key, names: l.Select, describedAt: time.Now()}
	if !l.Each {
		p.Limit = 1
	}
	if p.order, err = table.selectKey(l.Key, true); err != nil {
		return nil, err
	}
	for _, name := range l.Select {
		if p.Columns = append(p.Columns, table.Index(name)); table.Index(name) < 0 {
			return nil, fmt.Errorf("table %s has no column %q", table.Name, name)
		}
	}
	siblings, fieldCount := findSiblings(table), len(table.Columns)
	for _, sibling := range siblings {
		if sibling >= 0 {
			fieldCount--
		}
	}
	for i, c := range table.Columns {
		// If every column is in the key, select them all, so that a hit still returns a row.
		if len(l.Select) == 0 && !slices.Contains(siblings, i) && (!slices.Contains(table.Key[:len(l.Key)], i) || fieldCount == len(l.Key)) {
			p.Columns, p.names = append(p.Columns, i), append(p.names, c.Name)
		}
	}
	for i, column := range p.Columns {
		if siblings[column] >= 0 {
			p.Columns, p.siblingOf = append(p.Columns, siblings[column]), append(p.siblingOf, i)
		}
	}
	l.plan.Store(p)
	return p, nil
}

// sizeOf estimates the memory that a value from a store takes.
func sizeOf(value any) int {
	size := 32
	switch v := value.(type) {
	case string:
		size += len(v)
	case []byte:
		size += len(v)
	case []any:
		for _, element := range v {
			size += sizeOf(element)
		}
	case map[string]any:
		for name, member := range v {
			size += sizeOf(name) + sizeOf(member)
		}
	}
	return size
}
