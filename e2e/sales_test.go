package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// salesGenerator posts sales to two gateways, whether or not they are up. Half of its requests have an Idempotency-Key
// and are retried until one gateway accepts them; some of those are also sent to the other gateway. The rest are sent
// once.
type salesGenerator struct {
	t        *testing.T
	gateways []*gateway
	stop     func()

	mu                   sync.Mutex
	orders               []order
	accepted, duplicated int // sales
}

// order records one POST of sales.
type order struct {
	sales    []sale
	accepted bool
}

type sale struct {
	name, user, kind string
	amount           int
	at               time.Time
}

func startSalesGenerator(gateways []*gateway) *salesGenerator {
	t := gateways[0].t
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	s := &salesGenerator{t: t, gateways: gateways, stop: func() { cancel(); running.Wait() }}
	t.Cleanup(s.stop)
	for sender := range 4 {
		running.Go(func() {
			random, tick := rand.New(rand.NewPCG(uint64(sender), 0)), time.Tick(4*requestInterval)
			for n := 0; ctx.Err() == nil; n++ {
				s.sendOrder(random, fmt.Sprintf("%d-%d", sender, n))
				<-tick
			}
		})
	}
	return s
}

func (s *salesGenerator) sendOrder(random *rand.Rand, name string) {
	var o order
	var body []byte
	for i := range 1 + random.IntN(4) {
		e := sale{
			name: fmt.Sprintf("%s-%d", name, i), user: fmt.Sprint("u", random.IntN(50)), kind: fmt.Sprint("k", random.IntN(3)),
			amount: 1 + random.IntN(100), at: time.Now().Add(-time.Duration(random.IntN(1000)) * time.Millisecond),
		}
		o.sales = append(o.sales, e)
		body = fmt.Appendf(body, `{"name":%q,"user":%q,"kind":%q,"amount":%d,"at":%q}`+"\n", e.name, e.user, e.kind, e.amount, e.at.Format(time.RFC3339Nano))
	}
	to, duplicated := random.IntN(2), false
	if random.IntN(2) == 0 {
		o.accepted = s.post(to, "", body)
	} else {
		for ; !s.post(to, name, body) && s.t.Context().Err() == nil; to = 1 - to {
			time.Sleep(requestInterval)
		}
		o.accepted, duplicated = true, random.IntN(4) == 0 && s.post(1-to, name, body) // as if the reply had been lost
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.orders = append(s.orders, o); o.accepted {
		s.accepted += len(o.sales)
	}
	if duplicated {
		s.duplicated += len(o.sales)
	}
}

// post reports whether the gateway accepted the request. Any response other than 201 fails the test.
func (s *salesGenerator) post(gateway int, key string, body []byte) bool {
	request, _ := http.NewRequest(http.MethodPost, "http://"+s.gateways[gateway].listen+"/in", bytes.NewReader(body))
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return assert.Equal(s.t, http.StatusCreated, response.StatusCode)
}

// waitForAccepted returns once n more sales have got a 201.
func (s *salesGenerator) waitForAccepted(n int) {
	accepted := func() int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.accepted
	}
	target := accepted() + n
	require.Eventually(s.t, func() bool { return accepted() >= target }, waitTimeout, requestInterval)
}

// verify requires that each accepted sale is stored once, that every other request is stored completely or not at all,
// and that the counts and windows match the stored sales. It returns the number of stored sales.
func (s *salesGenerator) verify(worker *gateway) (stored int) {
	t := s.t
	copies := map[string]int{}
	for _, row := range worker.query("SELECT name FROM sales") {
		copies[row["name"]]++
	}
	byUser, byKind, windows := map[string]int{}, map[string]int{}, map[string][2]int{}
	for _, o := range s.orders {
		if !o.accepted && copies[o.sales[0].name] == 0 {
			continue
		}
		for _, e := range o.sales {
			require.Equal(t, 1, copies[e.name], "the rows of sale %s of user %s (accepted: %t)", e.name, e.user, o.accepted)
			stored++
			byUser[e.user]++
			byKind[e.kind] += e.amount
			window := fmt.Sprint(e.user, " ", e.at.Truncate(2*time.Second).UnixMilli())
			windows[window] = [2]int{windows[window][0] + 1, windows[window][1] + e.amount}
		}
	}
	require.Len(t, copies, stored, "rows")

	// Results leave the outbox after the offsets are committed, and the last windows have yet to end.
	worker.waitUntil(func() error {
		found := map[string][2]int{}
		for _, row := range worker.query("SELECT user, CAST(toUnixTimestamp(start) AS text) AS at, CAST(n AS text) AS n, CAST(total AS text) AS total FROM windows") {
			var n, total float64
			_, err := fmt.Sscan(row["n"]+" "+row["total"], &n, &total)
			require.NoError(t, err)
			found[row["user"]+" "+row["at"]] = [2]int{int(n), int(total)}
		}
		return errors.Join(compareTables("by_user", byUser, worker.readCounts("by_user")), compareTables("by_kind", byKind, worker.readCounts("by_kind")),
			compareTables("windows", windows, found))
	})
	return stored
}

func compareTables[V comparable](table string, expected, actual map[string]V) error {
	for key := range expected {
		if actual[key] != expected[key] {
			return fmt.Errorf("table %s has %v for %s, and should have %v", table, actual[key], key, expected[key])
		}
	}
	if !maps.Equal(expected, actual) {
		return fmt.Errorf("table %s has %d keys, and should have %d", table, len(actual), len(expected))
	}
	return nil
}
