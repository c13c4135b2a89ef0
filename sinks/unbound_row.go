package sinks

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/headgate/pipeline"
)

// unboundRow is a row whose values are not yet converted to a table's column types. The key columns come first.
type unboundRow struct {
	pipeline.Record
	tuple    int // the index of the row's tuple in the batch
	version  int64
	received time.Time
}

// rowCollector collects a batch's rows by table.
type rowCollector struct {
	byTable       map[*writer][]unboundRow
	next          unboundRow // holds the tuple index, version and receive time for the current tuple's rows
	previousNames []string   // the previous row's names, shared with the next row if they are equal
	nameBuffer    []string   // scratch space for a rowBuilder; add does not retain it
}

// add collects a row of the current tuple for w's table. It rejects a null key column and an empty partition key in
// every store, because Cassandra does.
func (d *rowCollector) add(w *writer, row pipeline.Record) error {
	if err := checkKey(row.Names[:len(w.key)], row.Values); err != nil {
		return err
	}
	if !slices.Equal(row.Names, d.previousNames) {
		d.previousNames = slices.Clone(row.Names)
	}
	d.next.Record = pipeline.Record{Names: d.previousNames, Values: row.Values}
	d.byTable[w] = append(d.byTable[w], d.next)
	return nil
}

func checkKey(names []string, values []any) error {
	for i, name := range names {
		bytes, isBytes := values[i].([]byte)
		switch {
		case values[i] == nil:
			return fmt.Errorf("key field %q is null", name)
		case i == 0 && (values[i] == "" || isBytes && len(bytes) == 0):
			return fmt.Errorf("key field %q is empty", name)
		}
	}
	return nil
}

// writeTuples returns the errors of the tuples that were not stored.
func writeTuples(ctx context.Context, builder rowBuilder, tuples []*pipeline.Tuple) pipeline.Failures {
	d, failures := rowCollector{byTable: map[*writer][]unboundRow{}}, pipeline.Failures{}
	for i, t := range tuples {
		d.next = unboundRow{tuple: i, version: t.Version(), received: t.Received()}
		if err := builder.buildRows(&d, t); err != nil {
			failures[i] = err
		}
	}
	for w, tableRows := range d.byTable {
		for i, err := range w.write(ctx, tableRows) {
			// An outage takes precedence, so that a tuple is retried while any of its rows is unwritten.
			if tuple := tableRows[i].tuple; !pipeline.IsOutage(failures[tuple]) {
				failures[tuple] = err
			}
		}
	}
	return failures
}
