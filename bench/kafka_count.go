package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/internal/testserver"
)

const (
	countedKeys = 10_000
	// countWarmUps are the passes that are not counted. The JVM compiles for several.
	countWarmUps = 3
	// Each actor has one counter, as on Kafka Streams. The group has its topic's name.
	countTopology = `spouts:
  events: {use: kafka, with: {topic: %s, group: %[1]s, key: actor}}
bolts:
  count: {use: count, from: events, with: {table: totals, key: actor, names: actor}}
`
)

var kafkaStreams = testserver.Artifact{Group: "org.apache.kafka", Name: "kafka-streams", Version: testserver.KafkaVersion}

// timeCounts times a count by key, exactly once, on Headgate and on Kafka Streams. Each has a topic of the same events.
func (k *kafkaSuite) timeCounts(ctx context.Context, v *targetReport) error {
	events := assignActors(generateActivities(k.seed, kafkaScale*k.events), countedKeys)
	totals := corpus{totals: map[string]int{}}
	for _, event := range events {
		totals.totals[getActor(event)]++
	}
	var rates []series
	for _, count := range []func(context.Context, string, string, []string, corpus) ([]time.Duration, error){k.runHeadgateCount, k.runStreamsCount} {
		topic, err := k.newTopic(ctx, partitions)
		if err != nil {
			return err
		}
		rounds, err := runInTempDir(k.bench, func(dir string) ([]time.Duration, error) { return count(ctx, dir, topic, events, totals) })
		if err != nil {
			return err
		}
		rates = append(rates, collectSeries(rounds, func(d time.Duration) float64 { return float64(len(events)) / d.Seconds() }))
	}
	printTableHeader(fmt.Sprintf("A count by key from Kafka, exactly once: %s events of %s keys in %d partitions",
		formatInteger(float64(len(events))), formatInteger(float64(len(totals.totals))), partitions), "system", "events/s", "slowest and fastest round")
	printRow("Headgate: drops repeats, reads the key from the JSON, and writes totals to SQLite", formatInteger(rates[0].median()), rates[0].formatRange())
	printRow("Kafka Streams "+kafkaStreams.Version+": counts by record key, and writes totals to a topic", formatInteger(rates[1].median()), rates[1].formatRange())
	v.atLeast("events counted a second, against Kafka Streams", rates[0].median()/rates[1].median(), 2)
	return nil
}

func (k *kafkaSuite) startWorker(ctx context.Context, dir, topic, settings string) (*gateway, error) {
	return startGateway(ctx, k.bench, dir, map[string]string{
		"headgate.yaml": k.formatSettings() + settings, "topologies/count.yaml": fmt.Sprintf(countTopology, topic),
	})
}

func (k *kafkaSuite) runHeadgateCount(ctx context.Context, dir, topic string, events []string, totals corpus) ([]time.Duration, error) {
	g, err := k.startWorker(ctx, dir, topic, "")
	if err != nil {
		return nil, err
	}
	defer g.Kill()
	rounds, err := k.timePasses(ctx, "Headgate", g.Process, topic, events, func(pass int) error {
		return g.waitForSum(ctx, "totals", pass*len(events))
	})
	if err != nil {
		return nil, err
	}
	return rounds, g.checkTotals(ctx, "totals", totals, countWarmUps+k.rounds)
}

// runStreamsCount runs streams/CountByKey.java.
func (k *kafkaSuite) runStreamsCount(ctx context.Context, dir, topic string, events []string, totals corpus) ([]time.Duration, error) {
	log.Print("starting Kafka Streams")
	jars, err := testserver.DownloadJars(ctx, append([]testserver.Artifact{kafkaStreams}, testserver.JavaLogging...)...)
	if err != nil {
		return nil, err
	}
	classPath := dir + ":" + filepath.Join(jars, "*")
	if _, err := runProgram(ctx, "javac", "-proc:none", "-cp", classPath, "-d", dir, "streams/CountByKey.java"); err != nil {
		return nil, err
	}
	results, err := k.newTopic(ctx, partitions)
	if err != nil {
		return nil, err
	}
	streams, err := testserver.StartProcess(filepath.Join(dir, "streams.log"), "java", "-Xms2g", "-Xmx2g", "-XX:+UseParallelGC",
		"-Djava.io.tmpdir="+dir, "-cp", classPath, "CountByKey", k.server.Addr(), topic, results, filepath.Join(dir, "state"))
	if err != nil {
		return nil, err
	}
	defer streams.Kill()
	// Kafka Streams commits totals and offsets in one transaction, so there is nothing more to wait for.
	rounds, err := k.timePasses(ctx, "Kafka Streams", streams, topic, events, func(int) error { return nil })
	if err != nil {
		return nil, err
	}
	return rounds, k.checkTopicTotals(ctx, results, totals)
}

