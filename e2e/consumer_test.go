package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/consumers"
	"example.com/headgate/internal/testserver"
)

// callConsumer makes a request of consumer c.
func (g *gateway) callConsumer(ctx context.Context, name string, arguments, reply any) error {
	body, err := json.Marshal(arguments)
	require.NoError(g.t, err)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+g.listen+consumers.Path("c", name), bytes.NewReader(body))
	require.NoError(g.t, err)
	request.Header.Set("Authorization", "Bearer hunter2")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	require.Equal(g.t, http.StatusOK, response.StatusCode)
	return json.NewDecoder(response.Body).Decode(reply)
}

// leaseEntries waits until it has n entries, and returns their ids.
func (g *gateway) leaseEntries(client string, n int) (ids []string) {
	for len(ids) < n {
		var batch struct{ Entries []struct{ ID string } }
		require.NoError(g.t, g.callConsumer(g.t.Context(), "open", consumers.Open{Client: client, Max: n - len(ids), Wait: 30}, &batch))
		require.NotEmpty(g.t, batch.Entries)
		for _, e := range batch.Entries {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

func TestConsumerAcksSurviveKillAndPendingEntriesAreRedelivered(t *testing.T) {
	p := newProject(t, "", nil)
	require.NoError(t, os.WriteFile(p.getConfigPath(), []byte(`routes: [{path: /in, handler: json, stream: in}]
consumers: {c: {from: in, token: hunter2, timeout: 1h}}`), 0o600))
	g := p.start()
	g.send(formatNumberedEvents(0, 10))
	ids := g.leaseEntries("a", 10)
	require.NoError(t, g.callConsumer(t.Context(), "ack", consumers.Ack{IDs: ids[:6]}, new(any)))

	// The two seconds until this client disconnects also allow a checkpoint.
	shortCtx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	require.ErrorIs(t, g.callConsumer(shortCtx, "watch", consumers.Watch{Client: "a"}, new(any)), context.DeadlineExceeded)
	assert.ElementsMatch(t, ids[6:], g.leaseEntries("b", 4))

	g.Kill()
	g.start()
	drain := exec.CommandContext(t.Context(), testserver.BuildGateway(t), append([]string{"drain"}, g.flags...)...)
	require.NoError(t, drain.Start())
	g.waitUntil(func() error {
		if _, err := get("http://" + g.listen + "/readyz"); err == nil {
			return errors.New("the drain has not begun")
		}
		return nil
	})
	assert.Equal(t, ids[6:], g.leaseEntries("b", 4), "a drain waits for the clients")
	require.NoError(t, g.callConsumer(t.Context(), "ack", consumers.Ack{IDs: ids[6:]}, new(any)))
	require.NoError(t, drain.Wait())
	require.Zero(t, g.ExitCode())
	assert.NotContains(t, g.Log(), "hunter2")
}
