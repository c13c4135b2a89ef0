package webhooks

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/headgate"
	"example.com/headgate/headgatetest"
)

func TestGitHubsLargestDeliveryIsStoredOnceAsAFormOrAsJSON(t *testing.T) {
	for _, name := range []string{"GITHUB_SECRET", "STRIPE_SECRET", "STANDARD_SECRET"} {
		t.Setenv(name, "demo")
	}
	g := headgatetest.Start(t, headgate.New(), headgatetest.Config("headgate.yaml"))
	deliver := func(body, contentType string) headgatetest.Reply {
		mac := hmac.New(sha256.New, []byte("demo"))
		mac.Write([]byte(body))
		return g.Post("/github", body, "Content-Type", contentType, "X-GitHub-Event", "push", "X-GitHub-Delivery", "d1",
			"X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	event := `{"note":"é & +","diff":"` + strings.Repeat("x", 25<<20) + `"}`
	assert.Equal(t, "1", deliver("payload="+url.QueryEscape(event), "application/x-www-form-urlencoded").Header.Get("Headgate-Count"))
	g.Restart()
	assert.Equal(t, "1", deliver(`{"note":"again"}`, "application/json").Header.Get("Headgate-Duplicates"))

	assert.Equal(t, []headgatetest.Row{{"type": "push", "delivery": "d1", "note": "é & +", "size": int64(len(event))}},
		g.Rows("SELECT type, delivery, substr(body, 10, 5) AS note, octet_length(body) AS size FROM deliveries"))
	assert.Empty(t, g.DeadLetters())
}
