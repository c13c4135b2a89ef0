package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"
)

// flowBolts filter, map and discard. peers/benthos.go and typed/main.go do the same.
const flowBolts = `bolts:
  large: {use: filter, from: in, with: {where: context.amount >= 100}}
  sale:  {use: map, from: large, with: {fields: {who: upper(actor), gross: context.amount * 1.2}}}
  drop:  {use: discard, from: sale}
`

var (
	flowLoad    = load{100, 16}
	flowBenthos = system{"benthos-flow", "Benthos: `unarchive`, two `mapping`s and `drop`", "no disk", activityPath, activityPath}
)

// runFlow compares a small topology in YAML, and in Go, with the same in Benthos.
func runFlow(ctx context.Context, b *bench) error {
	w, err := newWrk(b, generateActivities(b.seed, distinctEvents))
	inGo := *b
	if err == nil {
		inGo.gateway, err = b.build(ctx, ".", "./typed")
	}
	if err != nil {
		return err
	}
	candidates := []struct {
		title   string
		measure func(dir string) (round, error)
		rounds  []round
	}{
		{title: "Headgate, YAML", measure: func(dir string) (round, error) {
			g, err := startWithRoute(ctx, b, dir, "in", "", flowBolts)
			return measureFlow(ctx, w, g, err)
		}},
		{title: "Headgate, Go: a typed handler, `Filter` and `Map`", measure: func(dir string) (round, error) {
			g, err := startGateway(ctx, &inGo, dir, nil)
			return measureFlow(ctx, w, g, err)
		}},
		{title: flowBenthos.title, measure: func(dir string) (round, error) { return flowBenthos.measure(ctx, b, dir, w, flowLoad) }},
	}
	for n := range b.rounds * len(candidates) {
		c := &candidates[n%len(candidates)]
		r, err := runInTempDir(b, c.measure)
		if err != nil {
			return fmt.Errorf("%s: %w", c.title, err)
		}
		log.Printf("%s: %s events a second", c.title, formatInteger(r.rate))
		c.rounds = append(c.rounds, r)
	}
	printTableHeader("Filter, map and discard: "+flowLoad.title(), "system", "events/s", "slowest and fastest round")
	for _, c := range candidates {
		rates := collectSeries(c.rounds, getRate)
		printRow(c.title, formatInteger(rates.median()), rates.formatRange())
	}
	var v targetReport
	headgateResults := candidates[0].rounds
	v.atLeast("YAML: rate over Benthos", collectSeries(headgateResults, getRate).median()/collectSeries(candidates[2].rounds, getRate).median(), 2)
	v.atMost("YAML: peak resident memory, worst round", slices.Max(collectSeries(headgateResults, getMemory)), memoryTarget, "%.0f MiB")
	return v.print("Filter, map and discard: targets")
}

// measureFlow counts the time until the topology has no backlog too, since Benthos replies only when it is done.
func measureFlow(ctx context.Context, w wrk, g *gateway, startErr error) (r round, err error) {
	if startErr != nil {
		return r, startErr
	}
	defer g.Kill()
	if r.throughput, err = w.run(ctx, g.ingest+"/in", flowLoad); err != nil {
		return r, addLogTail(err, g.Process)
	}
	sent := time.Now()
	if err := g.waitForEmptyBacklog(ctx, "in"); err != nil {
		return r, err
	}
	events := r.requests * float64(flowLoad.events)
	r.rate = events / (events/r.rate + time.Since(sent).Seconds())
	dropped, err := g.readMetric(ctx, `headgate_executed_total{bolt="drop",topology="in"}`)
	if err == nil && dropped < 0.75*events {
		err = fmt.Errorf("%.0f of %.0f events passed the filter, which lets four in five through", dropped, events)
	}
	var memoryErr error
	r.memory, memoryErr = g.readPeakMemory()
	return r, errors.Join(err, memoryErr)
}
