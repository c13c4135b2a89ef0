package cassandra

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gocql/gocql"

	"example.com/headgate/internal/ident"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

const (
	// maxInFlight is how many requests one Write has open at once.
	maxInFlight = 128
	// Limits on a request for one partition, which Cassandra applies as a single mutation and exempts from its batch
	// limits. A row larger than maxRequestBytes is sent alone.
	maxRequestRows  = 128
	maxRequestBytes = 256 << 10
	// Small partitions of one node share a request, below the sizes at which Cassandra warns: 10 of them, and 5 KiB.
	maxPackedPartitions = 10
	maxPackedBytes      = 5000
	// Limits on one row. Cassandra drops the connection on a request over 16 MiB.
	maxRowBytes = 15 << 20
	maxKeyBytes = 65535
)

// request is a group of rows, by index, that is sent as one statement or batch.
type request struct {
	rows       []int
	bytes      int
	key        string // the routing key of the first partition
	partitions int
}

// Write implements [sinks.Store].
func (s *Store) Write(ctx context.Context, table *sinks.Table, rows []sinks.Row) error {
	return s.sendGrouped(ctx, table, rows, func(w *writer) []request { return w.packByOwner(w.groupByPartition()) })
}

// Increment implements [sinks.Store].
func (s *Store) Increment(ctx context.Context, table *sinks.Table, rows []sinks.Row) error {
	if !table.Counters {
		return fmt.Errorf("table %s has no counter columns", table.Name)
	}
	return s.send(ctx, table, rows)
}

// send runs the statement of the table's revision for each row.
func (s *Store) send(ctx context.Context, table *sinks.Table, rows []sinks.Row) error {
	return s.sendGrouped(ctx, table, rows, (*writer).groupByPartition)
}

func (s *Store) sendGrouped(ctx context.Context, table *sinks.Table, rows []sinks.Row, group func(*writer) []request) error {
	return s.withConnection(ctx, func(c *connection) error {
		w := &writer{connection: c, revision: table.Revision.(*revision), table: table, rows: rows, failures: pipeline.Failures{}}
		requests := group(w)

		var next atomic.Int64
		var senders sync.WaitGroup
		for range min(maxInFlight, len(requests)) {
			senders.Go(func() {
				for i := next.Add(1) - 1; i < int64(len(requests)); i = next.Add(1) - 1 {
					w.send(ctx, requests[i].rows)
				}
			})
		}
		senders.Wait()
		return w.failures.Err()
	})
}

// writer is the state of one sendGrouped call.
type writer struct {
	*connection
	*revision
	table *sinks.Table
	rows  []sinks.Row

	mu       sync.Mutex
	failures pipeline.Failures
	// timeoutErr is set once a request gets no response. The remaining rows then fail at once instead of each timing
	// out.
	timeoutErr atomic.Pointer[error]
}

// groupByPartition groups the rows into requests by partition key, and fails the rows that exceed Cassandra's limits.
func (w *writer) groupByPartition() []request {
	var requests []request
	openRequests := map[string]int{} // by partition key, the index of the request that is being filled
	var partition []byte
	for i, row := range w.rows {
		size, err := w.checkRowSize(row)
		if err != nil {
			w.failures[i] = pipeline.Permanent(err)
			continue
		}
		partition = partition[:0]
		for _, k := range w.table.Key[:w.table.Partition] {
			data := row.Cells[k].(cell).data
			if w.table.Partition == 1 {
				partition = append(partition, data...)
			} else {
				partition = append(append(binary.BigEndian.AppendUint16(partition, uint16(len(data))), data...), 0)
			}
		}
		r, ok := openRequests[string(partition)]
		if !ok || w.isNonIdempotent || w.table.Partition == 0 || len(requests[r].rows) == maxRequestRows || requests[r].bytes+size > maxRequestBytes {
			r = len(requests)
			requests = append(requests, request{key: string(partition), partitions: 1})
			openRequests[requests[r].key] = r
		}
		requests[r].rows = append(requests[r].rows, i)
		requests[r].bytes += size
	}
	return requests
}

// packByOwner merges small requests whose partitions have the same owner, so that the coordinator forwards only to
// replicas.
func (w *writer) packByOwner(requests []request) []request {
	if len(requests) < 2 || w.isNonIdempotent {
		return requests
	}
	packed := requests[:0]
	openRequests := map[*gocql.HostInfo]int{}
	probe := w.Query("")
	defer probe.Release()
	for _, r := range requests {
		if r.bytes = w.estimateBatchSize(r.rows); r.bytes > maxPackedBytes/2 {
			packed = append(packed, r)
			continue
		}
		owner := w.router.findOwner(probe.RoutingKey([]byte(r.key)))
		if i, ok := openRequests[owner]; ok && packed[i].partitions < maxPackedPartitions && packed[i].bytes+r.bytes <= maxPackedBytes {
			p := &packed[i]
			p.rows, p.bytes, p.partitions = append(p.rows, r.rows...), p.bytes+r.bytes, p.partitions+1
		} else {
			openRequests[owner], packed = len(packed), append(packed, r)
		}
	}
	return packed
}

// estimateBatchSize returns an upper bound on the size that Cassandra computes for rows. Cassandra adds a timestamp and
// an expiry to each cell, and stores each element of a collection or user type, which may be 4 bytes on the wire, as a
// named cell.
func (w *writer) estimateBatchSize(rows []int) (size int) {
	const rowCost, cellCost, nestedFactor = 48, 24, 10
	for _, i := range rows {
		size += rowCost
		for _, value := range w.rows[i].Cells {
			if value == nil {
				continue
			}
			c, _ := value.(cell)
			if _, flat := c.info.(gocql.NativeType); flat {
				size += cellCost + len(c.data)
			} else {
				size += cellCost + nestedFactor*len(c.data)
			}
		}
	}
	return size
}

