// Package dryrun runs a topology on a few events, in memory and without side effects.
package dryrun

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/memlog"
	"example.com/headgate/internal/resource"
	"example.com/headgate/internal/retry"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/sqlite"
)

const (
	timeout = 30 * time.Second
	// maxResultBytes limits the tuples that a dry run records.
	maxResultBytes = 16 << 20
)

// DryRun is a topology and its input.
type DryRun struct {
	Spec pipeline.Spec
	// Env has the streams and the resources. Each store is replaced by one scratch SQLite file.
	Env    engine.Environment
	Events []Event
	// Advance is how much time passes after the last event.
	Advance time.Duration
	// Tables are loaded into the scratch store before the run.
	Tables map[string]Table
	// Live is for real events: lookups read the real stores, and a bolt that may have side effects is replaced by a
	// stub.
	Live bool
}

// Event is an entry of the log.
type Event struct {
	Stream   string
	Payload  []byte
	Received time.Time
}

// Table is rows for a lookup to find.
type Table struct {
	Key  pipeline.Names   `json:"key"`
	Rows []jsontext.Value `json:"rows"`
}

// Result holds the tuples, rows and dead letters that a dry run produced.
type Result struct {
	Streams map[string][]jsontext.Value `json:"streams" doc:"The tuples of each stream."`
	Tables  map[string][]jsontext.Value `json:"tables" doc:"The rows that would be written."`
	Dead    []DeadLetter                `json:"dead"`
	Stubbed []string                    `json:"stubbed" doc:"The bolts that were not run. They passed their tuples on."`
}

// DeadLetter is a tuple that a bolt could not process.
type DeadLetter struct {
	Bolt    string         `json:"bolt"`
	Error   string         `json:"error"`
	Payload jsontext.Value `json:"payload"`
}

// Run processes every event, and returns the results.
func (t DryRun) Run(ctx context.Context) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	dir, err := os.MkdirTemp("", "headgate-trial-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	scratch, err := sqlite.Open(filepath.Join(dir, "scratch.db"), sqlite.Options{})
	if err != nil {
		return Result{}, err
	}
	defer scratch.Close()
	for name, table := range t.Tables {
		if err := loadTable(ctx, scratch, name, table); err != nil {
			return Result{}, fmt.Errorf("table %s: %w", name, err)
		}
	}
	return t.run(ctx, scratch)
}

// loadTable writes table's rows to scratch, by running a topology of one write bolt.
func loadTable(ctx context.Context, scratch sinks.Store, name string, table Table) error {
	t := DryRun{Spec: pipeline.Spec{Name: "tables"}, Env: engine.Environment{
		Streams: []pipeline.Schema{{Name: "rows"}}, Resources: []engine.NamedResource{{Name: sinks.DefaultStore, Value: scratch}},
	}}
	t.Spec.Bolt("fill", sinks.Write(name, table.Key...), pipeline.From("rows"))
	for _, row := range table.Rows {
		t.Events = append(t.Events, Event{"rows", row, time.Now()})
	}
	result, err := t.run(ctx, scratch)
	if err == nil && len(result.Dead) > 0 {
		err = errors.New(result.Dead[0].Error)
	}
	return err
}

func (t DryRun) run(ctx context.Context, scratch sinks.Store) (result Result, err error) {
	spec, env, stubbed := t.stubSideEffects(scratch)
	topology, err := engine.Compile(spec, env)
	if err != nil {
		return result, err
	}
	for _, e := range t.Events {
		if !slices.Contains(topology.InputStreams(), e.Stream) {
			return result, fmt.Errorf("topology %q does not read stream %q, but %v", spec.Name, e.Stream, topology.InputStreams())
		}
	}
	seen := recorder{streams: map[string][]jsontext.Value{}, ids: map[[2]any]bool{}}
	for _, name := range topology.Streams() {
		seen.streams[name] = nil
	}
	defer topology.Watch(seen.add)()
	if result.Stubbed = stubbed; topology.AnswersQueries() {
		result.Dead = t.runQueries(ctx, topology)
	} else {
		result.Dead, err = t.runEvents(ctx, topology)
	}
	if err == nil {
		result.Streams, err = seen.getStreams()
	}
	if err == nil {
		result.Tables, err = readTables(ctx, topology, scratch)
	}
	return result, err
}

