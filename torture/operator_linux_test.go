package torture

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
)

func TestPoisonTupleFailsOnlyItself(t *testing.T) {
	t.Parallel()
	g := newGateway(t, nil, "")
	g.binary, g.deadLetters = testserver.Build(t, "poisoned", "./torture/testdata/poisoned"), 3
	for name, text := range topologies {
		g.write("topologies/"+name+".yaml", "timeout: 1s\n"+strings.ReplaceAll(text, "from: in", "from: victim")+"\n  victim: {use: victim, from: in}")
	}
	g.start()
	stop := g.startLoad(2, 20*time.Millisecond)
	for _, poison := range []string{"panic", "hang", "flood"} {
		g.waitForAccepted(10)
		response, err := client.Post("http://"+g.listen+"/in", "application/json", strings.NewReader(`{"poison":"`+poison+`"}`))
		require.NoError(t, err)
		response.Body.Close()
		require.Equal(t, http.StatusCreated, response.StatusCode)
	}
	g.waitForAccepted(10)
	stop()
	g.verify("a panic, a hang and a flood")
}

func TestASecondProcessIsRefusedAndHarmsNothing(t *testing.T) {
	g := newGateway(t, nil, smallSegmentSettings)
	g.start()
	stop := g.startLoad(2, 5*time.Millisecond)
	for range 5 {
		_, message, ok := g.tryCommand("run", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0")
		require.False(t, ok)
		require.Contains(t, message, "another process is using the data directory")
		g.waitForAccepted(10)
	}
	stop()
	g.verify("5 second processes")
}

func TestABackupUnderLoadHasEveryEarlierAcknowledgedEvent(t *testing.T) {
	const backups = 3
	g := newGateway(t, nil, smallSegmentSettings)
	for i := range backups {
		g.start()
		stop := g.startLoad(4, 5*time.Millisecond)
		g.waitForAccepted(100 + g.random.IntN(200))
		g.ledger.mu.Lock()
		before := append([]request(nil), g.ledger.requests...)
		g.ledger.mu.Unlock()
		backup := filepath.Join(g.dir, fmt.Sprint("backup", i))
		g.runCommand("backup", backup)
		g.waitForAccepted(20)
		stop()
		g.Kill()
		for n := range g.ledger.requests { // requests acknowledged after the backup began may be missing from it
			if r := &g.ledger.requests[n]; r.id != "" && (n >= len(before) || before[n].id == "") {
				r.id = ""
				g.ledger.events.Add(-int64(r.items))
			}
		}
		g.runCommand("restore", backup, "--yes")
		g.runCommand("log", "verify")
	}
	g.start()
	g.verify(fmt.Sprint(backups, " backups under load, each restored"))
}
