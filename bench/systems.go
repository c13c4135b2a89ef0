package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"example.com/headgate/internal/testserver"
)

// system is something that takes events over HTTP.
type system struct {
	name, title string
	synced      string // whether events are synced before the response
	// The paths for a single event and for newline-delimited events. batchPath is "" if the system accepts no batches.
	singlePath, batchPath string
}

func (s system) String() string { return s.name }

const activityPath = "/activity.json"

var (
	headgate  = system{"headgate", "Headgate", "yes", activityPath, activityPath}
	redis     = system{"redis", "Echo + Redis Streams, `appendfsync always`", "yes", activityPath, activityPath}
	jetStream = system{"jetstream", "Echo + JetStream, `SyncAlways`", "yes", activityPath, activityPath}

	syncedNSQ = system{"nsqd-sync", "nsqd, `sync-every 1`", "yes", "/pub?topic=activities", "/mpub?topic=activities"}
	nsq       = system{"nsqd", "nsqd, all on disk, default syncing", "no", "/pub?topic=activities", "/mpub?topic=activities"}
	benthos   = system{"benthos", "Benthos, `http_server` to `drop`", "no disk", activityPath, ""}
	echo      = system{"echo", "Echo handler that does nothing", "no disk", activityPath, ""}

	systems = []system{headgate, redis, jetStream, syncedNSQ, nsq, benthos, echo}
)

func (s system) getPath(l load) string {
	if l.events == 1 {
		return s.singlePath
	}
	return s.batchPath
}

// round is what one system did under one load.
type round struct {
	throughput
	// Only for Headgate:
	memory   float64 // MiB at the peak
	backlog  float64 // seconds, at the end
	bareRate float64 // the rate of a bare loop that inserts its rows
}

// measure starts the system afresh in dir, and loads it.
func (s system) measure(ctx context.Context, b *bench, dir string, w wrk, l load) (round, error) {
	if s == headgate {
		return measureHeadgate(ctx, b, dir, w, l)
	}
	peers, err := b.build(ctx, ".", "./peers")
	if err != nil {
		return round{}, err
	}
	if s == redis {
		server, err := startRedis(ctx, dir)
		if err != nil {
			return round{}, err
		}
		defer server.Kill()
	}
	addresses, err := findFreeAddresses(1)
	if err != nil {
		return round{}, err
	}
	url := "http://" + addresses[0] + s.getPath(l)
	peer, err := startAndWait(ctx, filepath.Join(dir, "peer.log"), peers, []string{s.name, addresses[0], dir}, func() error {
		_, err := sendRequest(ctx, http.MethodPost, url, "{}")
		return err
	})
	if err != nil {
		return round{}, err
	}
	defer peer.Kill()
	result, err := w.run(ctx, url, l)
	return round{throughput: result}, addLogTail(err, peer)
}

func measureHeadgate(ctx context.Context, b *bench, dir string, w wrk, l load) (r round, err error) {
	g, err := startGateway(ctx, b, dir, map[string]string{"topologies/activities.yaml": "bolts: {drop: {use: discard, from: activities}}\n"})
	if err != nil {
		return r, err
	}
	defer g.Kill()
	if r.throughput, err = w.run(ctx, g.ingest+activityPath, l); err != nil {
		return r, addLogTail(err, g.Process)
	}
	var backlogErr, memoryErr error
	r.backlog, backlogErr = g.readBacklog(ctx, "activities", "seconds")
	r.memory, memoryErr = g.readPeakMemory()
	return r, errors.Join(backlogErr, memoryErr)
}

// startRedis turns off snapshots and log rewriting, which would only slow Redis down in a short round.
func startRedis(ctx context.Context, dir string) (*testserver.Process, error) {
	socket := filepath.Join(dir, "redis.sock")
	return startAndWait(ctx, filepath.Join(dir, "redis.log"), "redis-server", []string{
		"--port", "0", "--unixsocket", socket, "--dir", dir, "--save", "",
		"--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0",
	}, func() error {
		_, err := os.Stat(socket)
		return err
	})
}

func addLogTail(err error, p *testserver.Process) error {
	if err != nil {
		return fmt.Errorf("%w; its log ends:\n%s", err, p.LogTail())
	}
	return nil
}
