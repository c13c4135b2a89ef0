package expression_test

import (
	"fmt"
	"log"

	"example.com/headgate/expression"
	"example.com/headgate/pipeline"
)

func ExampleCompile() {
	cost, err := expression.Compile("sum(items, .price * .qty)")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cost.Eval(pipeline.Object(`{"items":[{"price":3,"qty":2},{"price":5,"qty":1}]}`)))
	// Output: 11 <nil>
}
