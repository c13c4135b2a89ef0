package spout_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"example.com/headgate/pipeline"
	"example.com/headgate/spout"
	"example.com/headgate/wal"
)

func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	l, err := wal.Open(dir, wal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer l.Close()

	ctx := context.Background()
	emissions := []pipeline.Emission{{Stream: "clicks", Value: map[string]any{"page": "/"}}, {Stream: "orders", Value: map[string]any{"total": 250}}}
	if _, err := (spout.Appender{Log: l}).Append(ctx, emissions); err != nil {
		log.Fatal(err)
	}

	entries, _, err := spout.Source{Log: l, Streams: []string{"orders"}}.Read(ctx, l.Oldest(), nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range entries {
		fmt.Println(e.Seq, e.Stream, string(e.Payload))
	}
	// Output: 2 orders {"total":250}
}
