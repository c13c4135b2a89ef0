package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const (
	vocabularySize = 50_000
	wordsPerLine   = 12 // on average
	// warmUps is the number of untimed passes over the text, during which the JVM compiles and each system first sees
	// the words.
	warmUps = 1

	wordCountTopology = `bolts:
  words: {use: split, from: lines, with: {list: 'split(text, " ")', as: word}}
  count: {use: count, from: words, with: {table: counts, key: word}}
`
)

// corpus is lines of text, and how often each word is in them.
type corpus struct {
	lines  []string
	totals map[string]int
	words  int
}

// newCorpus draws words by Zipf's law, as prose has them. The common ones are the short ones.
func newCorpus(seed uint64, lines int) corpus {
	random := rand.New(rand.NewPCG(seed, 1))
	words := make([]string, vocabularySize)
	for rank := range words {
		for n := rank + 1; n > 0; n /= 60 {
			words[rank] += string([]byte{"bdfgklmnprst"[n%12], "aeiou"[n%60/12]})
		}
	}
	zipf, c := rand.NewZipf(random, 1.07, 2.7, vocabularySize-1), corpus{totals: map[string]int{}}
	for range lines {
		line := make([]string, wordsPerLine/2+random.IntN(wordsPerLine+1))
		for i := range line {
			line[i] = words[zipf.Uint64()]
			c.totals[line[i]]++
		}
		c.lines, c.words = append(c.lines, strings.Join(line, " ")), c.words+len(line)
	}
	return c
}

// runWordCount times split and count by word, with acking, on Headgate and on Apache Storm.
func runWordCount(ctx context.Context, b *bench) error {
	c := newCorpus(b.seed, b.lines)
	computeRate := func(d time.Duration) float64 { return float64(c.words) / d.Seconds() }
	rounds, err := runInTempDir(b, func(dir string) ([]time.Duration, error) { return runHeadgateWordCount(ctx, b, dir, c) })
	if err != nil {
		return err
	}
	headgateResults := collectSeries(rounds, computeRate)
	rounds, err = runInTempDir(b, func(dir string) ([]time.Duration, error) { return runStormWordCount(ctx, b, dir, c) })
	if err != nil {
		return err
	}
	storm := collectSeries(rounds, computeRate)

	printTableHeader(fmt.Sprintf("Word count: %s words in %s lines, %s of them distinct",
		formatInteger(float64(c.words)), formatInteger(float64(len(c.lines))), formatInteger(float64(len(c.totals)))),
		"system", "words/s", "slowest and fastest round")
	printRow("Headgate: from POST, through the log and checkpoints, to totals in SQLite", formatInteger(headgateResults.median()), headgateResults.formatRange())
	printRow("Storm "+stormServer.Version+", acking on: from memory to totals in memory", formatInteger(storm.median()), storm.formatRange())
	var v targetReport
	v.atLeast("words a second, against Storm", headgateResults.median()/storm.median(), 2)
	return v.print("Word count: target")
}

// runHeadgateWordCount times each round from its first POST until the table holds its words, and checks the totals.
func runHeadgateWordCount(ctx context.Context, b *bench, dir string, c corpus) (rounds []time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, rowsTimeout)
	defer cancel()
	g, err := startWithRoute(ctx, b, dir, "lines", "", wordCountTopology)
	if err != nil {
		return nil, err
	}
	defer g.Kill()
	events := make([]string, len(c.lines))
	for i, line := range c.lines {
		events[i] = `{"text":"` + line + `"}`
	}
	passCount := warmUps + b.rounds
	for pass := 1; pass <= passCount; pass++ {
		startTime, before := time.Now(), g.readCPUSeconds(ctx)
		if err := g.deliverTo(ctx, "/lines", "lines", events, load{1000, rowsSenders}); err != nil {
			return nil, err
		}
		if err := g.waitForSum(ctx, "counts", pass*c.words); err != nil {
			return nil, err
		}
		elapsed := time.Since(startTime)
		rounds = append(rounds, elapsed)
		log.Printf("Headgate, pass %d: %s words a second, %.2f CPU microseconds each",
			pass, formatInteger(float64(c.words)/elapsed.Seconds()), 1e6*(g.readCPUSeconds(ctx)-before)/float64(c.words))
	}
	return rounds[warmUps:], g.checkTotals(ctx, "counts", c, passCount)
}

func (g *gateway) checkTotals(ctx context.Context, table string, c corpus, passCount int) error {
	stdout, err := g.query(ctx, "SELECT key || ' ' || sum(value) AS total FROM "+table+" GROUP BY key")
	if err != nil {
		return err
	}
	_, rows, _ := strings.Cut(stdout, "\n")
	return c.check("Headgate", rows, passCount)
}

// readCPUSeconds is the processor time that the gateway has used, or NaN.
func (g *gateway) readCPUSeconds(ctx context.Context) float64 {
	seconds, err := g.readMetric(ctx, "\nprocess_cpu_seconds_total")
	if err != nil {
		return math.NaN()
	}
	return seconds
}

// waitForSum waits until the counters in a table add up to want.
func (g *gateway) waitForSum(ctx context.Context, table string, expected int) error {
	return g.waitForValue(ctx, "the sum of "+table, expected, func() (float64, error) {
		stdout, err := g.query(ctx, "SELECT sum(value) AS n FROM "+table)
		if err != nil {
			return 0, err
		}
		return parseNumberAfter("", stdout)
	})
}

// check compares a system's totals, as lines of a word and a number, with those of some passes over the text.
func (c corpus) check(system, totals string, passCount int) error {
	actual := map[string]int{}
	for line := range strings.Lines(totals) {
		word, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		n, err := strconv.Atoi(number)
		if err != nil {
			return err
		}
		actual[word] += n
	}
	if !maps.EqualFunc(actual, c.totals, func(actual, expected int) bool { return actual == expected*passCount }) {
		return fmt.Errorf("the totals of %s are not those of %d passes over the text", system, passCount)
	}
	return nil
}
