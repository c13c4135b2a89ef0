package cli_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/cli"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/multilang"
	"example.com/headgate/internal/testserver"
	"example.com/headgate/internal/value"
)

// newConsumerGateway has a consumer in place of topology t.
func newConsumerGateway(t *testing.T) *testGateway {
	s := newTestGateway(t, "")
	require.NoError(t, os.Remove(s.path("topologies/t.yaml")))
	s.writeFile("token", "hunter2\r\n")
	s.writeFile("headgate.yaml", inRoute+`consumers: {t: {from: in, token: "${file:token}", attempts: 1, timeout: 1h}}`)
	return s
}

// spout is a running `gateway storm-spout`, for which the test acts as Storm.
type spout struct {
	*testGateway
	stdin  io.WriteCloser
	stdout *multilang.Reader
	exited chan int
}

func (s *testGateway) startSpout(args ...string) *spout {
	stdin, commands := io.Pipe()
	answers, stdout := io.Pipe()
	p := &spout{s, commands, multilang.NewReader(answers), make(chan int, 1)}
	if len(args) == 0 {
		args = []string{"http://" + s.listen + "/consumers/t"}
	}
	go func() {
		defer stdout.Close()
		p.exited <- cli.Main(context.Background(), config.App{}, append([]string{"storm-spout", "--token-file", s.path("token")}, args...), stdin, stdout, s.Output())
	}()
	s.Cleanup(func() { commands.Close() })
	pidDir := s.TempDir()
	pid := p.sendMessage(map[string]any{"conf": map[string]any{}, "pidDir": pidDir}).Pid
	assert.FileExists(s, filepath.Join(pidDir, strconv.Itoa(pid)))
	p.sendCommand("activate", "")
	return p
}

func (p *spout) sendMessage(message any) (answer multilang.Message) {
	if message != nil {
		text, err := multilang.Append(nil, message)
		require.NoError(p, err)
		_, err = p.stdin.Write(text)
		require.NoError(p, err)
	}
	require.NoError(p, p.stdout.Read(&answer))
	return answer
}

func (p *spout) sendCommand(command, id string) (answers []multilang.Message) {
	for m := p.sendMessage(map[string]string{"command": command, "id": id}); m.Command != "sync"; m = p.sendMessage(nil) {
		answers = append(answers, m)
	}
	return answers
}

// waitForTuples asks for tuples until there is one with each payload, and returns their ids.
func (p *spout) waitForTuples(payloads ...string) []string {
	ids := map[string]string{}
	p.waitUntil(func() bool {
		for _, m := range p.sendCommand("next", "") {
			var id, payload string
			if m.Command == "emit" {
				require.NoError(p, value.DecodeJSON(m.ID, &id))
				require.NoError(p, value.DecodeJSON(m.Tuple[3], &payload))
				assert.False(p, m.WantsTasks())
				ids[payload] = id
			}
		}
		return len(ids) >= len(payloads)
	})
	list := make([]string, len(payloads))
	for i, payload := range payloads {
		require.Contains(p, ids, payload)
		list[i] = ids[payload]
	}
	return list
}

func (p *spout) waitForError(words string) {
	p.waitUntil(func() bool {
		said := p.sendCommand("next", "")
		return len(said) == 1 && assert.Equal(p, "error", said[0].Command) && assert.Contains(p, said[0].Text, words)
	})
}

func TestStormsAcksAndFailsDecideWhenAnEntryIsDone(t *testing.T) {
	t.Parallel()
	s := newConsumerGateway(t)
	s.start()
	const bad, good = `{"text":"a\nend\n"}`, `{"n":12345678901234567890.50}`
	s.post(bad + good)
	first := s.startSpout()
	ids := first.waitForTuples(bad, good)
	first.stdin.Close()
	assert.Zero(t, <-first.exited)

	p := s.startSpout()
	assert.Equal(t, ids, p.waitForTuples(bad, good), "what a spout held when it ended comes again at once")
	s.post(`{}`)
	p.sendCommand("ack", p.waitForTuples(`{}`)[0])
	p.sendCommand("ack", ids[1])
	p.sendCommand("fail", ids[0])
	s.waitUntil(func() bool { return s.getStatus().DeadLetters == 1 })
	assert.Contains(t, s.mustRun("dead", "show", ids[0]), "a bolt of Storm failed its tuple")
	s.mustRun("dead", "redrive")
	p.sendCommand("ack", p.waitForTuples(bad)[0])
	s.waitForEmptyBacklog()
	assert.Zero(t, s.getStatus().DeadLetters)
}

func TestASpoutOutlastsReloadsAndRestartsOfItsGateway(t *testing.T) {
	t.Parallel()
	s := newConsumerGateway(t)
	p := s.startSpout()
	p.waitForError("connection refused")
	s.start()
	for i, change := range []func(){
		func() { s.writeFile("topologies/u.yaml", "bolts: {d: {use: discard, from: in}}"); s.mustRun("reload") }, // the consumer runs on
		func() { s.writeFile("token", "hunter3"); s.mustRun("reload") },                                          // it starts again
		func() { s.stop(); s.start() },
	} {
		change()
		event := fmt.Sprintf(`{"n":%d}`, i)
		s.post(event)
		p.sendCommand("ack", p.waitForTuples(event)[0])
		s.waitForEmptyBacklog()
	}
	assert.Equal(t, http.StatusUnauthorized, s.sendRequest(http.MethodPost, s.listen+"/consumers/t/ack", `{"ids":[]}`, "Authorization", "Bearer hunter2"))
}

func TestAConsumerHoldsTheLogUntilItIsForgotten(t *testing.T) {
	t.Parallel()
	s := newConsumerGateway(t)
	s.start()
	s.post(`{}`)
	s.waitUntil(func() bool { return s.getStatus().State == "waiting" })
	assert.Equal(t, "no client is asking for its entries", s.getStatus().Error)
	s.writeFile("headgate.yaml", "stock: true")
	s.mustRun("reload")
	assert.Equal(t, "removed", s.getStatus().State)
	assert.Contains(t, s.mustRun("forget", "t", "--yes"), "a backlog of 1 entries")
}

func TestASpoutReportsWhyItCannotReachItsConsumer(t *testing.T) {
	t.Parallel()
	s := newConsumerGateway(t)
	_, err := testserver.WriteCertificates(s.dir)
	require.NoError(t, err)
	s.writeFile("headgate.yaml", inRoute+"tls: {cert: node.pem, key: node.pem}\nconsumers: {t: {from: in, token: other}}")
	ctx, cancel := context.WithCancel(t.Context())
	exited := make(chan int)
	go func() {
		exited <- cli.Main(ctx, *handle.Pointer(s.app), s.appendCommonFlags([]string{"run"}), nil, s.Output(), s.Output())
	}()
	s.stop = func() { cancel(); <-exited }
	s.waitUntil(func() bool { return s.sendRequest(http.MethodGet, s.listen+"/healthz", "") != 0 })
	base := "https://" + strings.Replace(s.listen, "127.0.0.1", testserver.ServerName, 1)
	s.startSpout(base + "/consumers/t").waitForError("unknown authority")
	s.startSpout(base+"/consumers/t/", "--ca", s.path("ca.pem")).waitForError("the bearer token is wrong")
	s.startSpout(base+"/consumers/u", "--ca", s.path("ca.pem")).waitForError("no route answers /consumers/u/")
	assert.Contains(t, s.mustFail("storm-spout", base, "--token-file", s.path("token")), "the consumer's URL must be like")
	assert.Contains(t, s.mustFail("storm-spout", base+"/consumers/t"), "--token-file or HEADGATE_CONSUMER_TOKEN")
}
