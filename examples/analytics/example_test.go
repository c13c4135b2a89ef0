package analytics

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/headgate"
	"example.com/headgate/headgatetest"
)

func TestABatchIsNeverRefusedForOneMessageAndARetryAddsNothing(t *testing.T) {
	t.Setenv("WRITE_KEY", "demo")
	t.Setenv("REDACT_KEY", "key")
	g := headgatetest.Start(t, headgate.New(), headgatetest.Config("headgate.yaml"))
	const batch = `{"writeKey":"demo","context":{"ip":"192.0.2.1","locale":"en","app":"a"},"batch":[
		{"type":"track","messageId":"m1","userId":7,"event":"Paid","context":{"app":"b"},"writeKey":"demo"},
		{"type":"track","messageId":"m2","userId":"ada","context":{"ip":"192.0.2.1"}},
		{"type":"track","messageId":"m3","userId":"ada","event":"cut \ud83d","context":{"ip":"192.0.2.1"}}]}`
	for _, stored := range []int{1, 0} {
		reply := g.Post("/v1/batch", batch, "Idempotency-Key", "")
		assert.Equal(t, 200, reply.Status)
		assert.Len(t, reply.Emissions, stored)
		assert.JSONEq(t, `{"success":true,"rejected":[{"item":2,"field":"event","cause":"is required"},
			{"item":3,"cause":"has a key twice, or text that is not valid Unicode"}]}`, reply.Body)
		g.Restart()
	}
	assert.Equal(t, []headgatetest.Row{{"user_id": "7", "context": `{"app":"b","locale":"en"}`,
		"body": `{"type":"track","messageId":"m1","userId":7,"event":"Paid","context":{"app":"b"}}`}}, g.Rows("SELECT user_id, context, body FROM messages"))
	if dead := g.DeadLetters(); assert.Len(t, dead, 2) {
		assert.Equal(t, "POST /v1/{call}: item 2: event: is required", dead[0].Error)
		assert.NotContains(t, string(dead[0].Payload)+string(dead[1].Payload), "192.0.2.1")
	}
	assert.Equal(t, 200, g.Post("/v1/t", `{"writeKey":"demo","messageId":"m2","userId":"ada","event":"Paid"}`, "Content-Type", "text/plain").Status)
	assert.Equal(t, []headgatetest.Row{{"n": int64(2)}}, g.Rows("SELECT sum(value) AS n FROM event_counts"), "the corrected message counts")
}
