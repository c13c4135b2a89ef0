// Package kafka scales topologies across machines with Apache Kafka: [Forward] sends tuples to a topic, and [Spout]
// runs a topology on that topic's partitions. docs/kafka.md describes both.
package kafka
