package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"
	"strings"
	"time"
	"uuid"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/internal/testserver"
)

const (
	// kafkaScale multiplies -events in this suite, so that a round lasts several seconds.
	kafkaScale = 5
	partitions = 12
)

// kafkaPart is one of the kafka suite's measurements.
type kafkaPart struct {
	name string
	run  func(k *kafkaSuite, ctx context.Context, v *targetReport) error
}

func (p kafkaPart) String() string { return p.name }

var kafkaParts = []kafkaPart{{"forward", (*kafkaSuite).timeForwarding}, {"count", (*kafkaSuite).timeCounts}, {"takeover", (*kafkaSuite).timeTakeover}}

// kafkaSuite is the state of the kafka suite.
type kafkaSuite struct {
	*bench
	server *testserver.Kafka
	admin  *kadm.Client
	topics int
}

// runKafka times the kafka bolt and the kafka spout on one broker.
func runKafka(ctx context.Context, b *bench) error {
	parts, err := selectByName(kafkaParts, b.kafka)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*rowsTimeout)
	defer cancel()
	log.Print("starting Kafka")
	dir, err := makeTempDir(b.dir)
	if err != nil {
		return err
	}
	k := &kafkaSuite{bench: b}
	if k.server, err = testserver.StartKafka(ctx, testserver.KafkaConfig{Dir: dir}); err != nil {
		return err
	}
	defer k.server.Kill()
	client, err := k.server.Client(kgo.MetadataMinAge(10 * time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	k.admin = kadm.NewClient(client)

	var v targetReport
	for _, part := range parts {
		if err := part.run(k, ctx, &v); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	return v.print("Kafka targets")
}

// formatSettings is the line of headgate.yaml that names the broker.
func (k *kafkaSuite) formatSettings() string {
	return fmt.Sprintf("kafka: {default: {brokers: [%q]}}\n", k.server.Addr())
}

// newTopic returns once the topic's partitions have their leader.
func (k *kafkaSuite) newTopic(ctx context.Context, partitions int32) (string, error) {
	k.topics++
	topic := fmt.Sprint("topic", k.topics)
	if _, err := k.admin.CreateTopic(ctx, partitions, 1, nil, topic); err != nil {
		return "", err
	}
	return topic, k.server.Await(ctx, func() error {
		_, err := k.countRecords(ctx, topic)
		return err
	})
}

// countRecords returns the number of records in topic, including transaction markers.
func (k *kafkaSuite) countRecords(ctx context.Context, topic string) (size int, err error) {
	ends, err := k.admin.ListEndOffsets(ctx, topic)
	ends.Each(func(end kadm.ListedOffset) { size += int(end.Offset) })
	return size, errors.Join(err, ends.Error())
}

// getActor returns the actor of an event from [generateActivities], which is its Kafka key.
func getActor(event string) string {
	actor, _, _ := strings.Cut(strings.TrimPrefix(event, `{"actor":"`), `"`)
	return actor
}

func newPlainRecords(topic string, events []string) []*kgo.Record {
	records := make([]*kgo.Record, len(events))
	for i, event := range events {
		records[i] = &kgo.Record{Topic: topic, Key: []byte(getActor(event)), Value: []byte(event)}
	}
	return records
}

// newForwardedRecords have the headers that the kafka bolt gives them.
func newForwardedRecords(topic string, events []string) []*kgo.Record {
	records := newPlainRecords(topic, events)
	first := time.Now().UnixMicro() - int64(len(records))
	for i, r := range records {
		r.Headers = []kgo.RecordHeader{
			{Key: "hg-id", Value: []byte(uuid.NewV7().String())},
			{Key: "hg-received", Value: strconv.AppendInt(nil, first+int64(i), 10)},
		}
	}
	return records
}

// produce returns once the broker has all the records.
func produce(ctx context.Context, client *kgo.Client, records []*kgo.Record) error {
	var failed error
	promise := func(_ *kgo.Record, err error) { // franz-go calls promises serially
		if err != nil {
			failed = err
		}
	}
	for _, r := range records {
		client.Produce(ctx, r, promise)
	}
	if err := client.Flush(ctx); err != nil {
		return err
	}
	return failed
}
