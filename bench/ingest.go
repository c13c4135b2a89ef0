package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
)

// distinctEvents is how many events wrk cycles through: 23 MB, far more than a compressor's window.
const distinctEvents = 100_000

var loads = []load{{1, 1}, {1, 64}, {1, 256}, {100, 16}}

// rateTargets are the minimum ratios of Headgate's rate to a peer's rate.
var rateTargets = []struct {
	load          load
	peer          system
	countPerVisit float64
}{
	{load{1, 1}, redis, 1},
	{load{1, 64}, redis, 1.25},
	{load{1, 64}, jetStream, 3},
	{load{1, 64}, nsq, 1},
	{load{1, 64}, benthos, 1},
	{load{1, 256}, redis, 1.15},
	{load{1, 256}, echo, 0.75},
	{load{100, 16}, redis, 2},
}

// The other targets, each an upper bound.
var p99Load = load{1, 64}

const (
	p99Target     = 1   // times Redis's, under p99Load
	memoryTarget  = 200 // MiB
	backlogTarget = 1   // seconds
)

// hasTarget reports whether s is Headgate or has a rate target under l. Only those systems run under loads other than
// p99Load.
func hasTarget(s system, l load) bool {
	for _, t := range rateTargets {
		if t.load == l && t.peer == s {
			return true
		}
	}
	return s == headgate
}

// results holds the rounds of each system under one load.
type results map[system][]round

func getRate(r round) float64    { return r.rate }
func getP99(r round) float64     { return r.p99 }
func getMemory(r round) float64  { return r.memory }
func getBacklog(r round) float64 { return r.backlog }

// runIngest compares how fast the systems accept events.
func runIngest(ctx context.Context, b *bench) error {
	loads, loadsErr := selectByName(loads, b.loads)
	systems, systemsErr := selectByName(systems, b.systems)
	w, err := newWrk(b, generateActivities(b.seed, distinctEvents))
	if slices.Contains(systems, redis) {
		err = errors.Join(err, checkInstalled("redis-server"))
	}
	if err := errors.Join(loadsErr, systemsErr, err); err != nil {
		return err
	}

	var v targetReport
	for _, l := range loads {
		supported := slices.DeleteFunc(slices.Clone(systems), func(s system) bool { return s.getPath(l) == "" || l != p99Load && !hasTarget(s, l) })
		actual := results{}
		for n := range b.rounds {
			for i := range supported {
				s := supported[(i+n)%len(supported)] // each round starts with another system
				r, err := runInTempDir(b, func(dir string) (round, error) { return s.measure(ctx, b, dir, w, l) })
				if err != nil {
					return fmt.Errorf("%s under %s: %w", s, l, err)
				}
				log.Printf("%s, round %d: %s took %s events a second, p99 %.1f ms", l, n+1, s, formatInteger(r.rate), r.p99)
				actual[s] = append(actual[s], r)
			}
		}
		actual.print(fmt.Sprintf("Ingest: %s, %d s a round", l.title(), b.seconds), supported)
		actual.checkTargets(&v, l)
	}
	return v.print("Ingest: targets")
}

func (actual results) print(title string, systems []system) {
	printTableHeader(title, "system", "synced before the reply", "events/s", "slowest and fastest round", "p99, ms", "Headgate's rate over it")
	for _, s := range systems {
		rates, ratio := collectSeries(actual[s], getRate), ""
		if s != headgate && actual[headgate] != nil {
			ratio = fmt.Sprintf("%.2fx", actual.ratio(s, getRate))
		}
		printRow(s.title, s.synced, formatInteger(rates.median()), rates.formatRange(), fmt.Sprintf("%.1f", collectSeries(actual[s], getP99).median()), ratio)
	}
}

// ratio is Headgate's median over the peer's.
func (actual results) ratio(peer system, measurement func(round) float64) float64 {
	return collectSeries(actual[headgate], measurement).median() / collectSeries(actual[peer], measurement).median()
}

// checkTargets checks each target for which both sides ran.
func (actual results) checkTargets(v *targetReport, l load) {
	if actual[headgate] == nil {
		return
	}
	for _, t := range rateTargets {
		if t.load == l && actual[t.peer] != nil {
			v.atLeast(l.title()+": rate over "+t.peer.title, actual.ratio(t.peer, getRate), t.countPerVisit)
		}
	}
	if l == p99Load && actual[redis] != nil {
		v.atMost(l.title()+": p99 over "+redis.title, actual.ratio(redis, getP99), p99Target, "%.2fx")
	}
	v.atMost(l.title()+": peak resident memory, worst round", slices.Max(collectSeries(actual[headgate], getMemory)), memoryTarget, "%.0f MiB")
	v.atMost(l.title()+": backlog at the end, worst round", slices.Max(collectSeries(actual[headgate], getBacklog)), backlogTarget, "%.2f s")
}
