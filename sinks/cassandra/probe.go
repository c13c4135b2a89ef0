package cassandra

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gocql/gocql"

	"example.com/headgate/internal/ident"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// isInvalid reports whether err is the server's refusal of a request. That code does not tell whether the request's
// values are the cause: a missing table and a full disk have it too.
func isInvalid(err error) bool {
	requestErr, ok := errors.AsType[gocql.RequestError](err)
	return ok && requestErr.Code() == gocql.ErrCodeInvalid
}

// isReplicaFailure reports whether replicas answered a write with an error. An index that rejects a value causes that,
// and so does a failed disk.
func isReplicaFailure(err error) bool {
	requestErr, ok := errors.AsType[gocql.RequestError](err)
	return ok && requestErr.Code() == gocql.ErrCodeWriteFailure
}

// probeReplicas deletes the rows whose key starts with key, at timestamp 0. The replicas must store that tombstone,
// which hides no data.
func (c *connection) probeReplicas(ctx context.Context, table *sinks.Table, key []any) error {
	r := table.Revision.(*revision)
	statement, args := newTemplate("DELETE FROM %s USING TIMESTAMP 0 %s %s", r.name, buildWhere(table, len(key)), r.schemaComment).bind(key)
	return c.Query(statement, args...).WithContext(ctx).Exec()
}

// probeTable sends a write that changes nothing to one partition of table, or to none if partition is nil. The server
// checks it like any write: permissions, the consistency level, the timestamp and the disk usage of the replicas.
// version is the write timestamp, or 0 for the current time.
func (c *connection) probeTable(ctx context.Context, table *sinks.Table, partition []any, version int64) error {
	r := table.Revision.(*revision)
	using := ""
	if version != 0 && !table.Counters {
		using = fmt.Sprintf("USING TIMESTAMP %d", version)
	}
	keyCount := len(table.Key)
	if keyCount > table.Partition || partition == nil {
		statement, args := newTemplate("DELETE FROM %s %s WHERE %s", r.name, using, buildEmptySelection(table, len(partition))).bind(partition)
		return c.Query(statement, args...).WithContext(ctx).Exec()
	}
	// Without clustering columns, only an unset value makes a write to a partition empty.
	for i := keyCount; i < len(table.Columns) && !table.Counters; i++ {
		if r.types[i].Type() != gocql.TypeTuple {
			statement, args := newTemplate("UPDATE %s %s SET %s = ? %s %s", r.name, using, ident.Quote(table.Columns[i].Name),
				buildWhere(table, keyCount), r.schemaComment).bind(append([]any{gocql.UnsetValue}, partition...))
			return c.Query(statement, args...).WithContext(ctx).Exec()
		}
	}
	return errors.New("the table has no column to probe")
}

// buildEmptySelection returns conditions on table's key that select no row, with bind markers for the first
// markerCount columns.
func buildEmptySelection(table *sinks.Table, markerCount int) string {
	conditions := quotedNames(table.Columns[:len(table.Key)])
	for i := range conditions {
		conditions[i] += map[bool]string{true: " = ?", false: " IN ()"}[i < markerCount]
	}
	return strings.Join(conditions, " AND ") + " " + table.Revision.(*revision).schemaComment
}

// isTableWritable reports whether every node has the schema that w's rows were converted for, and row's partition takes
// the probe that suits writeErr.
func (w *writer) isTableWritable(ctx context.Context, row sinks.Row, writeErr error) bool {
	table, err := w.describe(ctx, w.revision.keyspace, w.table.Name)
	if err != nil || table.Revision.(*revision).schemaComment != w.schemaComment || w.AwaitSchemaAgreement(ctx) != nil {
		return false
	}
	var key []any // for the cql bolt only the partition key, or nil if the statement does not bind all of it
	for _, k := range w.table.Key {
		key = append(key, row.Cells[k])
	}
	if isReplicaFailure(writeErr) {
		return key != nil && w.probeReplicas(ctx, table, key) == nil
	}
	return w.probeTable(ctx, table, key[:w.table.Partition], row.Version) == nil
}

// isolateInvalidRows handles a request that the server refused with err. A row is a permanent failure if it is refused
// again, alone, between two successful probes.
func (w *writer) isolateInvalidRows(ctx context.Context, rows []int, err error) {
	first := w.rows[rows[0]]
	if w.isTableWritable(ctx, first, err) {
		if len(rows) > 1 {
			w.bisect(ctx, rows)
			return
		}
		if err = w.invalidateIfBroken(w.execute(ctx, rows)); err == nil {
			return
		} else if (isInvalid(err) || isReplicaFailure(err)) && w.isTableWritable(ctx, first, err) {
			w.fail(rows, pipeline.Permanent(fmt.Errorf("table %s refused the row: %.300s", w.table.Name, err.Error())))
			return
		}
	}
	w.fail(rows, pipeline.Outage(fmt.Errorf("writing to table %s: %w", w.table.Name, err)))
}
