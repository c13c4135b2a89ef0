package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	rowsBatch   = 100
	rowsSenders = 16
	rowsTimeout = 10 * time.Minute // for a round
)

// rowsCase is a store, and the topology that writes to it.
type rowsCase struct {
	name, title string
	files       map[string]string
	tables      []string // that a bare loop fills too, in SQLite
}

func (c rowsCase) String() string { return c.name }

const writeActivitiesTopology = `bolts:
  save: {use: write, from: activities, with: {table: activities, key: [actor, published desc, id], columns: {id: meta.id, received: meta.received}}}
`

var rowsCases = []rowsCase{
	{"write", "SQLite: a row for each event", map[string]string{"topologies/activities.yaml": writeActivitiesTopology}, []string{"activities"}},
	{"sqlite", "SQLite, the stock topology: a row and a count", nil, []string{"activities", "activity_counts"}},
	{"cassandra", "Cassandra, the stock topology", nil, nil},
}

// runRows times a fixed number of activities from the first POST until the last is a committed row.
func runRows(ctx context.Context, b *bench) error {
	cases, err := selectByName(rowsCases, b.stores)
	if err != nil {
		return err
	}
	events := generateActivities(b.seed, b.events)
	printTableHeader(fmt.Sprintf("POST to committed row: %s activities, %s", formatInteger(float64(b.events)), load{rowsBatch, rowsSenders}.title()),
		"store", "events/s", "slowest and fastest round", "a bare loop that inserts those rows, events/s")
	var v targetReport
	for _, c := range cases {
		rounds, err := c.measure(ctx, b, events)
		if err != nil {
			return fmt.Errorf("%s: %w", c, err)
		}
		rates, bare := collectSeries(rounds, getRate), ""
		if c.tables != nil {
			bareRate := collectSeries(rounds, func(r round) float64 { return r.bareRate }).median()
			bare = formatInteger(bareRate)
			v.atLeast(c.title+": rate over the bare loop", rates.median()/bareRate, 0.8)
			v.atMost(c.title+": peak resident memory, worst round", slices.Max(collectSeries(rounds, getMemory)), memoryTarget, "%.0f MiB")
		}
		printRow(c.title, formatInteger(rates.median()), rates.formatRange(), bare)
	}
	return v.print("POST to committed row: targets")
}

func (c rowsCase) measure(ctx context.Context, b *bench, events []string) (rounds []round, err error) {
	first, flags := 1, func(int) []string { return nil }
	if c.tables == nil {
		node, err := b.startCassandra(ctx)
		if err != nil {
			return nil, err
		}
		defer node.Kill()
		first = 0 // a round that is not counted warms up the JVM
		flags = func(n int) []string { return []string{"--store", node.URL(fmt.Sprint("round", n))} }
	}
	for n := first; n <= b.rounds; n++ {
		r, err := runInTempDir(b, func(dir string) (round, error) {
			r, err := c.measureRows(ctx, b, dir, events, flags(n))
			if err == nil && c.tables != nil {
				var elapsed time.Duration
				elapsed, err = timeBareInserts(ctx, dir, c.tables...)
				r.bareRate = float64(len(events)) / elapsed.Seconds()
			}
			return r, err
		})
		if err != nil {
			return nil, err
		}
		log.Printf("%s, round %d: %s events a second, and the bare loop %s", c, n, formatInteger(r.rate), formatInteger(r.bareRate))
		if n > 0 {
			rounds = append(rounds, r)
		}
	}
	return rounds, nil
}

func (c rowsCase) measureRows(ctx context.Context, b *bench, dir string, events, flags []string) (r round, err error) {
	ctx, cancel := context.WithTimeout(ctx, rowsTimeout)
	defer cancel()
	g, err := startGateway(ctx, b, dir, c.files, flags...)
	if err != nil {
		return r, err
	}
	defer g.Kill()
	if err := g.deliver(ctx, events[:1]); err != nil { // untimed, to create the table
		return r, err
	}
	startTime := time.Now()
	if err := g.deliver(ctx, events); err != nil {
		return r, err
	}
	r.rate = float64(len(events)) / time.Since(startTime).Seconds()

	// An empty backlog could also mean dead letters.
	stdout, err := g.query(ctx, "SELECT count(*) AS n FROM activities", flags...)
	if err != nil {
		return r, err
	}
	if rows, err := parseNumberAfter("", stdout); err != nil || int(rows) != len(events)+1 {
		return r, fmt.Errorf("%d events were accepted, but the table's count is:\n%s", len(events)+1, stdout)
	}
	r.memory, err = g.readPeakMemory()
	return r, err
}

// deliver posts activities and waits until their topology has no backlog.
func (g *gateway) deliver(ctx context.Context, events []string) error {
	return g.deliverTo(ctx, activityPath, "activities", events, load{rowsBatch, rowsSenders})
}

// deliverTo posts events and waits until a topology has no backlog.
func (g *gateway) deliverTo(ctx context.Context, path, topology string, events []string, l load) error {
	if err := g.post(ctx, path, events, l); err != nil {
		return err
	}
	return g.waitForEmptyBacklog(ctx, topology)
}

func (g *gateway) post(ctx context.Context, path string, events []string, l load) error {
	senders, sending := errgroup.WithContext(ctx)
	senders.SetLimit(l.connections)
	for batch := range slices.Chunk(events, l.events) {
		senders.Go(func() error {
			_, err := sendRequest(sending, http.MethodPost, g.ingest+path, joinLines(batch))
			return err
		})
	}
	return senders.Wait()
}

func (g *gateway) waitForEmptyBacklog(ctx context.Context, topology string) error {
	return g.Await(ctx, func() error {
		entries, err := g.readBacklog(ctx, topology, "entries")
		if err == nil && entries > 0 {
			return fmt.Errorf("%.0f entries are not yet stored", entries)
		}
		return err
	})
}
