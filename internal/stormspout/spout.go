// Package stormspout is a spout for Apache Storm, over its multilang protocol, that leases a consumer's entries.
//
// Storm calls a spout synchronously, and kills one that responds slowly. So no response to Storm waits for the gateway:
// three background loops lease, ack and watch, and each retries while the gateway is unavailable.
package stormspout

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"example.com/headgate/internal/consumers"
	"example.com/headgate/internal/multilang"
)

// nextTimeout is how long the "next" command waits for entries. Without it, Storm would poll a thousand times a second.
const nextTimeout = 10 * time.Millisecond

// Options configures a spout.
type Options struct {
	// URL is the consumer's base URL, such as https://HOST:8080/consumers/NAME.
	URL   string
	Token func() (string, error)
	// CA, if set, is the path of a PEM file with the CA certificates to trust.
	CA    string
	Batch int
}

// command is a message from Storm: first the handshake, which has PidDir, and then commands.
type command struct {
	PidDir string `json:"pidDir"`
	Name   string `json:"command"`
	ID     string `json:"id"`
}

// emission emits a tuple of id, stream, received and payload. The payload is a JSON string, because Storm would round
// the numbers in an object and would need a serializer for it.
type emission struct {
	Command     string    `json:"command"`
	ID          string    `json:"id"`
	Tuple       [4]string `json:"tuple"`
	NeedTaskIDs bool      `json:"need_task_ids"`
}

type statusMessage struct {
	Command string `json:"command"`
	Text    string `json:"msg,omitzero"`
}

// Run serves Storm's commands until in is closed or ctx ends. The gateway then redelivers the unacked entries at once.
func Run(ctx context.Context, o Options, in io.Reader, out io.Writer) error {
	c, err := newClient(o)
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // the host name only helps an operator to identify the client
	session := startSession(c, fmt.Sprintf("storm %.100s %d %.8s", host, os.Getpid(), rand.Text()), o.Batch)
	defer session.close()
	ended := make(chan error, 1)
	go func() { ended <- serveStorm(session, multilang.NewReader(in), out) }()
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func serveStorm(session *gatewaySession, in *multilang.Reader, out io.Writer) error {
	var text []byte
	for {
		var c command
		if err := in.Read(&c); err != nil {
			return fmt.Errorf("read a command from Storm: %w", err)
		}
		messages, err := handleCommand(session, c)
		text = text[:0]
		for i := 0; i < len(messages) && err == nil; i++ {
			text, err = multilang.Append(text, messages[i])
		}
		if err == nil {
			_, err = out.Write(text)
		}
		if err != nil {
			return err
		}
	}
}

func handleCommand(session *gatewaySession, c command) (messages []any, err error) {
	switch c.Name {
	case "":
		if c.PidDir == "" {
			return nil, errors.New("the handshake has no pidDir; this command is for Storm to run")
		}
		return []any{map[string]int{"pid": os.Getpid()}}, os.WriteFile(filepath.Join(c.PidDir, strconv.Itoa(os.Getpid())), nil, 0o600)
	case "next":
		for _, e := range session.waitForBatch(nextTimeout) {
			messages = append(messages, newEmission(e))
		}
		if err := session.takeError(); err != nil {
			messages = append(messages, statusMessage{"error", "cannot use the gateway, and trying again: " + err.Error()})
		}
	case "ack", "fail":
		session.queueOutcome(c.Name, c.ID)
	}
	return append(messages, statusMessage{Command: "sync"}), nil
}

func newEmission(e consumers.Entry) emission {
	return emission{Command: "emit", ID: e.ID, Tuple: [...]string{e.ID, e.Stream, e.Received.Format(time.RFC3339Nano), string(e.Payload)}}
}
