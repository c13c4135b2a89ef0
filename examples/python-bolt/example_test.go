package pythonbolt

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/headgate"
	"example.com/headgate/headgatetest"
	"example.com/headgate/internal/testserver"
)

func TestWordsAreCountedAcrossARestart(t *testing.T) {
	testserver.Require(t, testserver.CheckPystorm())
	g := headgatetest.Start(t, headgate.New(), headgatetest.Config("headgate.yaml"))
	g.Post("/lines", `{"text":"To be, or"}`)
	g.Restart()
	g.Post("/lines", `{"text":"not a to be"}`)
	assert.Equal(t, []headgatetest.Row{{"totals": "be=2 not=1 or=1 to=2"}},
		g.Rows("SELECT group_concat(key || '=' || value, ' ' ORDER BY key) AS totals FROM counts"))
}
