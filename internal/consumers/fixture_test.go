package consumers_test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/consumers"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/internal/memlog"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/pipeline"
)

// fixture runs consumer "c" on the stream "in", under synctest. Each entry's payload starts with its number, from 1.
type fixture struct {
	*testing.T
	log         memlog.Log
	checkpoints statestore.Memory
	topology    *engine.Topology
	server      *httpserver.Server
	stop        func()
}

func runWithFixture(t *testing.T, o consumers.Options, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		r := &fixture{T: t}
		o.Streams, o.Tokens = []string{"in"}, []string{"secret"}
		spec, consumerRoutes, err := new(consumers.Set).Declare("c", o)
		require.NoError(t, err)
		r.topology, err = engine.Compile(spec, engine.Environment{Streams: []pipeline.Schema{{Name: "in"}}})
		require.NoError(t, err)
		r.server, err = httpserver.NewServer(consumerRoutes, httpserver.Options{Appender: &r.log})
		require.NoError(t, err)
		r.start()
		defer func() { r.stop(); time.Sleep(time.Minute) }()
		test(r)
	})
}

func (r *fixture) start() {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() { r.topology.Run(ctx, &r.log, &r.checkpoints, slog.New(slog.DiscardHandler)); close(ended) }()
	r.stop = func() { cancel(); <-ended }
	synctest.Wait()
}

func (r *fixture) add(n int) { r.addPadded(n, 0) }

func (r *fixture) addPadded(n, padding int) {
	for range n {
		r.log.Add("in", fmt.Sprintf(`{"n":%d,"pad":%q}`, r.log.End(), strings.Repeat("x", padding)), time.Now())
	}
	synctest.Wait()
}

func (r *fixture) send(ctx context.Context, name, token, body string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequestWithContext(ctx, http.MethodPost, consumers.Path("c", name), strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+token)
	r.server.ServeHTTP(reply, request)
	return reply
}

func call[Out any](ctx context.Context, r *fixture, name string, request any) (out Out) {
	body, err := json.Marshal(request)
	require.NoError(r, err)
	reply := r.send(ctx, name, "secret", string(body))
	require.Equal(r, http.StatusOK, reply.Code, reply.Body)
	require.NoError(r, json.Unmarshal(reply.Body.Bytes(), &out))
	return out
}

// open leases entries, and returns their numbers.
func (r *fixture) open(client string, maxEntries int, wait float64) (numbers []int) {
	for _, e := range call[consumers.Batch](r.Context(), r, "open", consumers.Open{Client: client, Max: maxEntries, Wait: wait}).Entries {
		var n int
		_, err := fmt.Sscanf(string(e.Payload[:min(len(e.Payload), 20)]), `{"n":%d`, &n)
		require.NoError(r, err)
		numbers = append(numbers, n)
	}
	return numbers
}

func ids(numbers ...int) (list []string) {
	for _, n := range numbers {
		list = append(list, memlog.EntryID(uint64(n)).String())
	}
	return list
}

func (r *fixture) ack(numbers ...int) int {
	return call[consumers.Settled](r.Context(), r, "ack", consumers.Ack{IDs: ids(numbers...)}).Count
}

func (r *fixture) fail(client string, numbers ...int) int {
	return call[consumers.Settled](r.Context(), r, "fail", consumers.Fail{Client: client, IDs: ids(numbers...), Error: "no"}).Count
}

// consumeAll acks or fails entries until none arrives for 10 s. It returns how often each entry was acked.
func (r *fixture) consumeAll(client string, shouldAck func(n int) bool) map[int]int {
	acked := map[int]int{}
	for batch := r.open(client, 0, 10); len(batch) > 0; batch = r.open(client, 0, 10) {
		for _, n := range batch {
			if shouldAck(n) {
				acked[n] += r.ack(n)
			} else {
				r.fail(client, n)
			}
		}
	}
	return acked
}

// waitForCursor waits for a checkpoint, and returns the saved cursor.
func (r *fixture) waitForCursor() int {
	time.Sleep(time.Second)
	return int(r.checkpoints.Cursor())
}
