package sinks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"example.com/headgate/pipeline"
)

// maxRefusedAlterations limits the schema changes that fail for one batch, so that the batch ends within storeTimeout.
const maxRefusedAlterations = 64

// writer writes to one table, creating the table and adding columns as needed. All tasks of a bolt share it.
type writer struct {
	tableSpec
	store Store

	binding   atomic.Pointer[tableBinding] // nil when the table must be described again
	refreshMu sync.Mutex
}

func newWriter(store Store, b *WriteBolt, table string, key []string) (*writer, error) {
	t, err := newTableSpec(b, table, key)
	return &writer{tableSpec: t, store: store}, err
}

// write stores unbound, and returns the errors of the rows that failed, by index.
func (w *writer) write(ctx context.Context, unbound []unboundRow) pipeline.Failures {
	var b *batch
	if l := w.binding.Load(); l != nil {
		b = l.buildBatch(unbound)
	}
	// The cached description may be stale, so refresh it before any tuple becomes a dead letter.
	if b == nil || len(b.failures) > 0 {
		l, refused, err := w.refreshBinding(ctx, unbound)
		if err != nil {
			return toRowFailures(err, len(unbound))
		}
		b = l.buildBatch(unbound)
		for i, err := range refused {
			if b.failures[i] != nil { // a later row may have added the columns
				b.failures[i] = err
			}
		}
	}
	for pending := b.selectPending(); len(pending) > 0; pending = b.selectPending() {
		err := w.store.Write(ctx, b.table, b.selectRows(pending))
		if err == nil {
			break
		}
		w.binding.Store(nil)
		b.recordResults(pending, toRowFailures(err, len(pending)))
	}
	return b.failures
}

// toRowFailures returns err as failures by row index. An error that is not a [pipeline.Failures] becomes an outage of
// all n rows.
func toRowFailures(err error, n int) pipeline.Failures {
	failures, ok := errors.AsType[pipeline.Failures](err)
	if !ok && err != nil {
		failures, err = pipeline.Failures{}, pipeline.Outage(err)
		for i := range n {
			failures[i] = err
		}
	}
	return failures
}

// refreshBinding describes and binds the table, after creating it or adding the columns that unbound needs. refused
// has the errors of the rows whose columns were not added.
func (w *writer) refreshBinding(ctx context.Context, unbound []unboundRow) (l *tableBinding, refused pipeline.Failures, err error) {
	w.refreshMu.Lock()
	defer w.refreshMu.Unlock()
	w.binding.Store(nil)

	table, err := ensureTable(ctx, w.store, w.buildDefinition(&unbound[0]))
	if err != nil {
		return nil, nil, err
	}
	if checker, ok := w.store.(TTLChecker); ok {
		if err := checker.CheckTTL(ctx, table.Name, cmp.Or(w.ttl, table.TTL)); err != nil {
			return nil, nil, errors.New(err.Error()) // an outage even if permanent, since no tuple caused it
		}
	}
	if l, err = bindTable(&w.tableSpec, table); err != nil {
		return nil, nil, err
	}
	if l, err = w.growTable(ctx, l, unbound); pipeline.IsPermanent(err) {
		l, refused, err = w.growTableByRow(ctx, l, unbound)
	}
	if err != nil {
		return nil, nil, err
	}
	w.binding.Store(l)
	return l, refused, nil
}

// growTable adds the columns that unbound needs. It returns the latest binding, also with an error.
func (w *writer) growTable(ctx context.Context, l *tableBinding, unbound []unboundRow) (*tableBinding, error) {
	for fields := l.findNewColumns(unbound); len(fields) > 0; fields = l.findNewColumns(unbound) {
		grown, err := w.addColumns(ctx, fields)
		if err != nil {
			return l, err
		}
		l = grown
	}
	return l, nil
}

// growTableByRow adds each row's columns separately, to find the rows whose columns the store refuses.
func (w *writer) growTableByRow(ctx context.Context, l *tableBinding, unbound []unboundRow) (_ *tableBinding, refused pipeline.Failures, err error) {
	refused = pipeline.Failures{}
	errorsByColumns := map[string]error{}
	for i := range unbound {
		row := unbound[i : i+1]
		fields := l.findNewColumns(row)
		switch columns := fmt.Sprintf("%#v", fields); {
		case len(fields) == 0:
		case errorsByColumns[columns] != nil:
			refused[i] = errorsByColumns[columns]
		case len(errorsByColumns) == maxRefusedAlterations:
			refused[i] = pipeline.Outage(fmt.Errorf("table %s refused %d schema changes in one batch", w.tableName, maxRefusedAlterations))
		default:
			if l, err = w.growTable(ctx, l, row); pipeline.IsPermanent(err) {
				refused[i], errorsByColumns[columns] = err, err
			} else if err != nil {
				return nil, nil, err
			}
		}
	}
	return l, refused, nil
}

// ensureTable describes a table, after creating it if it is missing.
func ensureTable(ctx context.Context, store Store, d Definition) (*Table, error) {
	table, err := store.Describe(ctx, d.Name)
	if !errors.Is(err, ErrNoTable) {
		return table, err
	}
	if err := store.Create(ctx, d); err != nil {
		return nil, fmt.Errorf("creating table %s: %w", d.Name, err)
	}
	return store.Describe(ctx, d.Name)
}

func (w *writer) addColumns(ctx context.Context, fields []pipeline.Field) (*tableBinding, error) {
	if err := w.store.AddColumns(ctx, w.tableName, fields); err != nil {
		return nil, fmt.Errorf("adding columns to table %s: %w", w.tableName, err)
	}
	table, err := w.store.Describe(ctx, w.tableName)
	if err != nil {
		return nil, err
	}
	for _, f := range fields {
		if table.Index(f.Name) < 0 {
			return nil, fmt.Errorf("table %s does not show its new column %q yet", w.tableName, f.Name)
		}
	}
	return bindTable(&w.tableSpec, table)
}