var discardLogger = slog.New(slog.DiscardHandler)

func (t DryRun) runQueries(ctx context.Context, topology *engine.Topology) (dead []DeadLetter) {
	defer topology.OpenQueries(discardLogger)()
	for _, e := range t.Events {
		if _, err := topology.Query(ctx, jsontext.Value(e.Payload)); err != nil {
			dead = append(dead, DeadLetter{Error: retry.TruncateError(err), Payload: e.Payload})
		}
	}
	return dead
}

func (t DryRun) runEvents(ctx context.Context, topology *engine.Topology) (dead []DeadLetter, err error) {
	log, checkpoints := new(memlog.Log), new(statestore.Memory)
	for _, e := range t.Events {
		log.Add(e.Stream, string(e.Payload), e.Received)
	}
	runToEnd := func() error {
		running, stop := context.WithCancel(ctx)
		var done sync.WaitGroup
		defer done.Wait()
		defer stop()
		done.Go(func() { topology.Run(running, log, checkpoints, discardLogger) })
		return awaitCursor(ctx, topology, log.End())
	}
	err = runToEnd()
	// Advance one bolt at a time, so that an upstream bolt's results are not late for the next.
	for _, b := range topology.Status().Bolts {
		if err == nil && b.Stateful && t.Advance > 0 {
			if err = topology.AdvanceWatermark(checkpoints, b.Name, t.Advance); err == nil {
				err = runToEnd()
			}
		}
	}
	for _, d := range checkpoints.DeadLetters() {
		dead = append(dead, DeadLetter{d.Bolt, d.Error, d.Payload})
	}
	return dead, err
}

// awaitCursor waits until topology has processed the entries before end. It fails at an outage, which would never end
// in a dry run.
func awaitCursor(ctx context.Context, topology *engine.Topology, end uint64) error {
	for {
		attemptCtx, cancel := context.WithTimeout(ctx, time.Second)
		err := topology.Await(attemptCtx, end)
		cancel()
		if blocker := cmp.Or(topology.Status().Blocker, ctx.Err()); err == nil {
			return nil
		} else if blocker != nil {
			return fmt.Errorf("the topology did not finish: %w", blocker)
		}
	}
}

// recorder collects the tuples of each stream, once each even if they are replayed.
type recorder struct {
	mu      sync.Mutex
	streams map[string][]jsontext.Value
	ids     map[[2]any]bool
	bytes   int
}

func (r *recorder) add(t *pipeline.Tuple) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := t.Schema().Name
	if payload, err := t.JSON(); err == nil && r.bytes <= maxResultBytes && !r.ids[[2]any{name, t.ID()}] {
		r.ids[[2]any{name, t.ID()}], r.bytes = true, r.bytes+len(payload)+100
		r.streams[name] = append(r.streams[name], slices.Clone(payload))
	}
}

func (r *recorder) getStreams() (map[string][]jsontext.Value, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes > maxResultBytes {
		return nil, fmt.Errorf("the tuples take more than the limit of %d MiB; try fewer events", maxResultBytes>>20)
	}
	return r.streams, nil
}

// readTables returns the rows that topology wrote to scratch, without Headgate's internal columns.
func readTables(ctx context.Context, topology *engine.Topology, scratch sinks.Store) (map[string][]jsontext.Value, error) {
	all := map[string][]jsontext.Value{}
	for _, need := range topology.Needs() {
		n, ok := need.(resource.TableNeed[sinks.Definition])
		if !ok || n.Definition.Name == resource.FencingTokenTable {
			continue
		}
		table, err := scratch.Describe(ctx, n.Definition.Name)
		if all[n.Definition.Name] = nil; errors.Is(err, sinks.ErrNoTable) {
			continue
		} else if err != nil {
			return nil, err
		}
		err = scratch.Query(ctx, `SELECT * FROM "`+table.Name+`"`, func(columns []string, values []any) error { // a table's name is a plain word
			var row pipeline.Record
			for i, column := range columns {
				if table.Index(column) >= 0 {
					row.Names, row.Values = append(row.Names, column), append(row.Values, values[i])
				}
			}
			encoded, err := value.AppendJSON(nil, row)
			all[n.Definition.Name] = append(all[n.Definition.Name], encoded)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}
