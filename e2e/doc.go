// Package e2e has black-box tests of Headgate's guarantees, on the built binary and real Cassandra and Kafka.
package e2e
