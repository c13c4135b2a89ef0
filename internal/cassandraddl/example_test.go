package cassandraddl_test

import (
	"fmt"

	"example.com/headgate/internal/cassandraddl"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

func ExampleCreateTable() {
	fmt.Println(cassandraddl.CreateTable(sinks.Definition{
		Name:      "orders",
		Key:       []sinks.KeyColumn{{Name: "shop"}, {Name: "id"}},
		Partition: 1,
		Columns:   []pipeline.Field{{Name: "shop", Type: pipeline.Text}, {Name: "id", Type: pipeline.Int}},
	}))
	// Output:
	// CREATE TABLE IF NOT EXISTS "orders" (
	//   "shop" text,
	//   "id" bigint,
	//   PRIMARY KEY (("shop"), "id")
	// ) WITH comment = 'managed by Headgate' AND CLUSTERING ORDER BY ("id" ASC)
}
