package torture

import (
	"bytes"
	"database/sql"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
	"uuid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"example.com/headgate/wal"
)

// requestLedger is the record, outside the gateway, of each request that was sent and of each 201.
type requestLedger struct {
	mu       sync.Mutex
	requests []request
	statuses map[int]int // response counts by status; 0 means no response
	events   atomic.Int64
}

type request struct {
	items int
	id    string // of its first entry, if it got a 201
}

func newLedger() *requestLedger { return &requestLedger{statuses: map[int]int{}} }

func (l *requestLedger) countAccepted() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.statuses[http.StatusCreated]
}

func getKey(request, item int) string { return fmt.Sprint("k", (request+item)%7) }

// post sends and records one request with the given number of items. The first item has padding incompressible bytes.
func (g *gateway) post(items, padding int) (status int) {
	l := g.ledger
	l.mu.Lock()
	n := len(l.requests)
	l.requests = append(l.requests, request{items: items})
	l.mu.Unlock()
	randomBytes := make([]byte, padding*3/4)
	_, _ = rand.NewChaCha8([32]byte{byte(n), byte(n >> 8)}).Read(randomBytes)
	var body []byte
	for item := range items {
		body, randomBytes = fmt.Appendf(body, `{"request":%d,"item":%d,"k":%q,"pad":"%s"}`+"\n", n, item, getKey(n, item), base64.StdEncoding.EncodeToString(randomBytes)), nil
	}
	var id string
	if response, err := client.Post("http://"+g.listen+"/in", "application/json", bytes.NewReader(body)); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		if status = response.StatusCode; status == http.StatusCreated {
			id = response.Header.Get("Headgate-Id")
			l.events.Add(int64(items))
		} else if assert.Equal(g.t, http.StatusServiceUnavailable, status) {
			assert.NotEmpty(g.t, response.Header.Get("Retry-After"))
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests[n].id = id
	l.statuses[status]++
	return status
}

// startLoad starts the given number of senders, each of which sleeps for interval between requests, until stop is
// called.
func (g *gateway) startLoad(senders int, interval time.Duration) (stop func()) {
	var stopped atomic.Bool
	var sending sync.WaitGroup
	for range senders {
		random := rand.New(rand.NewPCG(*seed, g.random.Uint64()))
		sending.Go(func() {
			for !stopped.Load() {
				padding := 100
				if random.IntN(12) == 0 {
					padding = random.IntN(400_000) // large enough to be fragmented, and to rotate segments quickly
				}
				if g.post(1+random.IntN(10), padding) != http.StatusCreated {
					time.Sleep(5 * time.Millisecond)
				}
				time.Sleep(interval)
			}
		})
	}
	stop = func() { stopped.Store(true); sending.Wait() }
	g.t.Cleanup(stop)
	return stop
}

func (g *gateway) waitForAccepted(n int) {
	g.t.Helper()
	expected := g.ledger.countAccepted() + n
	g.waitUntil(fmt.Sprint(n, " more requests are accepted"), func() bool { return g.ledger.countAccepted() >= expected })
}

func (g *gateway) query(statement string, onRow func(), columns ...any) {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(g.data, "results.db")+"?mode=ro&_busy_timeout=5000")
	require.NoError(g.t, err)
	defer db.Close()
	rows, err := db.Query(statement)
	if err != nil {
		require.ErrorContains(g.t, err, "no such table") // a missing table counts as empty
		return
	}
	defer rows.Close()
	for rows.Next() {
		require.NoError(g.t, rows.Scan(columns...))
		onRow()
	}
	require.NoError(g.t, rows.Err())
}

// auditResult has the differences between the stored rows and the ledger, and the counts and windows that the rows
// imply.
type auditResult struct {
	lost, duplicated, changed, partial int
	counts, windows                    map[string]int
}

func (g *gateway) auditRows() auditResult {
	a, requests := auditResult{counts: map[string]int{}, windows: map[string]int{}}, g.ledger.requests
	stored, seen := make([]int, len(requests)), map[[2]int]bool{}
	var id uuid.UUID
	var n, item int
	var key string
	g.query(`SELECT id, request, item, k FROM events`, func() {
		switch {
		case n >= len(requests) || item >= requests[n].items || key != getKey(n, item) || item == 0 && requests[n].id != "" && requests[n].id != id.String():
			a.changed++
		case seen[[2]int{n, item}]:
			a.duplicated++
		default:
			seen[[2]int{n, item}] = true
			stored[n]++
			received, _ := wal.IDTime(id)
			a.counts[key]++
			a.windows[fmt.Sprint(key, " ", received.Unix())]++
		}
	}, &id, &n, &item, &key)
	for n, r := range requests {
		if r.id != "" {
			a.lost += r.items - stored[n]
		} else if stored[n] != 0 && stored[n] != r.items {
			a.partial++
		}
	}
	return a
}

func (g *gateway) queryTotals(statement string) map[string]int {
	totals, key, n := map[string]int{}, "", 0
	g.query(statement, func() { totals[key] = n }, &key, &n)
	return totals
}

func (g *gateway) queryCounts() map[string]int {
	return g.queryTotals(`SELECT key, sum(value) FROM counts GROUP BY key`)
}

func (g *gateway) queryWindows() map[string]int {
	return g.queryTotals(`SELECT k || ' ' || unixepoch(start), n FROM windows`)
}

// verify requires each acknowledged event once, each other request whole or not at all, and counts and windows to match.
func (g *gateway) verify(fault string) {
	g.t.Helper()
	require.Empty(g.t, g.waitUntilCaughtUp(), "corruption")
	a := g.auditRows()
	g.t.Logf("%s: %d events acknowledged, %d lost, %d twice; replies %v", fault, g.ledger.events.Load(), a.lost, a.duplicated, g.ledger.statuses)
	require.Positive(g.t, g.ledger.events.Load())
	require.Equal(g.t, [4]int{}, [4]int{a.lost, a.duplicated, a.changed, a.partial}, "lost, twice, changed, and requests kept in part")
	require.Equal(g.t, a.counts, g.queryCounts(), "the counts")
	g.waitUntil("the last windows close", func() bool { return len(g.queryWindows()) >= len(a.windows) })
	if windows := g.queryWindows(); !maps.Equal(a.windows, windows) {
		g.waitUntil("late tuples have corrected their windows", func() bool { return maps.Equal(a.windows, g.queryWindows()) })
	}
	for _, t := range g.getStatus().Topologies {
		require.Equal(g.t, g.deadLetters, t.DeadLetters, "the dead letters of %s", t.Name)
	}
}
