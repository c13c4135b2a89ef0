package sinks

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/headgate/pipeline"
)

const (
	// batchSize is how many tuples share one call to the store, when that many are waiting.
	batchSize = 8192
	// storeTimeout limits the store calls for one batch. Exceeding it is an outage.
	storeTimeout = 2 * time.Minute
)

// WriteBolt keeps each tuple as a row of a table, with a column for each field, and acks it once the
// store has confirmed the row. It creates the table if it is missing.
type WriteBolt struct {
	_ pipeline.About `label:"Write" help:"Keeps each tuple as a row of a table." in:"tuples with the key" out:"with pass or add, each tuple once its row is confirmed" dryrun:"run"`

	Store     string              `json:"store,omitempty" default:"default" help:"The store that holds the table."`
	Table     string              `json:"table" validate:"required_without=Mapper" help:"The table, which is created if it is missing."`
	Key       pipeline.Names      `json:"key" validate:"required_without=Mapper" help:"The fields or columns that identify a row: the first picks the partition, and each later one may end in \"desc\"."`
	Partition int                 `json:"partition,omitzero" validate:"gte=0" default:"1" help:"How many columns of the key pick the partition of a new table."`
	Columns   map[string]string   `json:"columns,omitempty" help:"Extra columns, each with the expression that fills it."`
	Fields    pipeline.Names      `json:"fields,omitempty" help:"The fields to write besides the key and the extra columns; all of them if not given."`
	Wide      pipeline.Names      `json:"wide,omitempty" validate:"omitempty,len=2" help:"Write a row for each field instead: the column for its name, which ends the key, and the column for its value."`
	TTL       time.Duration       `json:"ttl,omitzero" dryrun:"clear" help:"How long a row lives, from when its entry was received."`
	Pass      bool                `json:"pass,omitzero" help:"Emit each tuple once the store has confirmed it."`
	Add       pipeline.Pairs[any] `json:"add,omitempty" help:"Fixed values to add to the tuples that are passed on. It implies pass."`

	// Mapper, if set, chooses each tuple's table, key and columns. [Map] sets it.
	Mapper func(*pipeline.Tuple) (Mapped, error) `json:"-"`

	checkTable func(*Table) error
}

// Write returns a bolt that writes tuples to a table of the default store. The first part of the key
// picks the partition; a later part may end in " desc".
func Write(table string, key ...string) *WriteBolt { return &WriteBolt{Table: table, Key: key} }

// In names the store that holds the table.
func (b *WriteBolt) In(store string) *WriteBolt {
	b.Store = store
	return b
}

// Column adds a column that is filled from an expression, such as a field path or meta.id.
func (b *WriteBolt) Column(name, expression string) *WriteBolt {
	if b.Columns == nil {
		b.Columns = map[string]string{}
	}
	b.Columns[name] = expression
	return b
}

// For sets how long a row lives.
func (b *WriteBolt) For(ttl time.Duration) *WriteBolt {
	b.TTL = ttl
	return b
}

// rowBuilder converts a tuple to rows, and adds them to a rowCollector.
type rowBuilder interface {
	buildRows(d *rowCollector, t *pipeline.Tuple) error
}

// Declare implements [pipeline.Bolt].
func (b *WriteBolt) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	store, storeErr := findStore(d, b.Store)
	var builder rowBuilder
	var err error
	if b.Mapper != nil {
		builder, err = &mapper{bolt: b, store: store, writers: map[string]*writer{}}, checkTTL(b.TTL)
	} else {
		builder, err = newMapping(b, d, store)
	}
	if err := errors.Join(err, storeErr); err != nil {
		return nil, err
	}
	d.Gather()
	d.Untimed()
	d.BatchSize(batchSize)
	d.OnReplay(pipeline.Rewrite)
	pass := b.declarePassThrough(d)
	return pipeline.Batch(func(ctx context.Context, tuples []*pipeline.Tuple, out *pipeline.Output) error {
		ctx, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		failures := writeTuples(ctx, builder, tuples)
		for i, t := range tuples {
			if pass != nil && failures[i] == nil {
				out.For(t).Emit(pass(t))
			}
		}
		return failures.Err()
	}), nil
}

func findStore(d *pipeline.Declaration, name string) (Store, error) {
	return pipeline.Resource[Store](d, cmp.Or(name, DefaultStore))
}

// declarePassThrough declares the bolt's output, and returns a function that gives the value to emit for a written
// tuple. It returns nil if the bolt emits nothing.
func (b *WriteBolt) declarePassThrough(d *pipeline.Declaration) func(*pipeline.Tuple) any {
	if !b.Pass && len(b.Add) == 0 {
		return nil
	}
	var added pipeline.Record
	for _, pair := range b.Add {
		added.Names, added.Values = append(added.Names, pair.Name), append(added.Values, pair.Value)
	}
	declareMerged(d, added.Names)
	return func(t *pipeline.Tuple) any { return mergeFields(t, added) }
}

// declareMerged declares an output of the input's fields plus added. If the input's fields are unknown, so are the
// output's.
func declareMerged(d *pipeline.Declaration, added []string) {
	fields := slices.DeleteFunc(slices.Clone(d.Fields()), func(f pipeline.Field) bool {
		return slices.ContainsFunc(added, func(name string) bool { return selectsDeclaredField(d.Fields(), name, f.Name) })
	})
	for _, name := range added {
		fields = append(fields, pipeline.Field{Name: name})
	}
	if len(d.Fields()) == 0 {
		fields = nil
	}
	d.Output(fields...)
}

// mergeFields returns t with the fields of added, which replace t's fields of the same names.
func mergeFields(t *pipeline.Tuple, added pipeline.Record) any {
	if len(added.Names) == 0 {
		return t
	}
	var r pipeline.Record
	for name, value := range t.Fields() {
		if !slices.ContainsFunc(added.Names, func(other string) bool { return selectsField(t, other, name) }) {
			r.Names, r.Values = append(r.Names, name), append(r.Values, value)
		}
	}
	return pipeline.Record{Names: append(r.Names, added.Names...), Values: append(r.Values, added.Values...)}
}
