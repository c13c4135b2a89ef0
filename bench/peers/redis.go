package main

import (
	"bytes"
	"context"
	"path/filepath"

	"github.com/redis/rueidis"
)

// serveRedis adds each event to a stream of the Redis whose socket is in dir. rueidis pipelines concurrent
// requests, so that Redis syncs once for many.
func serveRedis(address, dir string) error {
	options, err := rueidis.ParseURL("unix://" + filepath.Join(dir, "redis.sock"))
	if err != nil {
		return err
	}
	options.DisableCache = true
	client, err := rueidis.NewClient(options)
	if err != nil {
		return err
	}
	add := func(event []byte) rueidis.Completed {
		return client.B().Xadd().Key("activities").Id("*").FieldValue().FieldValue("body", rueidis.BinaryString(event)).Build()
	}
	return serveEcho(address, func(_ context.Context, body []byte) error {
		ctx := context.Background() // a cancelable context would disable rueidis's fastest path
		if bytes.IndexByte(body, '\n') < 0 {
			return client.Do(ctx, add(body)).Error()
		}
		var commands rueidis.Commands
		for event := range bytes.SplitSeq(body, []byte("\n")) {
			commands = append(commands, add(event))
		}
		for _, result := range client.DoMulti(ctx, commands...) {
			if err := result.Error(); err != nil {
				return err
			}
		}
		return nil
	})
}
