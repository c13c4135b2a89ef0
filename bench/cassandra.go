package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"example.com/headgate/internal/testserver"
)

const (
	fewKeys = 1000
	// inFlight is how many INSERTs the gocql program has open at once.
	inFlight = 64
	// probeCount is the number of single events whose latency to a readable row is measured.
	probeCount = 300

	rowsTable = `CREATE TABLE rows (actor text, published timestamp, object text, verb text, target text, context text,
		PRIMARY KEY (actor, published, object))`
	writeRows = `it: {use: write, from: in, with: {table: rows, key: [actor, published, object]}}`
)

// cassandraSuite is the state of the cassandra suite.
type cassandraSuite struct {
	*bench
	node    *testserver.Cassandra
	session *gocql.Session
}

// runCassandra compares the write bolt with the usual gocql program on one node, and times count and lookup there.
func runCassandra(ctx context.Context, b *bench) error {
	ctx, cancel := context.WithTimeout(ctx, rowsTimeout)
	defer cancel()
	node, err := b.startCassandra(ctx)
	if err != nil {
		return err
	}
	defer node.Kill()
	if err := node.Exec(ctx, "CREATE KEYSPACE bench WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 1}"); err != nil {
		return err
	}
	cluster := gocql.NewCluster(node.Addr()) // the driver's defaults, except for a longer timeout
	cluster.Keyspace, cluster.Timeout = "bench", time.Minute
	k := cassandraSuite{bench: b, node: node}
	if k.session, err = cluster.CreateSession(); err != nil {
		return err
	}
	defer k.session.Close()

	n := b.events / 2
	var v targetReport
	printTableHeader(fmt.Sprintf("Rows a second into one node of Cassandra: %s events, from JSON to confirmed row", formatInteger(float64(n))),
		"partition keys", "Headgate, from POST", "slowest and fastest round", "gocql, 64 INSERTs in flight", "slowest and fastest round")
	for _, shape := range []struct {
		name   string
		keys   int
		target float64
	}{{formatInteger(fewKeys), fewKeys, 2}, {"all distinct", n, 1}} {
		events := assignActors(generateActivities(b.seed, n), shape.keys)
		rates, err := k.runInterleaved(shape.name,
			func() (float64, error) { return k.fillTable(ctx, events, k.writeWithHeadgate) },
			func() (float64, error) { return k.fillTable(ctx, events, k.writeWithGocql) })
		if err != nil {
			return err
		}
		printRow(shape.name, formatInteger(rates[0].median()), rates[0].formatRange(), formatInteger(rates[1].median()), rates[1].formatRange())
		v.atLeast("rows a second against gocql, partition keys: "+shape.name, rates[0].median()/rates[1].median(), shape.target)
	}
	if err := k.timeBolts(ctx, n); err != nil {
		return err
	}
	if err := k.timeProbes(ctx); err != nil {
		return err
	}
	return v.print("Cassandra targets")
}

func (b *bench) startCassandra(ctx context.Context) (*testserver.Cassandra, error) {
	log.Print("starting Cassandra")
	dir, err := makeTempDir(b.dir)
	if err != nil {
		return nil, err
	}
	return testserver.StartCassandra(ctx, testserver.CassandraConfig{Dir: dir})
}

// assignActors rewrites events in place so that they cycle through keys distinct actors.
func assignActors(events []string, keys int) []string {
	for i, event := range events {
		_, rest, _ := strings.Cut(event, ",")
		events[i] = fmt.Sprintf(`{"actor":"user:%d",%s`, i%keys, rest)
	}
	return events
}

// fillTable recreates the table, calls write, checks that every event has a row, and returns write's rate.
func (k cassandraSuite) fillTable(ctx context.Context, events []string, write func(context.Context, []string) (float64, error)) (float64, error) {
	if err := errors.Join(k.session.Query("DROP TABLE IF EXISTS rows").Exec(), k.session.Query(rowsTable).Exec()); err != nil {
		return 0, err
	}
	rate, err := write(ctx, events)
	if err != nil {
		return 0, err
	}
	return rate, k.checkCount("SELECT count(*) FROM rows", len(events))
}

func (k cassandraSuite) checkCount(statement string, expected int) error {
	var actual int
	err := k.session.Query(statement).Scan(&actual)
	if err == nil && actual != expected {
		err = fmt.Errorf("%s gives %d, and should give %d", statement, actual, expected)
	}
	return err
}

// withGateway runs a gateway whose one topology has these bolts.
func (k cassandraSuite) withGateway(ctx context.Context, bolts string, use func(*gateway) (float64, error)) (float64, error) {
	return runInTempDir(k.bench, func(dir string) (float64, error) {
		g, err := startWithRoute(ctx, k.bench, dir, "in", "store: "+k.node.URL("bench")+"\n", "bolts: {"+bolts+"}")
		if err != nil {
			return 0, err
		}
		defer g.Kill()
		measurement, err := use(g)
		return measurement, addLogTail(err, g.Process)
	})
}

