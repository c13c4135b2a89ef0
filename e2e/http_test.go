package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"example.com/headgate/internal/testserver"
)

// writeConfig writes a headgate.yaml and one topology, and returns the path of headgate.yaml.
func writeConfig(t *testing.T, main, topology string) string {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "topologies"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "topologies", "outside.yaml"), []byte(topology), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "headgate.yaml"), []byte(main), 0o600))
	return filepath.Join(dir, "headgate.yaml")
}

// receiver is an HTTP destination that records the Idempotency-Key of every request, whatever status it returns.
type receiver struct {
	t       *testing.T
	address string
	server  *http.Server

	mu            sync.Mutex
	status        int
	rejectedCount int
	keys          map[string]string // by object
	delivered     map[string]string // objects, by key
}

func (r *receiver) listen() {
	listener, err := net.Listen("tcp", r.address)
	require.NoError(r.t, err)
	server := &http.Server{Handler: r}
	r.server = server
	r.t.Cleanup(func() { server.Close() })
	go func() { _ = server.Serve(listener) }()
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the gateway was killed
	}
	object, key := gjson.GetBytes(body, "object").Str, request.Header.Get("Idempotency-Key")
	r.mu.Lock()
	defer r.mu.Unlock()
	if before, seen := r.keys[object]; seen {
		assert.Equal(r.t, before, key, "the key of %s", object)
	}
	if r.keys[object] = key; r.status == http.StatusOK {
		r.delivered[key] = object
	} else {
		r.rejectedCount++
	}
	w.WriteHeader(r.status)
}

func (r *receiver) setStatus(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

func TestHTTPDeliversEverythingWithStableKeysThroughKillsAndOutages(t *testing.T) {
	ports, err := testserver.FindFreePorts(1)
	require.NoError(t, err)
	r := &receiver{t: t, address: fmt.Sprint("127.0.0.1:", ports[0]), status: http.StatusOK, keys: map[string]string{}, delivered: map[string]string{}}
	r.listen()
	// The second bolt's tuples have derived ids, which must be as stable as an entry's.
	g := startGateway(t, "--config", writeConfig(t, "destinations: {api: {url: 'http://"+r.address+"/?token=hunter2'}}", `bolts:
  pass: {use: filter, from: activities, parallelism: 2, with: {where: actor != nil}}
  call: {use: http, from: pass, parallelism: 2, with: {destination: api}}`))
	random, l := rand.New(rand.NewPCG(3, 4)), startLoad(g)
	for round := range 12 {
		l.waitForAccepted(1 + random.IntN(200))
		status := []int{http.StatusOK, http.StatusInternalServerError, http.StatusServiceUnavailable, 0}[round%4]
		if status == 0 {
			r.server.Close()
		} else {
			r.setStatus(status)
		}
		l.waitForAccepted(300)
		if round%3 != 0 { // the other outages end while the gateway runs
			require.Zero(t, g.sumMetric("headgate_dead_letters_total"))
			g.Kill()
			g.start()
		}
		if r.setStatus(http.StatusOK); status == 0 {
			r.listen()
		}
	}
	l.verify()

	r.mu.Lock()
	defer r.mu.Unlock()
	rows := g.query("SELECT object FROM activities")
	for _, row := range rows {
		require.Equal(t, row["object"], r.delivered[r.keys[row["object"]]], "what was delivered under its key")
	}
	assert.Len(t, r.delivered, len(rows))
	assert.Positive(t, r.rejectedCount)
	log, err := os.ReadFile(filepath.Join(g.dir, "gateway.log"))
	require.NoError(t, err)
	assert.Contains(t, string(log), "call failed and will be retried")
	assert.NotContains(t, string(log), "hunter2")
}
