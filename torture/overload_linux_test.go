package torture

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startLoops starts n goroutines that each call f repeatedly until ctx ends.
func startLoops(ctx context.Context, group *sync.WaitGroup, n int, f func(i int)) {
	for i := range n {
		group.Go(func() {
			for ctx.Err() == nil {
				f(i)
			}
		})
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// sendSlowly holds a connection open. Depending on kind modulo 3, it sends nothing, incomplete headers, or a body at
// one byte per two seconds.
func (g *gateway) sendSlowly(ctx context.Context, kind int) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", g.listen)
	if err != nil {
		sleep(ctx, time.Second)
		return
	}
	defer conn.Close()
	head := "POST /in HTTP/1.1\r\nHost: " + g.listen + "\r\nContent-Length: 8000000\r\n"
	_, err = io.WriteString(conn, []string{"", head, head + "\r\n"}[kind%3])
	for err == nil && ctx.Err() == nil {
		if sleep(ctx, 2*time.Second); kind%3 == 2 {
			_, err = io.WriteString(conn, " ")
		}
	}
}

// runUnderLoad runs an overload next to a well-behaved client, and requires that most of that client's requests succeed
// and that memory stays bounded.
func runUnderLoad(t *testing.T, name string, startOverload func(context.Context, *gateway, *sync.WaitGroup)) {
	g := newGateway(t, nil, "")
	g.start()
	ctx, cancel := context.WithTimeout(t.Context(), *overload)
	defer cancel()
	var senders sync.WaitGroup
	startOverload(ctx, g, &senders)
	var latencies []time.Duration
	served := 0
	for ; ctx.Err() == nil; sleep(ctx, 50*time.Millisecond) {
		if len(latencies)%2 == 0 && strings.Contains(name, "clients") {
			client.CloseIdleConnections()
		}
		startTime := time.Now()
		if g.post(1, 0) == http.StatusCreated {
			served++
		}
		latencies = append(latencies, time.Since(startTime))
	}
	senders.Wait()
	t.Logf("%s: a peak of %.0f MiB; a well-behaved client got %d of %d served, the slowest reply in %v",
		name, g.readMemoryMiB("VmHWM"), served, len(latencies), slices.Max(latencies).Round(time.Millisecond))
	assert.Less(t, g.readMemoryMiB("VmHWM"), 512.0)
	assert.Greater(t, served, len(latencies)/2)
	require.Equal(t, http.StatusCreated, g.post(1, 0))
	g.verify(name)
	assert.Less(t, g.readMemoryMiB("VmHWM"), 512.0, "with the drain")
}

func TestStalledAndSlowClientsDoNotStarveOthers(t *testing.T) {
	runUnderLoad(t, fmt.Sprint(*connections, " slow clients"), func(ctx context.Context, g *gateway, senders *sync.WaitGroup) {
		startLoops(ctx, senders, *connections, func(i int) { g.sendSlowly(ctx, i) })
	})
}

func TestManyOfTheLargestBodiesAtOnceStayInBounds(t *testing.T) {
	runUnderLoad(t, "32 senders of 8 MiB bodies", func(ctx context.Context, g *gateway, senders *sync.WaitGroup) {
		startLoops(ctx, senders, 32, func(int) {
			if g.post(1, 8<<20-100) != http.StatusCreated {
				sleep(ctx, time.Second)
			}
		})
	})
}

// This test measures the gateway's throughput, and then sends requests at twice that rate without waiting for
// responses.
func TestTwiceTheLoadThatItCanTakeStaysInBounds(t *testing.T) {
	const padding, maxInFlight = 32 << 10, 5000
	runUnderLoad(t, "twice the load", func(ctx context.Context, g *gateway, senders *sync.WaitGroup) {
		senders.Go(func() {
			calibration, cancel := context.WithTimeout(ctx, *overload/5)
			defer cancel()
			var calibrating sync.WaitGroup
			startLoops(calibration, &calibrating, 64, func(int) { g.post(1, padding) })
			calibrating.Wait()
			rate, startTime, sent := float64(g.ledger.countAccepted())/(*overload/5).Seconds(), time.Now(), 0
			for waiting := make(chan struct{}, maxInFlight); ctx.Err() == nil; sleep(ctx, 5*time.Millisecond) {
				for ; sent < int(2*rate*time.Since(startTime).Seconds()) && ctx.Err() == nil; sent++ {
					waiting <- struct{}{}
					senders.Go(func() { g.post(1, padding); <-waiting })
				}
			}
			t.Logf("it took %.0f requests a second, and was offered %.0f", rate, float64(sent)/time.Since(startTime).Seconds())
		})
	})
}
