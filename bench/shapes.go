package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// inputShape is one case of the shapes suite: a kind of input, and a topology on the stream "in".
type inputShape struct {
	name, title string
	bolts       string
	topologies  int // the number of copies of the topology
	events      int // at the usual size
	batch       int
	generate    func(b *bench, n int) ([]string, error)
}

func (s inputShape) String() string { return s.name }

const (
	writeTopology        = "bolts: {save: {use: write, from: in, with: {table: rows, key: entry, columns: {entry: meta.id}}}}"
	countByActorTopology = "bolts: {count: {use: count, from: in, with: {table: totals, key: actor, names: verb}}}"
)

var shapes = []inputShape{
	{"samples", "GitHub's webhook samples, to rows", writeTopology, 1, 1_000, 10, readSamples},
	{"100B", "events of 100 bytes, to rows", writeTopology, 1, 50_000, 100, withEventSize(100)},
	{"20KB", "events of 20 KB, to rows", writeTopology, 1, 2_000, 10, withEventSize(20_000)},
	{"1MB", "events of 1 MB, to rows", writeTopology, 1, 40, 1, withEventSize(1_000_000)},
	{"hot", "`count` of one hot key", countByActorTopology, 1, 200_000, 100, withKeys(func(int) int { return 1 })},
	{"distinct", "`count` with a new key in each event", countByActorTopology, 1, 200_000, 100, withKeys(func(n int) int { return n })},
	{"1", "filter, map and discard in 1 topology", flowBolts, 1, 200_000, 100, generateShapeActivities},
	{"50", "the same in each of 50 topologies", flowBolts, 50, 20_000, 100, generateShapeActivities},
}

func generateShapeActivities(b *bench, n int) ([]string, error) {
	return generateActivities(b.seed, n), nil
}

func withKeys(keys func(n int) int) func(*bench, int) ([]string, error) {
	return func(b *bench, n int) ([]string, error) {
		return assignActors(generateActivities(b.seed, n), keys(n)), nil
	}
}

func withEventSize(size int) func(*bench, int) ([]string, error) {
	return func(b *bench, n int) ([]string, error) {
		return repeatToLength(generatePaddedEvents(`{"actor":"ada"`, size, b.seed), n), nil
	}
}

func repeatToLength(events []string, n int) []string {
	return slices.Repeat(events, n/len(events)+1)[:n]
}

var errNoSamples = errors.New("there are no samples")

func readSamples(b *bench, n int) (events []string, err error) {
	paths, _ := filepath.Glob(filepath.Join(b.samples, "*.json")) // the pattern is valid
	for _, path := range paths {
		var line bytes.Buffer
		text, err := os.ReadFile(path)
		if err = errors.Join(err, json.Compact(&line, text)); err != nil {
			return nil, err
		}
		events = append(events, line.String())
	}
	if len(events) == 0 {
		return nil, errNoSamples
	}
	return repeatToLength(events, n), nil
}

// runShapes times each shape once at its usual size and once at ten times that, until every topology is done.
func runShapes(ctx context.Context, b *bench) error {
	chosen, err := selectByName(shapes, b.shapes)
	if err != nil {
		return err
	}
	printTableHeader("Other inputs: one round each, from POST to the last result", "input", "events", "events/s", "peak MiB", "at ten times as many, events/s", "peak MiB")
	for _, s := range chosen {
		row := []string{s.title, formatInteger(float64(s.events))}
		for _, n := range []int{s.events, 10 * s.events} {
			r, err := runInTempDir(b, func(dir string) (round, error) { return s.measure(ctx, b, dir, n) })
			if errors.Is(err, errNoSamples) {
				log.Printf("%s: %v in %s", s, err, b.samples)
			} else if err != nil {
				return fmt.Errorf("%s: %w", s, err)
			} else {
				row = append(row, formatInteger(r.rate), formatInteger(r.memory))
			}
		}
		if len(row) > 2 {
			printRow(row...)
		}
	}
	return nil
}

func (s inputShape) measure(ctx context.Context, b *bench, dir string, n int) (r round, err error) {
	ctx, cancel := context.WithTimeout(ctx, rowsTimeout)
	defer cancel()
	events, err := s.generate(b, n)
	if err != nil {
		return r, err
	}
	copies := map[string]string{}
	for i := 1; i < s.topologies; i++ {
		copies[fmt.Sprintf("topologies/copy%d.yaml", i)] = s.bolts
	}
	if err := writeFiles(dir, copies); err != nil {
		return r, err
	}
	g, err := startWithRoute(ctx, b, dir, "in", "", s.bolts)
	if err != nil {
		return r, err
	}
	defer g.Kill()
	startTime := time.Now()
	err = g.deliverTo(ctx, "/in", "in", events, load{s.batch, 8})
	for i := 1; err == nil && i < s.topologies; i++ {
		err = g.waitForEmptyBacklog(ctx, fmt.Sprint("copy", i))
	}
	if err != nil {
		return r, err
	}
	r.rate = float64(n) / time.Since(startTime).Seconds()
	if dead, err := g.readMetric(ctx, `headgate_dead_letters_kept{topology="in"}`); err != nil || dead > 0 {
		return r, errors.Join(err, fmt.Errorf("%.0f events are dead letters", dead))
	}
	r.memory, err = g.readPeakMemory()
	return r, err
}
