package kafka_test

import (
	"example.com/headgate"
	"example.com/headgate/handlers"
	"example.com/headgate/kafka"
)

// This needs a broker, such as that of `make kafka`, and in headgate.yaml: kafka: {default: {brokers: [127.0.0.1:9092]}}
func ExampleForward() {
	app := headgate.New()
	app.Topology("forward").Bolt("out", kafka.Forward{Topic: "activities", Key: "actor"}, handlers.Activities)
	headgate.Main(app)
}
