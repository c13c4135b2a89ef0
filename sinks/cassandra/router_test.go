package cassandra

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gocql/gocql"
	"github.com/stretchr/testify/assert"

	"example.com/headgate/sinks"
)

func TestAnUnresponsiveNodeIsTriedLastUntilItsPenaltyEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &router{HostSelectionPolicy: gocql.RoundRobinHostPolicy(), nodeCount: 3}
		hosts := make([]*gocql.HostInfo, 3)
		for i := range hosts {
			hosts[i] = new(gocql.HostInfo).SetConnectAddress(net.IPv4(127, 0, 0, byte(i+1)))
			r.AddHost(hosts[i])
		}
		pickFirstHosts := func() (picked []*gocql.HostInfo) {
			for range hosts {
				picked = append(picked, r.Pick(nil)().Info())
			}
			return picked
		}
		for i, host := range hosts {
			start := time.Now()
			time.Sleep(failoverTimeout)
			r.recordOutcome(host, start, time.Now(), context.DeadlineExceeded)
			assert.NotContains(t, pickFirstHosts(), host)
			assert.Equal(t, i == 0, r.canFailOver(), "only while most nodes answer")
		}
		assert.Equal(t, []*gocql.HostInfo{hosts[0], hosts[0], hosts[0]}, pickFirstHosts(), "when all are penalized, the one with the oldest timeout")
		time.Sleep(hostPenaltyDuration + time.Second)
		assert.ElementsMatch(t, hosts, pickFirstHosts())
	})
}

func TestEveryGatewaySendsAChangeOfSchemaToTheSameNode(t *testing.T) {
	change := new(gocql.Query).WithContext(context.WithValue(t.Context(), schemaChangeKey{}, true))
	for _, order := range []string{"abc", "cab", "bca"} {
		r := &router{HostSelectionPolicy: gocql.RoundRobinHostPolicy(), nodeCount: 3}
		for _, id := range order {
			host := new(gocql.HostInfo).SetConnectAddress(net.IPv4(127, 0, 0, byte(id)))
			host.SetHostID(string(id))
			r.AddHost(host)
		}
		for range 3 {
			assert.Equal(t, "a", r.Pick(change)().Info().HostID())
		}
	}
}

func TestOnlyIdempotentWritesFailOver(t *testing.T) {
	w := &writer{revision: &revision{listColumns: []int{1}}, rows: []sinks.Row{{Cells: []any{cell{}, nil}}, {Cells: []any{cell{}, cell{}}}}}
	assert.True(t, w.isIdempotent([]int{0}))
	assert.False(t, w.isIdempotent([]int{0, 1}), "a list")
	w.isNonIdempotent = true
	assert.False(t, w.isIdempotent([]int{0}))
}
