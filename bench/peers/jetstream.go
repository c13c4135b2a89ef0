package main

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// serveJetStream publishes each event to an embedded JetStream that syncs every write.
func serveJetStream(address, dir string) error {
	embedded, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: dir, SyncAlways: true})
	if err != nil {
		return err
	}
	embedded.Start()
	if !embedded.ReadyForConnections(10 * time.Second) {
		return errors.New("JetStream did not start")
	}
	conn, err := nats.Connect("", nats.InProcessServer(embedded))
	if err != nil {
		return err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	const subject = "activities"
	if _, err := js.CreateStream(context.Background(), jetstream.StreamConfig{Name: subject, Storage: jetstream.FileStorage}); err != nil {
		return err
	}
	return serveEcho(address, func(_ context.Context, body []byte) error {
		var acks []jetstream.PubAckFuture
		for event := range bytes.SplitSeq(body, []byte("\n")) {
			ack, err := js.PublishAsync(subject, event)
			if err != nil {
				return err
			}
			acks = append(acks, ack)
		}
		for _, ack := range acks {
			select {
			case <-ack.Ok():
			case err := <-ack.Err():
				return err
			}
		}
		return nil
	})
}
