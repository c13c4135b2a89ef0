package fraud

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/headgate"
	"example.com/headgate/headgatetest"
)

func TestOnlyALargePaymentAfterABreakInRaisesAnAlert(t *testing.T) {
	g := headgatetest.Start(t, headgate.New(), headgatetest.Config("headgate.yaml"))
	g.Post("/logins", `{"user":"ada","ok":false} {"user":"ada","ok":false} {"user":"bob","ok":false} {"user":"bob","ok":true}`)
	g.Restart()
	g.Post("/logins", `{"user":"ada","ok":false} {"user":"ada","ok":true,"country":"NZ"}`)
	g.Post("/payments", `{"id":"p1","user":"ada","amount":900} {"id":"p2","user":"ada","amount":9} {"id":"p3","user":"bob","amount":900}`)

	assert.Equal(t, []headgatetest.Row{{"user": "ada", "payment": "p1", "amount": int64(900), "country": "NZ"}},
		g.Rows("SELECT user, payment, amount, country FROM alerts"))
	assert.Empty(t, g.DeadLetters())
}
