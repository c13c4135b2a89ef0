package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/headgate/internal/idempotency"
	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/pipeline"
	"example.com/headgate/wal"
)

const (
	keyedRateTarget   = 0.7 // of the plain rate
	keyedMemoryTarget = 400 // MiB
	// handlerSeconds is the length of each handler's one round.
	handlerSeconds  = 3
	discardTopology = "bolts:\n  drop: {use: discard, from: events}\n"
	// wrk.lua replaces each uniqueIDPlaceholder in a request with a new id of the same length.
	uniqueIDPlaceholder = "@@@@@@@@@@@@@@@@@@@@@@@@"
)

var keysLoad = load{1, 64}

// runKeys compares requests that have a token and a key with plain ones, and times each handler.
func runKeys(ctx context.Context, b *bench) error {
	var v targetReport
	err := b.withTempDir(func(dir string) error { return compareKeyed(ctx, b, dir, &v) })
	if err == nil {
		err = timeHandlers(ctx, b)
	}
	return errors.Join(err, v.print("Keys: targets"))
}

func compareKeyed(ctx context.Context, b *bench, dir string, v *targetReport) error {
	w, err := newWrk(b, generateActivities(b.seed, distinctEvents))
	if err != nil {
		return err
	}
	log.Printf("filling the index with %s keys", formatInteger(float64(b.keys)))
	if err := fillIndex(filepath.Join(dir, "keyed"), b.keys, b.seed); err != nil {
		return err
	}
	cases := []struct {
		name, options string
		headers       []string
		rounds        []round
	}{
		{name: "plain"},
		{name: "keyed", options: ", auth: {bearer: a-token-for-the-benchmark}",
			headers: []string{"Authorization: Bearer a-token-for-the-benchmark", "Idempotency-Key: " + uniqueIDPlaceholder}},
	}
	for n := range b.rounds * len(cases) {
		c := &cases[n%len(cases)]
		w.headers = c.headers
		r, err := measureRoute(ctx, b, filepath.Join(dir, c.name), w, "{path: /in, handler: activity, stream: events"+c.options+"}", "/in")
		if err != nil {
			return err
		}
		log.Printf("%s: %s events a second, p99 %.1f ms, %.0f MiB", c.name, formatInteger(r.rate), r.p99, r.memory)
		c.rounds = append(c.rounds, r)
	}
	printTableHeader(fmt.Sprintf("Keys: %s, %s keys in the index", keysLoad.title(), formatInteger(float64(b.keys))),
		"requests", "events/s", "slowest and fastest round", "p99, ms", "peak memory, MiB")
	for _, c := range cases {
		rates := collectSeries(c.rounds, getRate)
		printRow(c.name, formatInteger(rates.median()), rates.formatRange(), fmt.Sprintf("%.1f", collectSeries(c.rounds, getP99).median()), formatInteger(slices.Max(collectSeries(c.rounds, getMemory))))
	}
	plain, keyed := cases[0].rounds, cases[1].rounds
	v.atLeast("a bearer token and a new key: rate over the plain one", collectSeries(keyed, getRate).median()/collectSeries(plain, getRate).median(), keyedRateTarget)
	v.atMost("peak resident memory, worst round", slices.Max(collectSeries(keyed, getMemory)), keyedMemoryTarget, "%.0f MiB")
	return nil
}

// measureRoute loads a gateway that has one route, and checks that no event was taken for a duplicate or rejected.
func measureRoute(ctx context.Context, b *bench, dir string, w wrk, route, path string) (r round, err error) {
	g, err := startGateway(ctx, b, dir, map[string]string{"headgate.yaml": "routes: [" + route + "]", "topologies/events.yaml": discardTopology})
	if err != nil {
		return r, err
	}
	defer g.Kill()
	if r.throughput, err = w.run(ctx, g.ingest+path, keysLoad); err != nil {
		return r, err
	}
	declared := strings.Replace(path, "track", "{call}", 1)
	stored, err := g.readMetric(ctx, fmt.Sprintf("headgate_accepted_total{route=%q}", declared))
	if err == nil && stored < r.requests {
		err = fmt.Errorf("%.0f requests stored %.0f events", r.requests, stored)
	}
	if err == nil {
		r.memory, err = g.readPeakMemory()
	}
	return r, err
}

