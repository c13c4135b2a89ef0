// Package contract is the test suite that every [sinks.Store] must pass, and the fixture that the suite uses.
package contract

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/memlog"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/internal/convert"
)

const timeout = time.Minute

// Epoch is the base receive time of a [Fixture]: entry n is received n milliseconds after Epoch.
var Epoch = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// AnyJSON is a stream whose fields are not known ahead.
var AnyJSON = pipeline.From("in")

var tableCount atomic.Int64

// NewTableName returns a name that no other test has.
func NewTableName() string { return fmt.Sprintf("t%d", tableCount.Add(1)) }

// Fixture runs a real topology on a log in memory.
type Fixture struct {
	t        testing.TB
	topology *engine.Topology

	log                 memlog.Log
	checkpoints         statestore.Memory
	reportedDeadLetters int // how many dead letters Send has already returned
}

// Start runs one bolt on a stream named "in", until the test ends.
func Start(t testing.TB, store sinks.Store, bolt pipeline.Bolt, options ...pipeline.BoltOption) *Fixture {
	spec := pipeline.Spec{Name: "test"}
	if len(options) == 0 {
		options = append(options, AnyJSON)
	}
	spec.Bolt("save", bolt, options...)
	return StartSpec(t, store, spec)
}

// StartSpec is like [Start] for a topology whose first bolt reads the stream.
func StartSpec(t testing.TB, store sinks.Store, spec pipeline.Spec) *Fixture {
	if db, ok := store.(Database); ok {
		store = db.Store
	}
	topology, err := engine.Compile(spec, engine.Environment{
		Streams:   []pipeline.Schema{spec.Bolts[0].From[0].Stream},
		Resources: []engine.NamedResource{{Name: "default", Value: store}},
	})
	require.NoError(t, err)
	r := &Fixture{t: t, topology: topology}
	var running sync.WaitGroup
	running.Go(func() { topology.Run(t.Context(), &r.log, &r.checkpoints, slog.New(slog.DiscardHandler)) })
	t.Cleanup(running.Wait)
	return r
}

// Append adds entries to the log.
func (r *Fixture) Append(payloads ...string) {
	for _, payload := range payloads {
		r.log.Add("in", payload, Epoch.Add(time.Duration(r.log.End())*time.Millisecond))
	}
}

// Send appends entries and waits until all are done. It returns the errors of the new dead letters, in log order.
func (r *Fixture) Send(payloads ...string) []string {
	r.t.Helper()
	r.Append(payloads...)
	ctx, cancel := context.WithTimeout(r.t.Context(), timeout)
	defer cancel()
	err := r.topology.Await(ctx, r.log.End())
	require.NoError(r.t, err, "the last error was: %v", r.lastError())

	dead := r.checkpoints.DeadLetters()[r.reportedDeadLetters:]
	r.reportedDeadLetters += len(dead)
	slices.SortStableFunc(dead, func(a, b pipeline.DeadLetter) int { return int(a.Seq) - int(b.Seq) })
	var errs []string
	for _, letter := range dead {
		errs = append(errs, letter.Error)
	}
	return errs
}

// Store is like Send, and requires that there is no dead letter.
func (r *Fixture) Store(payloads ...string) {
	r.t.Helper()
	require.Empty(r.t, r.Send(payloads...), "dead letters")
}

// SendUntilOutage appends an entry, waits until the last bolt reports an outage, and returns the outage's message.
func (r *Fixture) SendUntilOutage(payload string) string {
	r.t.Helper()
	failed := func() uint64 { bolts := r.topology.Status().Bolts; return bolts[len(bolts)-1].Failed }
	before := failed()
	r.Append(payload)
	require.Eventually(r.t, func() bool { return failed() > before }, timeout, 5*time.Millisecond)
	err := r.lastError()
	require.True(r.t, pipeline.IsOutage(err), "not an outage: %v", err)
	return err.Error()
}

func (r *Fixture) lastError() error {
	bolts := r.topology.Status().Bolts
	return bolts[len(bolts)-1].LastError
}

// QueryRows returns all the rows of a query.
func QueryRows(t testing.TB, store sinks.Store, statement string) [][]any {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	var rows [][]any
	require.NoError(t, store.Query(ctx, statement, func(_ []string, row []any) error {
		rows = append(rows, row)
		return nil
	}))
	return rows
}

// QueryLines returns each row of a query as text with "|" between values, which is the same in every store.
func QueryLines(t testing.TB, store sinks.Store, statement string) []string {
	t.Helper()
	var lines []string
	for _, row := range QueryRows(t, store, statement) {
		var line string
		for _, value := range row {
			text, err := "null", error(nil)
			if value != nil {
				text, err = convert.Text(value)
			}
			require.NoError(t, err)
			line += "|" + text
		}
		lines = append(lines, line[1:])
	}
	return lines
}
