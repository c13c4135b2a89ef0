package sqlite_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/sqlite"
)

func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	store, err := sqlite.Open(filepath.Join(dir, "results.db"), sqlite.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	orders := sinks.Definition{
		Name:      "orders",
		Key:       []sinks.KeyColumn{{Name: "shop"}, {Name: "id"}},
		Partition: 1,
		Columns:   []pipeline.Field{{Name: "shop", Type: pipeline.Text}, {Name: "id", Type: pipeline.Int}},
	}
	if err := store.Create(context.Background(), orders); err != nil {
		log.Fatal(err)
	}
	if err := store.Query(context.Background(), "SELECT name FROM pragma_table_info('orders') WHERE pk ORDER BY pk", func(_ []string, row []any) error {
		_, err := fmt.Println(row...)
		return err
	}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// shop
	// id
}
