package resource_test

import (
	"fmt"

	"example.com/headgate/internal/resource"
)

func ExampleCluster_Check() {
	cluster := resource.Cluster{Brokers: []string{"127.0.0.1:9092"}, SASL: &resource.SASL{Mechanism: "md5", User: "ada", Password: "secret"}}
	fmt.Println(cluster.Check())
	// Output: sasl needs a mechanism, one of plain, scram-sha-256, scram-sha-512
}
