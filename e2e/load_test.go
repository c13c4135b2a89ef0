package e2e

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	senderCount = 8
	// requestInterval is the minimum time between one sender's requests. It keeps the backlog small enough to drain
	// quickly.
	requestInterval = 5 * time.Millisecond
)

var errRejected = errors.New("refused")

// loadGenerator posts activities continuously, whether or not the gateway is up. It never retries a request.
type loadGenerator struct {
	gateway  *gateway
	accepted atomic.Int64 // activities
	stop     func()

	mu   sync.Mutex
	sent []request
}

// request records one POST. Each of its activities has a unique object.
type request struct {
	objects []string
	err     error // nil for a 201
}

func startLoad(g *gateway) *loadGenerator {
	ctx, cancel := context.WithCancel(g.t.Context())
	var running sync.WaitGroup
	l := &loadGenerator{gateway: g, stop: func() { cancel(); running.Wait() }}
	g.t.Cleanup(l.stop)
	for sender := range senderCount {
		running.Go(func() {
			tick := time.Tick(requestInterval)
			for n := 0; ctx.Err() == nil; n++ {
				l.send(fmt.Sprintf("%d-%d", sender, n), 1+n%4)
				<-tick
			}
		})
	}
	return l
}

func (l *loadGenerator) send(name string, size int) {
	var r request
	var body []byte
	for i := range size {
		r.objects = append(r.objects, fmt.Sprintf("%s-%d", name, i))
		body = fmt.Appendf(body, `{"actor":"user-%d","verb":"verb-%d","object":%q}`+"\n", i, size, r.objects[i])
	}
	if _, r.err = l.gateway.post("/activity.json", body); r.err == nil {
		l.accepted.Add(int64(size))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent = append(l.sent, r)
}

// waitForAccepted returns once n more activities have got a 201.
func (l *loadGenerator) waitForAccepted(n int) {
	l.gateway.t.Helper()
	target := l.accepted.Load() + int64(n)
	l.gateway.waitUntil(func() error {
		if remaining := target - l.accepted.Load(); remaining > 0 {
			return fmt.Errorf("still waiting for %d more activities to get a 201", remaining)
		}
		return nil
	})
}

// waitForStored returns once activities are reaching the store.
func (l *loadGenerator) waitForStored() {
	l.gateway.t.Helper()
	l.gateway.waitUntil(func() error {
		accepted := l.accepted.Load()
		if stored := accepted - int64(l.gateway.readBacklog()); stored < 200 {
			return errors.New("too few activities are stored yet")
		}
		return nil
	})
}

// verify stops the load and lets the gateway drain. Every activity that got a 201 must then be in
// the table and in the counts exactly once, and any other request must be there whole or not at all.
func (l *loadGenerator) verify() {
	t := l.gateway.t
	t.Helper()
	l.stop()
	l.gateway.drain()
	copies := map[string]int{}
	rows, counts := map[string]string{}, map[string]int{}
	for _, row := range l.gateway.query("SELECT actor, verb, object FROM activities") {
		copies[row["object"]]++
		counts[row["actor"]+" "+row["verb"]]++
		rows[row["actor"]+" "+row["verb"]] = fmt.Sprint(counts[row["actor"]+" "+row["verb"]])
	}
	totals := map[string]string{}
	for _, row := range l.gateway.query(`SELECT "key", name, CAST(value AS text) AS total FROM activity_counts`) {
		totals[row["key"]+" "+row["name"]] += row["total"]
	}
	require.Equal(t, rows, totals, "activity_counts is a count over activities")
	stored, unconfirmed := len(copies), 0
	for _, r := range l.sent {
		expected, outcome := 1, "got a 201"
		if r.err != nil {
			expected, outcome = min(1, copies[r.objects[0]]), fmt.Sprintf("failed with %q", r.err)
			unconfirmed += expected
		}
		for _, object := range r.objects {
			if copies[object] != expected {
				t.Fatalf("event %s %s, and is in the table %d times instead of %d", object, outcome, copies[object], expected)
			}
			delete(copies, object)
		}
	}
	require.Empty(t, copies, "rows that nobody sent")
	t.Logf("%d rows; %d activities got a 201, and %d requests were stored but lost their reply", stored, l.accepted.Load(), unconfirmed)
}

// listRejections returns the replies that were not a 201.
func (l *loadGenerator) listRejections() (errs []error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.sent {
		if errors.Is(r.err, errRejected) {
			errs = append(errs, r.err)
		}
	}
	return errs
}
