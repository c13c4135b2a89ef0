package wal_test

import (
	"context"
	"fmt"
	"log"
	"os"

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

	var batch wal.Batch
	if err := batch.Add("greetings", func(dst []byte) ([]byte, error) { return append(dst, "hello"...), nil }); err != nil {
		log.Fatal(err)
	}
	if _, err := l.Append(&batch); err != nil { // it returns once the batch is on disk
		log.Fatal(err)
	}

	_, err = l.Read(context.Background(), l.Oldest(), func(e wal.Entry) { fmt.Println(e.Seq, e.Stream, string(e.Payload)) })
	if err != nil {
		log.Fatal(err)
	}
	// Output: 1 greetings hello
}