// fillIndex creates a data directory whose index has n keys. The first 95% are added in sorted order, which quickly
// fills Pebble's lowest level as long use would. The rest are random, and fill the upper levels.
func fillIndex(dir string, n int, seed uint64) error {
	emptyLog, err := wal.Open(filepath.Join(dir, "data", "log"), wal.Options{})
	if err != nil {
		return err
	}
	defer emptyLog.Close()
	index, err := idempotency.Open(filepath.Join(dir, "data", "keys"), emptyLog, math.MaxInt64, slog.Default())
	if err != nil {
		return err
	}
	random, sortedKeyCount := rand.New(rand.NewPCG(seed, 1)), n-n/20
	key := requestmeta.Key{Expires: time.Now().Add(24 * time.Hour).Unix(), Reply: make([]byte, 11)}
	var batch []requestmeta.Key
	for i := 0; i < n && err == nil; i++ {
		high := random.Uint64()
		if i < sortedKeyCount {
			high = math.MaxUint64 / uint64(sortedKeyCount) * uint64(i)
		}
		binary.BigEndian.PutUint64(key.Digest[:], high)
		binary.BigEndian.PutUint64(key.Digest[8:], random.Uint64())
		if batch = append(batch, key); len(batch) == 10_000 || i == n-1 {
			_, err = index.Add(batch, func() (pipeline.ID, error) { return pipeline.ID{1}, nil })
			batch = batch[:0]
		}
	}
	return errors.Join(err, index.Close())
}

// handlerCases each have the start of an event, which padding brings to its size.
var handlerCases = []struct {
	handler, path, startAndWait string
	headers                     []string
}{
	{"json", "/in", `{"actor":"ada"`, nil},
	{"activity", "/in", `{"actor":"ada","verb":"view","object":"product:1"`, nil},
	{"webhook", "/in", `{"action":"opened"`, []string{"X-GitHub-Event: issues", "X-GitHub-Delivery: " + uniqueIDPlaceholder}},
	{"segment", "/in/track", `{"messageId":"` + uniqueIDPlaceholder + `","userId":"ada","event":"Viewed"`, nil},
	{"cloudevents", "/in", `{"specversion":"1.0","id":"` + uniqueIDPlaceholder + `","source":"/shop","type":"viewed"`, nil},
}

func timeHandlers(ctx context.Context, b *bench) error {
	seconds := min(b.seconds, handlerSeconds)
	printTableHeader(fmt.Sprintf("Handlers: %s, one round of %d s", keysLoad.title(), seconds), "handler", "200 bytes, events/s", "20 KB, events/s")
	for _, c := range handlerCases {
		row := []string{c.handler}
		for _, size := range []int{200, 20_000} {
			w, err := newWrk(b, generatePaddedEvents(c.startAndWait, size, b.seed))
			if err != nil {
				return err
			}
			w.seconds, w.headers = seconds, c.headers
			r, err := runInTempDir(b, func(dir string) (round, error) {
				return measureRoute(ctx, b, dir, w, "{path: /in, stream: events, handler: "+c.handler+"}", c.path)
			})
			if err != nil {
				return fmt.Errorf("%s: %w", c.handler, err)
			}
			row = append(row, formatInteger(r.rate))
		}
		printRow(row...)
	}
	return nil
}

// generatePaddedEvents returns 10 MB of events of one size, filled out with small fields of random text.
func generatePaddedEvents(start string, size int, seed uint64) (events []string) {
	random := rand.New(rand.NewPCG(seed, 2))
	for range 10_000_000 / size {
		event := []byte(start + `,"data":{`)
		for i := 0; len(event) < size-50; i++ {
			event = fmt.Appendf(event, `"field%d":"%016x",`, i, random.Uint64())
		}
		event = append(event, `"rest":"`...)
		events = append(events, string(event)+strings.Repeat("x", size-len(event)-3)+`"}}`)
	}
	return events
}
