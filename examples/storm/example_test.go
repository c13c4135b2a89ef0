package storm

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/headgate"
	"example.com/headgate/headgatetest"
)

func TestAnOrderIsAcceptedWithNoStormAndWaitsForIt(t *testing.T) {
	t.Setenv("HEADGATE_CONSUMER_TOKEN", "hunter2")
	g := headgatetest.Start(t, headgate.New(), headgatetest.Config("headgate.yaml"))
	g.Post("/orders", `{"number":9}`)
	reply := g.Post("/consumers/storm/open", `{"client":"test","wait":30}`, "Authorization", "Bearer hunter2")
	assert.Contains(t, reply.Body, `"payload":{"number":9}`)
}
