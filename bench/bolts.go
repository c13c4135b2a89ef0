package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"time"

	"example.com/headgate/internal/testserver"
)

const (
	userCount = 10_000
	// windowSize is the duration that the window, join and pattern cases use.
	windowSize = 10 * time.Second
)

// visit is an event for the bolts suite. Each is a millisecond after the one before.
type visit struct {
	id, user, amount int
	kind             string
	isDuplicate      bool
	at               time.Time
}

// generateVisits returns n events, of which one in ten duplicates the previous id. The last event's time closes every
// window.
func generateVisits(seed uint64, n int) []visit {
	random := rand.New(rand.NewPCG(seed, 2))
	all := make([]visit, n)
	for i := range all {
		all[i] = visit{
			id: i - i%10/9, isDuplicate: i%10 == 9, user: random.IntN(userCount), amount: random.IntN(200), kind: []string{"view", "view", "cart", "buy"}[random.IntN(4)],
			at: time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC).Add(time.Duration(i) * time.Millisecond),
		}
	}
	all[n-1].at = all[n-1].at.Add(2 * windowSize).Truncate(windowSize)
	return all
}

func (v visit) String() string {
	return fmt.Sprintf(`{"id":%d,"user":"user:%d","kind":%q,"amount":%d,"ts":%q,"text":"page%d","tags":["a","b","c"]}`,
		v.id, v.user, v.kind, v.amount, v.at.Format(time.RFC3339Nano), v.amount)
}

// boltCase times one ready bolt. Its topology reads the stream "in", and ends in a bolt "drop" that gets the results.
type boltCase struct {
	name, description string
	bolts             string
	// countResults returns the number of tuples that the bolt must emit or, for count, the expected sum of its
	// counters.
	countResults func(all []visit) int
}

func (c boltCase) String() string { return c.name }

const discardBolt = "\n  drop: {use: discard, from: it}"

var boltCases = []boltCase{
	{"discard", "the cost of all but the bolt", `drop: {use: discard, from: in}`, countPerVisit(1)},
	{"filter", "one comparison", `it: {use: filter, from: in, with: {where: amount >= 100}}` + discardBolt,
		countMatching(func(v visit) bool { return v.amount >= 100 })},
	{"map", "two fields from expressions", `it: {use: map, from: in, with: {fields: {who: upper(user), gross: amount * 1.2}}}` + discardBolt, countPerVisit(1)},
	{"split", "a list of three", `it: {use: split, from: in, with: {list: tags, as: tag, keep: user}}` + discardBolt, countPerVisit(3)},
	{"switch", "two cases and the rest", `it: {use: switch, from: in, with: {cases: {buys: kind == "buy", carts: kind == "cart"}}}
  drop: {use: discard, from: [it, it.buys, it.carts]}`, countPerVisit(1)},
	{"dedupe", "by id, one in ten a repeat", `it: {use: dedupe, from: in, with: {key: id}}` + discardBolt,
		countMatching(func(v visit) bool { return !v.isDuplicate })},
	{"count", "by user and kind, into SQLite", `it: {use: count, from: in, with: {table: counts, key: user, names: kind}}`, countPerVisit(1)},
	{"window", "tumbling by user, 10 s, a count and a mean",
		`it: {use: window, from: in, with: {key: user, time: ts, size: 10s, values: {n: count(), mean: avg(amount)}}}` + discardBolt, countWindows},
	{"join", "carts with buys by user within 10 s, after a `switch`",
		`sides: {use: switch, from: in, with: {cases: {carts: kind == "cart", buys: kind == "buy"}}}
  it: {use: join, from: [sides.carts, sides.buys], with: {key: user, time: ts, within: 10s}}` + discardBolt, countJoinPairs},
	{"pattern", "a cart and then a buy by user within 10 s",
		`it: {use: pattern, from: in, with: {key: user, time: ts, within: 10s, steps: [{where: kind == "cart"}, {where: kind == "buy"}]}}` + discardBolt, countPurchases},
	{"http", "to a server on loopback", `it: {use: http, from: in, with: {destination: api}}` + discardBolt, countPerVisit(1)},
	{"shell", "the pystorm bolt of examples/python-bolt", `it: {use: shell, from: in, fields: [word], with: {program: split}}` + discardBolt, countPerVisit(1)},
}

func countPerVisit(n int) func([]visit) int { return func(all []visit) int { return n * len(all) } }