func (w *writer) checkRowSize(row sinks.Row) (size int, err error) {
	for _, value := range row.Cells {
		c, _ := value.(cell)
		size += len(c.data)
	}
	if size > maxRowBytes {
		return 0, fmt.Errorf("the row has %d bytes, and Cassandra's limit is %d", size, maxRowBytes)
	}
	for _, k := range w.table.Key {
		if n := len(row.Cells[k].(cell).data); n > maxKeyBytes {
			return 0, fmt.Errorf("key column %q has %d bytes, and Cassandra's limit is %d", w.table.Columns[k].Name, n, maxKeyBytes)
		}
	}
	return size, nil
}

func (w *writer) send(ctx context.Context, rows []int) {
	if timeoutErr := w.timeoutErr.Load(); timeoutErr != nil {
		w.fail(rows, pipeline.Outage(*timeoutErr))
		return
	}
	err := w.invalidateIfBroken(w.executeWithFailover(ctx, rows))
	requestErr, answered := errors.AsType[gocql.RequestError](err)
	switch {
	case err == nil:
	case (isInvalid(err) || isReplicaFailure(err)) && !isRowError(err) && !errors.Is(err, errListRead):
		w.isolateInvalidRows(ctx, rows, err)
	case !answered:
		w.timeoutErr.Store(&err)
		fallthrough
	case !isRowError(err):
		w.fail(rows, pipeline.Outage(fmt.Errorf("writing to table %s: %w", w.table.Name, err)))
	case len(rows) == 1:
		w.fail(rows, pipeline.Permanent(fmt.Errorf("table %s refused the row: %.300s", w.table.Name, requestErr.Message())))
	default:
		w.bisect(ctx, rows)
	}
}

// bisect sends each half of rows, to find the rejected ones.
func (w *writer) bisect(ctx context.Context, rows []int) {
	w.send(ctx, rows[:len(rows)/2])
	w.send(ctx, rows[len(rows)/2:])
}

func isRowError(err error) bool {
	requestErr, ok := errors.AsType[gocql.RequestError](err)
	return ok && requestErr.Code() == gocql.ErrCodeInvalid && rowErrorPattern.MatchString(requestErr.Message())
}

// rowErrorPattern matches the server's messages for errors that one row causes. The error code is not enough: a missing
// table and a full disk have the same code. Any other refusal is classified by a probe.
var rowErrorPattern = regexp.MustCompile(`(?i)oversized mutation|mutation of .* too large|key length|key may not be empty|` +
	`longer than maximum|cannot index value|too large for|value of column|term of column|request is too big|batch too large|` +
	`ttl is too large|maximum supported expiration|(?:invalid|unsupported) (?:null|unset)|cannot be (?:null|unset)|list index|on a list which is null`)

// executeWithFailover writes rows. If the write is idempotent and the first node does not answer within
// failoverTimeout, it retries on another node.
func (w *writer) executeWithFailover(ctx context.Context, rows []int) error {
	if w.router.canFailOver() && w.isIdempotent(rows) {
		firstAttempt, cancel := context.WithTimeout(ctx, failoverTimeout)
		defer cancel()
		if err := w.invalidateIfBroken(w.execute(firstAttempt, rows)); !isUnanswered(err) {
			return err
		}
	}
	return w.execute(ctx, rows)
}

func (w *writer) isIdempotent(rows []int) bool {
	for _, i := range rows {
		if slices.ContainsFunc(w.listColumns, func(list int) bool { return w.rows[i].Cells[list] != nil }) {
			return false
		}
	}
	return !w.isNonIdempotent
}

func (w *writer) execute(ctx context.Context, rows []int) error {
	batch := w.NewBatch(gocql.UnloggedBatch).WithContext(ctx)
	batch.Entries = make([]gocql.BatchEntry, 0, len(rows))
	for _, i := range rows {
		row, err := w.omitWrittenLists(ctx, w.rows[i])
		if err != nil {
			return err
		}
		if statement, args := w.bind(row); statement != "" {
			batch.Query(statement, args...)
		}
	}
	switch len(batch.Entries) {
	case 0:
		return nil
	case 1:
		query := w.Query(batch.Entries[0].Stmt, batch.Entries[0].Args...)
		defer query.Release()
		return query.WithContext(ctx).Exec()
	}
	return w.ExecuteBatch(batch)
}

var errListRead = errors.New("reading its write time, which needs Cassandra 5")

// omitWrittenLists returns row without the lists that are already stored with row's version or a later one. The server
// keys list elements by its own clock, so writing a list twice with one timestamp duplicates every element.
func (w *writer) omitWrittenLists(ctx context.Context, row sinks.Row) (sinks.Row, error) {
	for _, i := range w.listColumns {
		if list, _ := row.Cells[i].(cell); len(list.data) <= len(encodeCount(0)) {
			continue
		}
		keys := len(w.table.Key)
		statement, args := newTemplate("SELECT maxwritetime(%s) FROM %s %s %s",
			ident.Quote(w.table.Columns[i].Name), w.name, buildWhere(w.table, keys), w.schemaComment).bind(row.Cells[:keys])
		var written int64
		if err := w.Query(statement, args...).WithContext(ctx).Scan(&written); err != nil && !errors.Is(err, gocql.ErrNotFound) {
			return row, fmt.Errorf("list %q: %w: %w", w.table.Columns[i].Name, errListRead, err)
		}
		if written >= row.Version {
			row.Cells = slices.Clone(row.Cells)
			row.Cells[i] = nil
		}
	}
	return row, nil
}

func (w *writer) fail(rows []int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, i := range rows {
		w.failures[i] = err
	}
}
