package sinks

import (
	"context"
	"errors"

	"example.com/headgate/internal/resource"
	"example.com/headgate/pipeline"
)

var tokenTable = Definition{
	Name: resource.FencingTokenTable, Key: []KeyColumn{{Name: "writer"}}, Partition: 1,
	Columns: []pipeline.Field{{Name: "writer", Type: pipeline.UUID}, {Name: "mark", Type: pipeline.Int}},
}

// fence implements [pipeline.Fence] with a table in a store. It is not safe for concurrent use.
type fence struct {
	store Store
	table *Table // nil when it must be described again
}

// withTokenRow calls work with the cells of writer's row in the token table: the key, and nil for the token. It creates
// the table if it is missing.
func (f *fence) withTokenRow(ctx context.Context, writer pipeline.ID, work func(ctx context.Context, cells []any) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	defer func() {
		if err != nil {
			f.table = nil
		}
	}()
	if f.table == nil {
		if f.table, err = ensureTable(ctx, f.store, tokenTable); err != nil {
			return err
		} else if len(f.table.Columns) != 2 {
			return errors.New("table headgate_marks must be as `gateway schema` prints it")
		}
	}
	key, err := f.table.Cell(0, writer)
	if err != nil {
		return err
	}
	return work(ctx, []any{key, nil})
}

// LoadToken implements [pipeline.Fence].
func (f *fence) LoadToken(ctx context.Context, writer pipeline.ID) (token int64, err error) {
	err = f.withTokenRow(ctx, writer, func(ctx context.Context, cells []any) error {
		return f.store.Read(ctx, Selection{Table: f.table, Columns: []int{1}}, cells[:1], func(row []any) error {
			token, _ = row[0].(int64)
			return nil
		})
	})
	return token, err
}

// StoreToken implements [pipeline.Fence]. The token is also the row's version, so a lower token never overwrites a
// higher one.
func (f *fence) StoreToken(ctx context.Context, writer pipeline.ID, token int64) error {
	return f.withTokenRow(ctx, writer, func(ctx context.Context, cells []any) (err error) {
		if cells[1], err = f.table.Cell(1, token); err != nil {
			return err
		}
		return f.store.Write(ctx, f.table, []Row{{Cells: cells, Version: token}})
	})
}