// timePasses publishes the events once per pass, and times how long the running system takes to commit their offsets
// and for stored to return. Each pass is one transaction, so the system sees it as a backlog while the producer is
// idle.
func (k *kafkaSuite) timePasses(ctx context.Context, name string, system *testserver.Process, topic string, events []string,
	stored func(pass int) error) (rounds []time.Duration, err error) {
	for pass := 1; pass <= countWarmUps+k.rounds; pass++ {
		ends, err := k.publish(ctx, topic, events)
		startTime := time.Now()
		if err == nil {
			err = k.waitForOffsets(ctx, system, topic, ends)
		}
		if err == nil {
			err = stored(pass)
		}
		if err != nil {
			return nil, err
		}
		rounds = append(rounds, time.Since(startTime))
		log.Printf("%s, pass %d: %s events a second", name, pass, formatInteger(float64(len(events))/rounds[pass-1].Seconds()))
	}
	return rounds[countWarmUps:], nil
}

// publish commits the events, as a gateway would have forwarded them, and returns where they end in each partition.
func (k *kafkaSuite) publish(ctx context.Context, topic string, events []string) (ends map[int32]int64, err error) {
	client, err := k.server.Client(kgo.TransactionalID("bench"), kgo.TransactionTimeout(rowsTimeout))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	records := newForwardedRecords(topic, events)
	if err := errors.Join(client.BeginTransaction(), produce(ctx, client, records)); err != nil {
		return nil, err
	}
	ends = map[int32]int64{}
	for _, r := range records {
		ends[r.Partition] = r.Offset + 1
	}
	syscall.Sync()
	runtime.GC()
	return ends, client.EndTransaction(ctx, kgo.TryCommit)
}

// waitForOffsets waits until the group that is named after a topic has committed the given offsets.
func (k *kafkaSuite) waitForOffsets(ctx context.Context, system *testserver.Process, topic string, ends map[int32]int64) error {
	return system.Await(ctx, func() error {
		committed, err := k.admin.FetchOffsets(ctx, topic)
		for partition, end := range ends {
			if at := committed[topic][partition].At; err == nil && at < end {
				err = fmt.Errorf("partition %d is at %d of %d", partition, at, end)
			}
		}
		return err
	})
}

// checkTopicTotals checks that the latest count of each key in topic equals the count expected after all benchmark
// rounds.
func (k *kafkaSuite) checkTopicTotals(ctx context.Context, topic string, expectedTotals corpus) error {
	client, err := k.server.Client(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return err
	}
	defer client.Close()
	latest := map[string]uint64{}
	for exhausted := false; !exhausted; {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		fetches := client.PollFetches(ctx)
		cancel()
		fetches.EachRecord(func(r *kgo.Record) { latest[string(r.Key)] = binary.BigEndian.Uint64(r.Value) })
		exhausted = fetches.NumRecords() == 0
	}
	var lines strings.Builder
	for key, total := range latest {
		fmt.Fprintln(&lines, key, total)
	}
	return expectedTotals.check("Kafka Streams", lines.String(), countWarmUps+k.rounds)
}

// timeTakeover has one worker count an event for each of many keys, all in one partition. Then each round's worker starts
// with no file of its own, once the one before has left, and is timed until it has committed one more event.
func (k *kafkaSuite) timeTakeover(ctx context.Context, _ *targetReport) error {
	keys := kafkaScale * k.events
	events := assignActors(generateActivities(k.seed, keys), keys)
	topic, err := k.newTopic(ctx, 1)
	if err != nil {
		return err
	}
	store := "store: sqlite:" + filepath.Join(k.dir, topic+".db") + "\n"
	var seconds, memory series
	for n := 0; n <= k.rounds; n++ {
		ends, err := k.publish(ctx, topic, events)
		if err != nil {
			return err
		}
		err = k.withTempDir(func(dir string) error {
			startTime := time.Now()
			g, err := k.startWorker(ctx, dir, topic, store)
			if err != nil {
				return err
			}
			defer g.Shutdown()
			err = k.waitForOffsets(ctx, g.Process, topic, ends)
			elapsed := time.Since(startTime).Seconds()
			log.Printf("worker %d: %.1f s", n, elapsed)
			peak, peakErr := g.readPeakMemory()
			seconds, memory = append(seconds, elapsed), append(memory, peak)
			// The new event's key has a total already, which only the restored state knows.
			return errors.Join(err, peakErr, g.waitForSum(ctx, "totals", keys+n))
		})
		if err != nil {
			return err
		}
		events = events[:1]
	}
	seconds = slices.Sorted(slices.Values(seconds[1:]))
	printTableHeader("A takeover of one partition, by a worker with no local file", "keys", "from its start until a new event is committed, s",
		"fastest and slowest round", "peak resident memory, MiB")
	printRow(formatInteger(float64(keys)), fmt.Sprintf("%.1f", seconds.median()), fmt.Sprintf("%.1f to %.1f", seconds[0], slices.Max(seconds)), formatInteger(slices.Max(memory[1:])))
	return nil
}
