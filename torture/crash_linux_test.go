package torture

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
)

// crashRepeatedly calls injectFault once per round, under load, at a random time after the first 201. Every fifth round
// it does so during startup instead. One round in four is long enough for checkpoints.
func (g *gateway) crashRepeatedly(rounds int, injectFault func()) {
	for round := range rounds {
		if round%5 == 4 {
			g.launch()
			time.Sleep(time.Duration(g.random.IntN(80)) * time.Millisecond)
			injectFault()
			continue
		}
		g.start()
		stop := g.startLoad(4, 0)
		g.waitForAccepted(1)
		time.Sleep(time.Duration(g.random.IntN([]int{40, 40, 100, 600}[round%4])) * time.Millisecond)
		injectFault()
		stop()
	}
}

func (g *gateway) newPowerCut(d *disk) func() {
	return func() { d.cutPower(); g.Kill(); d.powerOn() }
}

func TestPowerCutsLoseNothing(t *testing.T) {
	d := newDisk(t, 1024)
	g := newGateway(t, d, smallSegmentSettings)
	g.crashRepeatedly(*cuts, g.newPowerCut(d))
	g.start()
	g.verify(fmt.Sprint(*cuts, " power cuts"))
}

func TestPowerCutsExposeABuildThatDoesNotSync(t *testing.T) {
	d := newDisk(t, 1024)
	g := newGateway(t, d, "")
	original, err := filepath.Abs("../wal/sync_linux.go")
	require.NoError(t, err)
	g.write("sync.go", `package wal; import "os"; const syncCoversMappings = true; func syncData(*os.File) error { return nil }`)
	g.write("overlay.json", fmt.Sprintf(`{"Replace": {%q: %q}}`, original, filepath.Join(g.dir, "sync.go")))
	g.binary = testserver.Build(t, "nosync", "-overlay", filepath.Join(g.dir, "overlay.json"), "./cmd/gateway")
	g.crashRepeatedly(4, g.newPowerCut(d))
	g.start()
	g.waitUntilCaughtUp()
	lost := g.auditRows().lost
	t.Logf("4 power cuts with the sync removed: %d events acknowledged, %d lost", g.ledger.events.Load(), lost)
	require.Positive(t, lost)
}

func TestKillsLoseNothing(t *testing.T) {
	g := newGateway(t, nil, smallSegmentSettings)
	g.crashRepeatedly(*kills, func() { g.Kill() })
	g.start()
	g.verify(fmt.Sprint(*kills, " kills"))
}

func TestAFailedSyncNeverGetsA201(t *testing.T) {
	d := newDisk(t, 512)
	g := newGateway(t, d, smallSegmentSettings)
	for range *failedSyncs {
		g.start()
		stop := g.startLoad(4, 0)
		g.waitForAccepted(1 + g.random.IntN(100))
		d.cutPower()
		for range 20 {
			require.NotEqual(t, http.StatusCreated, g.post(1, 0))
		}
		stop()
		g.Kill()
		d.powerOn()
	}
	g.start()
	g.verify(fmt.Sprint(*failedSyncs, " failed disks"))
}
