package sinks

import (
	"context"
	"errors"
	"fmt"

	"example.com/headgate/internal/resource"
	"example.com/headgate/pipeline"
)

// declareNative declares a count bolt that increments the store's counter columns and keeps no state.
func (b *CountBolt) declareNative(d *pipeline.Declaration) (pipeline.Executor, error) {
	store, err := findStore(d, b.Store)
	definition := Definition{
		Name: b.Table, Key: []KeyColumn{{Name: "key"}, {Name: "name"}}, Partition: 1, Counters: true,
		Columns: []pipeline.Field{{Name: "key", Type: pipeline.Text}, {Name: "name", Type: pipeline.Text}, {Name: "value", Type: pipeline.Int}},
	}
	d.Needs(resource.TableNeed[Definition]{Store: b.Store, Definition: definition})
	d.Untimed()
	d.BatchSize(batchSize)
	d.OnReplay(pipeline.Never)
	return pipeline.Open(func(*pipeline.Task) (pipeline.Executor, error) {
		return pipeline.Batch((&incrementer{bolt: b, store: store, definition: definition}).increment), nil
	}), errors.Join(err, checkTableName(b.Table))
}

// incrementer is one task of a native count.
type incrementer struct {
	bolt       *CountBolt
	store      Store
	definition Definition
	table      *Table

	// After an outage the engine retries the same batch. unsent holds the deltas that are not yet confirmed, so that
	// the others are not added twice.
	unsent   []*counterDelta
	failures pipeline.Failures
}

// counterDelta is what a batch adds to one counter.
type counterDelta struct {
	counterID
	cells  []any
	column int
	value  int64
	tuples []int
}

type counterID struct{ key, name string }

func (n *incrementer) increment(ctx context.Context, tuples []*pipeline.Tuple, _ *pipeline.Output) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if len(n.unsent) == 0 && n.table != nil {
		if n.aggregateBatch(tuples); len(n.failures) > 0 {
			n.table, n.unsent = nil, nil // the description may be out of date
		}
	}
	if n.table == nil {
		table, err := ensureTable(ctx, n.store, n.definition)
		if err == nil {
			err = checkCounterTable(table)
		}
		if err != nil {
			return pipeline.Outage(err)
		}
		if n.table = table; len(n.unsent) == 0 {
			n.aggregateBatch(tuples)
		}
	}
	if err := n.sendDeltas(ctx); err != nil {
		n.table = nil
		return pipeline.Outage(errors.New(err.Error())) // drop the cause's type, so that the outage applies to the whole batch
	}
	return n.failures.Err()
}

// checkCounterTable accepts a table with a row for each counter name, or with a column for each counter name.
func checkCounterTable(t *Table) error {
	if len(t.Key) == 1 || len(t.Key) == 2 && len(t.Columns) == 3 {
		return nil
	}
	return fmt.Errorf("table %s is neither (key, name, counter) nor (key, counters...); for any other, use the cql bolt", t.Name)
}

// aggregateBatch sums the increments of tuples into n.unsent, and records invalid tuples in n.failures.
func (n *incrementer) aggregateBatch(tuples []*pipeline.Tuple) {
	n.unsent, n.failures = nil, pipeline.Failures{}
	sums := map[counterID]*counterDelta{}
	for i, t := range tuples {
		var added []*counterDelta
		var step int64
		key, err := n.bolt.getKey(t)
		if err == nil {
			err = n.bolt.forEachCounter(t, func(name string, increment int64) (err error) {
				c := counterID{key, name}
				if sums[c] == nil {
					s := &counterDelta{counterID: c}
					if err := s.locateCell(n.table); err != nil {
						return pipeline.Permanent(err)
					}
					sums[c], n.unsent = s, append(n.unsent, s)
				}
				if sums[c].value, err = addChecked(sums[c].value, increment); err == nil {
					added, step = append(added, sums[c]), increment
				}
				return err
			})
		}
		for _, s := range added {
			if err != nil {
				s.value -= step // a dead letter adds to no counter
			} else {
				s.tuples = append(s.tuples, i)
			}
		}
		if err != nil {
			n.failures[i] = err
		}
	}
}

// locateCell sets s.cells to the counter's row key in t, and s.column to the counter's column.
func (s *counterDelta) locateCell(t *Table) (err error) {
	s.cells, s.column = make([]any, len(t.Columns)), len(t.Columns)-1
	if s.cells[0], err = t.Cell(0, s.key); err != nil {
		return err
	}
	if len(t.Key) == 2 {
		s.cells[1], err = t.Cell(1, s.name)
	} else if s.name != defaultCounterName || len(t.Columns) > 2 {
		if s.column = t.Index(s.name); s.column < 1 {
			err = fmt.Errorf("table %s has no counter column %s", t.Name, formatValue(s.name))
		}
	}
	return err
}

// sendDeltas adds n.unsent to the store. Deltas that fail with an outage stay in n.unsent, and that error is returned.
func (n *incrementer) sendDeltas(ctx context.Context) (outage error) {
	var sent []*counterDelta
	var rows []Row
	for _, s := range n.unsent {
		if len(s.tuples) == 0 {
			continue
		}
		err := s.locateCell(n.table)
		if err == nil {
			s.cells[s.column], err = n.table.Cell(s.column, s.value)
		}
		if err != nil {
			return err // the table has changed in the middle of a batch
		}
		sent, rows = append(sent, s), append(rows, Row{Cells: s.cells})
	}
	n.unsent = nil
	for i, err := range toRowFailures(n.store.Increment(ctx, n.table, rows), len(rows)) {
		if !pipeline.IsPermanent(err) {
			n.unsent, outage = append(n.unsent, sent[i]), err
			continue
		}
		for _, tuple := range sent[i].tuples {
			n.failures[tuple] = err
		}
	}
	return outage
}
