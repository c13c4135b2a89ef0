package e2e

import (
	"bufio"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"example.com/headgate/internal/testserver"
)

func TestAcceptedEventsSurviveTwentyKillsExactlyOnce(t *testing.T) {
	testserver.SkipIfShort(t)
	killTwentyTimes := func(g *gateway) {
		random := rand.New(rand.NewPCG(1, 2))
		l := startLoad(g)
		for round := range 20 {
			l.waitForAccepted(1 + random.IntN(400))
			g.Kill()
			if round%4 == 0 { // kill it again during recovery
				g.launch()
				time.Sleep(time.Duration(random.IntN(80)) * time.Millisecond)
				g.Kill()
			}
			g.start()
		}
		l.waitForAccepted(1)
		l.verify()
	}
	t.Run("SQLite", func(t *testing.T) { killTwentyTimes(startGateway(t)) })
	t.Run("Cassandra", func(t *testing.T) { killTwentyTimes(startGateway(t, "--store", cassandra.Node(t).URL("kills"))) })
}

func TestACassandraOutageDelaysEventsAndLosesNone(t *testing.T) {
	node := cassandra.Node(t)
	g := startGateway(t, "--store", node.URL("outages"))
	l := startLoad(g)
	l.waitForStored()
	node.Shutdown()
	l.waitForAccepted(500)
	assert.Positive(t, g.readBacklog())
	require.NoError(t, node.Start(t.Context()))
	l.verify() // the same gateway process has reconnected
	assert.Empty(t, l.listRejections())
}

func TestTheGatewayStartsWhileCassandraIsDown(t *testing.T) {
	node := cassandra.Node(t)
	g := startGateway(t, "--store", node.URL("restarts"))
	l := startLoad(g)
	l.waitForStored()
	node.Kill() // in the middle of writes
	l.waitForAccepted(200)
	require.Zero(t, g.sumMetric("headgate_dead_letters_total"))
	g.Kill()

	g.start()
	l.waitForAccepted(500)
	late := startGateway(t, "--store", node.URL("unmade")) // this gateway's keyspace does not exist yet
	lateLoad := startLoad(late)
	lateLoad.waitForAccepted(100)
	lateLoad.stop()
	l.stop()
	assert.Positive(t, g.readBacklog())

	require.NoError(t, node.Start(t.Context()))
	l.verify()
	lateLoad.verify()
	assert.Empty(t, append(l.listRejections(), lateLoad.listRejections()...))
}

func TestSIGTERMCompletesRequestsAndExitsWhileStoreHangs(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) {
		g := startGateway(t)
		terminateWhileHung(g, func() func() {
			db, err := sql.Open("sqlite", filepath.Join(g.dir, "data", "results.db")+"?_busy_timeout=60000&_txlock=immediate")
			require.NoError(t, err)
			lock, err := db.Begin()
			require.NoError(t, err)
			return func() { _ = lock.Rollback(); db.Close() }
		})
	})
	t.Run("Cassandra", func(t *testing.T) {
		node := cassandra.Node(t)
		terminateWhileHung(startGateway(t, "--store", node.URL("hangs")), func() func() {
			node.Signal(syscall.SIGSTOP)
			return func() { node.Signal(syscall.SIGCONT) }
		})
	})
}

func terminateWhileHung(g *gateway, hang func() (resume func())) {
	t := g.t
	_, err := g.post("/events/first", []byte(`{}`))
	require.NoError(t, err)
	g.drain() // so the store is connected

	resume := hang()
	defer resume()
	l := startLoad(g)
	l.waitForAccepted(200)
	require.Positive(t, g.readBacklog())

	// 100 Continue shows that the gateway has begun this request, and waits for its body.
	const body = `{"n":1}`
	conn, err := net.Dial("tcp", g.listen)
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(waitTimeout)))
	replies := bufio.NewReader(conn)
	expect := func(status int) {
		response, err := http.ReadResponse(replies, nil)
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, status, response.StatusCode)
	}
	fmt.Fprintf(conn, "POST /events/slow HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", g.listen, len(body))
	expect(http.StatusContinue)

	g.terminate(func() {
		g.waitUntil(func() error {
			if _, err := get("http://" + g.listen + "/readyz"); err == nil {
				return fmt.Errorf("%s still takes requests", g.listen)
			}
			return nil
		})
		fmt.Fprint(conn, body)
		expect(http.StatusCreated)
	})

	resume()
	g.start()
	l.verify()
	assert.ElementsMatch(t, []map[string]string{{"name": "first"}, {"name": "slow"}}, g.query("SELECT name FROM events"))
}