// countMatching returns a function that counts the visits for which matches is true.
func countMatching(matches func(visit) bool) func([]visit) int {
	return func(all []visit) (n int) {
		for _, v := range all {
			if matches(v) {
				n++
			}
		}
		return n
	}
}

// countWindows returns the number of windows that the last visit closes.
func countWindows(all []visit) int {
	seen := map[[2]int64]bool{}
	for _, v := range all[:len(all)-1] {
		seen[[2]int64{int64(v.user), v.at.Truncate(windowSize).Unix()}] = true
	}
	return len(seen)
}

// countJoinPairs counts the pairs of a cart and a buy by the same user within windowSize of each other.
func countJoinPairs(all []visit) (n int) {
	before := map[int][]visit{}
	for _, v := range all {
		if v.kind != "view" {
			n += countMatching(func(other visit) bool { return other.kind != v.kind && v.at.Sub(other.at) <= windowSize })(before[v.user])
			before[v.user] = append(before[v.user], v)
		}
	}
	return n
}

// countPurchases counts the buys that follow an unmatched cart of the same user within windowSize.
func countPurchases(all []visit) (n int) {
	carts := map[int]time.Time{}
	for _, v := range all {
		if v.kind == "cart" {
			carts[v.user] = v.at
		} else if v.kind == "buy" && v.at.Sub(carts[v.user]) <= windowSize {
			delete(carts, v.user)
			n++
		}
	}
	return n
}

// runBolts times each ready bolt with one task, from the first POST until its last result is out.
func runBolts(ctx context.Context, b *bench) error {
	cases, err := selectByName(boltCases, b.bolts)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(cases, func(c boltCase) bool { return c.name == "shell" }) && testserver.CheckPystorm() != nil {
		return testserver.CheckPystorm()
	}
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer api.Close()
	script, err := filepath.Abs("../examples/python-bolt/split.py")
	if err != nil {
		return err
	}
	settings := fmt.Sprintf("    fields: [id, user, kind, amount, ts, text, tags]\n"+
		"destinations: {api: {url: %q}}\nprograms: {split: {command: [python3, %q], conf: {shortest: 1}}}\n", api.URL, script)

	all := generateVisits(b.seed, b.events)
	printTableHeader(fmt.Sprintf("Ready bolts: %s events of %s users, from POST to the last result", formatInteger(float64(b.events)), formatInteger(userCount)),
		"bolt", "events/s", "slowest and fastest round", "peak resident memory, MiB")
	for _, c := range cases {
		var rounds []round
		for n := 1; n <= b.rounds; n++ {
			r, err := runInTempDir(b, func(dir string) (round, error) { return c.measure(ctx, b, dir, settings, all) })
			if err != nil {
				return fmt.Errorf("%s: %w", c, err)
			}
			log.Printf("%s, round %d: %s events a second", c, n, formatInteger(r.rate))
			rounds = append(rounds, r)
		}
		rates := collectSeries(rounds, getRate)
		printRow(fmt.Sprintf("`%s`: %s", c, c.description), formatInteger(rates.median()), rates.formatRange(), formatInteger(slices.Max(collectSeries(rounds, getMemory))))
	}
	return nil
}

func (c boltCase) measure(ctx context.Context, b *bench, dir, settings string, all []visit) (r round, err error) {
	ctx, cancel := context.WithTimeout(ctx, rowsTimeout)
	defer cancel()
	g, err := startWithRoute(ctx, b, dir, "in", settings, "bolts:\n  "+c.bolts)
	if err != nil {
		return r, err
	}
	defer g.Kill()
	events, expected := make([]string, len(all)), c.countResults(all)
	for i, v := range all {
		events[i] = v.String()
	}
	startTime := time.Now()
	// One sender keeps the events in order, on which the results of the bolts with state depend.
	if err := g.deliverTo(ctx, "/in", "in", events, load{2000, 1}); err != nil {
		return r, err
	}
	if c.name == "count" {
		err = g.waitForSum(ctx, "counts", expected)
	} else {
		err = g.waitForValue(ctx, "the number of results", expected, func() (float64, error) {
			return g.readMetric(ctx, `headgate_executed_total{bolt="drop",topology="in"}`)
		})
	}
	if err != nil {
		return r, err
	}
	r.rate = float64(len(events)) / time.Since(startTime).Seconds()
	r.memory, err = g.readPeakMemory()
	return r, err
}
