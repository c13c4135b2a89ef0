package main

import (
	"context"
	"time"
)

// idleUsage is an idle gateway's startup time in milliseconds, memory in MiB, and CPU use.
type idleUsage struct{ ready, memory, cpuPercent float64 }

// runIdle times the start of the stock gateway, on a new directory and after a kill, and then watches it do nothing.
func runIdle(ctx context.Context, b *bench) error {
	var fresh, killed []idleUsage
	for range b.rounds {
		err := b.withTempDir(func(dir string) error {
			for _, rounds := range []*[]idleUsage{&fresh, &killed} {
				r, err := measureIdleUsage(ctx, b, dir)
				if *rounds = append(*rounds, r); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	var v targetReport
	for i, rounds := range [][]idleUsage{fresh, killed} {
		when := []string{"on a new directory: ", "after a kill: "}[i]
		v.atMost(when+"ready in", collectSeries(rounds, func(r idleUsage) float64 { return r.ready }).median(), 300, "%.0f ms")
		v.atMost(when+"peak resident memory", collectSeries(rounds, func(r idleUsage) float64 { return r.memory }).median(), 80, "%.0f MiB")
		v.atMost(when+"share of a core", collectSeries(rounds, func(r idleUsage) float64 { return r.cpuPercent }).median(), 1, "%.2f%%")
	}
	return v.print("An idle gateway")
}

// measureIdleUsage measures an idle gateway. It then stores events and kills the gateway, so that the next start in dir
// is a crash recovery.
func measureIdleUsage(ctx context.Context, b *bench, dir string) (r idleUsage, err error) {
	g, err := startGateway(ctx, b, dir, nil)
	if err != nil {
		return r, err
	}
	defer g.Kill()
	r.ready = float64(g.ready.Milliseconds())
	time.Sleep(time.Second) // let the gateway preallocate its next segment
	before := g.readCPUSeconds(ctx)
	time.Sleep(time.Duration(b.seconds) * time.Second)
	r.cpuPercent = 100 * (g.readCPUSeconds(ctx) - before) / float64(b.seconds)
	if r.memory, err = g.readPeakMemory(); err != nil {
		return r, err
	}
	return r, g.deliver(ctx, generateActivities(b.seed, 10_000))
}