// measureEventRate returns the events processed per second. It first sends one untimed event, so that the store is
// connected.
func (g *gateway) measureEventRate(ctx context.Context, events []string) (float64, error) {
	if err := g.deliverTo(ctx, "/in", "in", events[:1], load{1, 1}); err != nil {
		return 0, err
	}
	startTime := time.Now()
	err := g.deliverTo(ctx, "/in", "in", events, load{rowsBatch, rowsSenders})
	return float64(len(events)) / time.Since(startTime).Seconds(), err
}

func (k cassandraSuite) writeWithHeadgate(ctx context.Context, events []string) (float64, error) {
	return k.withGateway(ctx, writeRows, func(g *gateway) (float64, error) { return g.measureEventRate(ctx, events) })
}

// writeWithGocql inserts the events from memory, with no HTTP and no log, and returns the events per second.
func (k cassandraSuite) writeWithGocql(ctx context.Context, events []string) (float64, error) {
	startTime := time.Now()
	var next atomic.Int64
	var writers errgroup.Group
	for range inFlight {
		writers.Go(func() error {
			for i := next.Add(1) - 1; i < int64(len(events)); i = next.Add(1) - 1 {
				var e struct {
					Actor, Verb, Object, Target string
					Published                   time.Time
					Context                     json.RawMessage
				}
				if err := json.Unmarshal([]byte(events[i]), &e); err != nil {
					return err
				}
				if err := k.session.Query("INSERT INTO rows (actor, published, object, verb, target, context) VALUES (?, ?, ?, ?, ?, ?)",
					e.Actor, e.Published, e.Object, e.Verb, e.Target, []byte(e.Context)).WithContext(ctx).Exec(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := writers.Wait()
	return float64(len(events)) / time.Since(startTime).Seconds(), err
}

// timeBolts looks up the rows that the last comparison left: one for each of n actors.
func (k cassandraSuite) timeBolts(ctx context.Context, n int) error {
	count := func(native bool) func() (float64, error) {
		events := assignActors(generateActivities(k.seed, n), fewKeys)
		bolts := fmt.Sprintf("it: {use: count, from: in, with: {table: totals, key: actor, names: verb, native: %t}}", native)
		return func() (float64, error) {
			rate, err := k.withGateway(ctx, bolts, func(g *gateway) (float64, error) {
				rate, err := g.measureEventRate(ctx, events)
				if err != nil {
					return 0, err
				}
				return rate, k.checkCount("SELECT sum(value) FROM totals", n+1)
			})
			return rate, errors.Join(err, k.session.Query("DROP TABLE IF EXISTS totals").Exec())
		}
	}
	lookup := func(events []string, cache string) func() (float64, error) {
		bolts := "it: {use: lookup, from: in, with: {table: rows, key: actor, select: target, miss: drop, cache: " + cache + "}}, drop: {use: discard, from: it}"
		return func() (float64, error) {
			return k.withGateway(ctx, bolts, func(g *gateway) (float64, error) {
				rate, err := g.measureEventRate(ctx, events)
				return rate, errors.Join(err, g.waitForValue(ctx, "the number of hits", len(events)+1, func() (float64, error) {
					return g.readMetric(ctx, `headgate_emitted_total{bolt="it",topology="in"}`)
				}))
			})
		}
	}
	titles := []string{"`count`, 1,000 keys of 6 names", "`count` with `native: true`", "`lookup`, every key distinct", "`lookup`, 1,000 keys, cached"}
	rates, err := k.runInterleaved("count and lookup", count(false), count(true),
		lookup(assignActors(generateActivities(k.seed, n/4), n), "0s"), lookup(assignActors(generateActivities(k.seed, n), min(n, fewKeys)), "1m"))
	if err != nil {
		return err
	}
	printTableHeader("Counts and lookups on Cassandra, from POST", "bolt", "events/s", "slowest and fastest round")
	for i, title := range titles {
		printRow(title, formatInteger(rates[i].median()), rates[i].formatRange())
	}
	return nil
}

// timeProbes posts one event at a time, and reads until its row is there.
func (k cassandraSuite) timeProbes(ctx context.Context) error {
	var latencies []time.Duration
	events := assignActors(generateActivities(k.seed, probeCount+1), probeCount+1)
	_, err := k.fillTable(ctx, events, func(ctx context.Context, events []string) (float64, error) {
		return k.withGateway(ctx, writeRows, func(g *gateway) (float64, error) {
			for i, event := range events {
				time.Sleep(10 * time.Millisecond)
				startTime := time.Now()
				_, err := sendRequest(ctx, http.MethodPost, g.ingest+"/in", event)
				for rows := 0; err == nil && rows == 0; {
					err = k.session.Query("SELECT count(*) FROM rows WHERE actor = ?", fmt.Sprint("user:", i)).WithContext(ctx).Scan(&rows)
				}
				if err != nil {
					return 0, err
				}
				latencies = append(latencies, time.Since(startTime))
			}
			return 0, nil
		})
	})
	if err != nil {
		return err
	}
	ms := collectSeries(latencies[1:], func(d time.Duration) float64 { return d.Seconds() * 1000 }) // the first waited for the connection
	printTableHeader("POST to a readable row, one event at a time", "events", "median, ms", "p99, ms")
	printRow(formatInteger(probeCount), fmt.Sprintf("%.1f", ms.median()), fmt.Sprintf("%.1f", ms[len(ms)*99/100]))
	return nil
}
