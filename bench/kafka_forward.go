package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// sender puts events in a topic, and returns how long that took.
type sender func(ctx context.Context, topic string, events []string) (time.Duration, error)

// timeForwarding compares the kafka bolt with franz-go's defaults: idempotent, with acks=all, Snappy and murmur2.
func (k *kafkaSuite) timeForwarding(ctx context.Context, v *targetReport) error {
	events := generateActivities(k.seed, kafkaScale*k.events)
	newMeasurement := func(send sender) func() (float64, error) {
		return func() (float64, error) {
			topic, err := k.newTopic(ctx, partitions)
			if err != nil {
				return 0, err
			}
			elapsed, err := send(ctx, topic, events)
			if err != nil {
				return 0, err
			}
			if size, err := k.countRecords(ctx, topic); err != nil || size != len(events) {
				return 0, errors.Join(err, fmt.Errorf("the topic has %d records, and should have %d", size, len(events)))
			}
			_, err = k.admin.DeleteTopic(ctx, topic)
			return float64(len(events)) / elapsed.Seconds(), err
		}
	}
	rates, err := k.runInterleaved("forwarding", newMeasurement(k.forward), newMeasurement(k.newBareSender(newPlainRecords)), newMeasurement(k.newBareSender(newForwardedRecords)))
	if err != nil {
		return err
	}
	printTableHeader(fmt.Sprintf("Forwarding to Kafka: %s events, keyed by actor, into %d partitions", formatInteger(float64(len(events))), partitions),
		"system", "events/s", "slowest and fastest round")
	printRow("Headgate: from the log on disk, with each entry's id and time", formatInteger(rates[0].median()), rates[0].formatRange())
	printRow("franz-go: from records that are ready in memory, with no headers", formatInteger(rates[1].median()), rates[1].formatRange())
	printRow("franz-go: the same, with Headgate's headers ready too", formatInteger(rates[2].median()), rates[2].formatRange())
	v.atLeast("events forwarded a second, against franz-go with no headers", rates[0].median()/rates[1].median(), 0.7)
	return nil
}

// forward fills the log while the topology is paused, and times it from its resumption until the topic has every event.
func (k *kafkaSuite) forward(ctx context.Context, topic string, events []string) (time.Duration, error) {
	return runInTempDir(k.bench, func(dir string) (time.Duration, error) {
		g, err := startWithRoute(ctx, k.bench, dir, "in", k.formatSettings(), "bolts: {out: {use: kafka, from: in, with: {topic: "+topic+", key: actor}}}")
		if err != nil {
			return 0, err
		}
		defer g.Kill()
		operate := func(command string) error {
			_, err := runProgram(ctx, g.binary, append([]string{command, "in"}, g.getPathFlags()...)...)
			return err
		}
		if err := errors.Join(operate("pause"), g.post(ctx, "/in", events, load{1000, rowsSenders})); err != nil {
			return 0, err
		}
		syscall.Sync()
		before, startTime := g.readCPUSeconds(ctx), time.Now()
		if err := operate("resume"); err != nil {
			return 0, err
		}
		err = g.waitForValue(ctx, "the topic's size", len(events), func() (float64, error) {
			size, err := k.countRecords(ctx, topic)
			return float64(size), err
		})
		elapsed := time.Since(startTime)
		log.Printf("Headgate took %.2f CPU microseconds for each event", 1e6*(g.readCPUSeconds(ctx)-before)/float64(len(events)))
		return elapsed, addLogTail(err, g.Process)
	})
}

// newBareSender returns a sender that produces directly with franz-go. Building the records is not timed.
func (k *kafkaSuite) newBareSender(makeRecords func(topic string, events []string) []*kgo.Record) sender {
	return func(ctx context.Context, topic string, events []string) (time.Duration, error) {
		client, err := k.server.Client()
		if err != nil {
			return 0, err
		}
		defer client.Close()
		records := makeRecords(topic, events)
		syscall.Sync()
		runtime.GC()
		startTime := time.Now()
		err = produce(ctx, client, records)
		return time.Since(startTime), err
	}
}
