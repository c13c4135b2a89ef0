package torture

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func (g *gateway) runOnEachTopology(command string) {
	for name := range topologies {
		g.runCommand(command, name)
	}
}

func TestADiskThatWeFillRefusesDrainsAndResumes(t *testing.T) {
	g := newGateway(t, newDisk(t, 384), "")
	g.start()
	g.runOnEachTopology("pause")
	g.waitUntil("the gateway rejects events", func() bool { return g.post(2, 1<<20) != http.StatusCreated })
	require.Contains(t, g.getStatus().Refusing, "free")
	g.runOnEachTopology("resume")
	stop := g.startLoad(4, 0)
	g.waitForAccepted(100)
	stop()
	g.verify("a disk filled by the log")
}

func TestADiskThatAnotherProgramFillsRefusesDrainsAndResumes(t *testing.T) {
	d := newDisk(t, 640)
	g := newGateway(t, d, "disk_budget: 64 MiB\n")
	g.start()
	stop := g.startLoad(4, 10*time.Millisecond)
	for round := range *fills {
		g.waitUntil("the ballast file exists", func() bool { found, _ := filepath.Glob(g.data + "/ballast"); return found != nil })
		g.waitForAccepted(1 + g.random.IntN(200))
		if round%2 == 1 { // restart on the full disk after a crash
			g.Kill()
		}
		free := d.fill()
		if round%2 == 1 {
			g.start()
		}
		g.waitUntil("the gateway rejects events", func() bool { return get(g.listen+"/readyz") == nil })
		require.Equal(t, http.StatusServiceUnavailable, g.post(1, 0))
		require.Empty(t, g.waitUntilCaughtUp())
		free()
		g.waitForAccepted(10)
	}
	stop()
	g.verify(fmt.Sprint(*fills, " fills by another program"))
}
