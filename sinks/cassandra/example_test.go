package cassandra_test

import (
	"context"
	"fmt"
	"log"

	"example.com/headgate/sinks/cassandra"
)

// This needs a node, such as that of `make cassandra`.
func ExampleOpen() {
	store, err := cassandra.Open("cassandra://127.0.0.1:9042/headgate", cassandra.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	if err := store.Query(context.Background(), "SELECT actor, verb FROM activities", func(_ []string, row []any) error {
		_, err := fmt.Println(row...)
		return err
	}); err != nil {
		log.Fatal(err)
	}
}
