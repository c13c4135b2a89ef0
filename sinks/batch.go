package sinks

import (
	"fmt"

	"example.com/headgate/pipeline"
)

// batch holds the converted rows for one table until they are written.
//
// The tuples of one entry share a version, and a store would mix the cells of two rows with the same key and version.
// Only the last such row is written. If the store rejects that row permanently, the previous one is written instead.
type batch struct {
	table      *Table
	rows       []Row // a row's Cells are nil once it has failed or is stored
	failures   pipeline.Failures
	supersedes map[int]int // maps a row's index to that of the previous row with the same key and version
}

// selectPending returns the indexes of the rows to write next, omitting superseded rows.
func (b *batch) selectPending() []int {
	countByVersion := map[int64]int{}
	if !b.hasIncreasingVersions() {
		for _, row := range b.rows {
			countByVersion[row.Version]++
		}
	}
	b.supersedes = map[int]int{}
	pending := make([]int, 0, len(b.rows))
	pendingIndexes := map[string]int{} // the index in pending, by row identity
	for i, row := range b.rows {
		if row.Cells == nil {
			continue
		}
		if countByVersion[row.Version] > 1 {
			identity := b.getRowIdentity(row)
			if index, ok := pendingIndexes[identity]; ok {
				b.supersedes[i], pending[index] = pending[index], i
				continue
			}
			pendingIndexes[identity] = len(pending)
		}
		pending = append(pending, i)
	}
	return pending
}

// hasIncreasingVersions reports whether versions strictly increase, which is the usual case and rules out superseded
// rows.
func (b *batch) hasIncreasingVersions() bool {
	for i := 1; i < len(b.rows); i++ {
		if b.rows[i].Version <= b.rows[i-1].Version {
			return false
		}
	}
	return true
}

// getRowIdentity returns a string that is equal for rows with the same version and key. It compares converted cells,
// because the fields 1 and "1" may convert to the same key.
func (b *batch) getRowIdentity(row Row) string {
	parts := []any{row.Version}
	for _, k := range b.table.Key {
		parts = append(parts, row.Cells[k])
	}
	return fmt.Sprintf("%#v", parts)
}

func (b *batch) selectRows(tuples []int) []Row {
	rows := make([]Row, len(tuples))
	for i, t := range tuples {
		rows[i] = b.rows[t]
	}
	return rows
}

// recordResults records the outcome of writing the rows at the indexes written. rowErrors is indexed like written.
// Superseded rows share the outcome, except after a permanent error, which leaves them pending.
func (b *batch) recordResults(written []int, rowErrors pipeline.Failures) {
	for row, t := range written {
		err := rowErrors[row]
		for ok := true; ok; t, ok = b.supersedes[t] {
			b.rows[t] = Row{}
			if err != nil {
				b.failures[t] = err
			}
			if pipeline.IsPermanent(err) {
				break
			}
		}
	}
}
