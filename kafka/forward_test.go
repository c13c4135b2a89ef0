package kafka

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/bolts"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/memlog"
	"example.com/headgate/internal/resource"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/internal/testserver"
	"example.com/headgate/pipeline"
)

// forwardFixture runs a topology that ends in a kafka bolt, on a log in memory whose stream is "in".
type forwardFixture struct {
	memlog.Log
	statestore.Memory
	t        *testing.T
	topic    string
	topology *engine.Topology
	stop     func()
}

// startForwarding puts the bolts before, if any, between the log and the kafka bolt.
func startForwarding(t *testing.T, c *resource.Cluster, key string, before ...pipeline.Bolt) *forwardFixture {
	f := &forwardFixture{t: t, topic: newTopicName()}
	spec, from := pipeline.Spec{Name: "test"}, pipeline.From("in")
	for i, bolt := range before {
		from = spec.Bolt(fmt.Sprint("step", i), bolt, from)
	}
	spec.Bolt("out", Forward{Topic: f.topic, Key: key, Partitions: 3}, from)
	var err error
	f.topology, err = engine.Compile(spec, newEnvironment(c))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { f.topology.Run(ctx, &f.Log, &f.Memory, slog.New(slog.DiscardHandler)) })
	f.stop = func() { cancel(); running.Wait() }
	t.Cleanup(f.stop)
	return f
}

func newEnvironment(c *resource.Cluster) engine.Environment {
	return engine.Environment{Streams: []pipeline.Schema{{Name: "in"}}, Resources: []engine.NamedResource{{Name: defaultCluster, Value: c}}}
}

func (f *forwardFixture) post(payloads ...string) {
	for _, payload := range payloads {
		f.Add("in", payload, time.Now())
	}
}

func (f *forwardFixture) waitUntilForwarded() {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	require.NoError(f.t, f.topology.Await(ctx, f.End()), "blocked by: %v", f.topology.Status().Blocker)
}

// waitForOutage waits for an outage whose message contains expectedError, and requires that no tuple was acked or
// dead-lettered.
func (f *forwardFixture) waitForOutage(expectedError string) string {
	f.t.Helper()
	var cause error
	require.EventuallyWithT(f.t, func(t *assert.CollectT) {
		cause = f.topology.Status().Blocker
		assert.ErrorContains(t, cause, expectedError)
	}, 30*time.Second, 10*time.Millisecond)
	require.Less(f.t, f.Cursor(), f.End())
	require.Empty(f.t, f.DeadLetters())
	return cause.Error()
}

func (f *forwardFixture) admin() *kadm.Client {
	return kadm.NewClient(testClient(f.t, testCluster(f.t)))
}

// records returns all that the topic holds once the topology has caught up, each partition's in order.
func (f *forwardFixture) records() (records []*kgo.Record) {
	f.t.Helper()
	f.waitUntilForwarded()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	ends, err := f.admin().ListEndOffsets(ctx, f.topic)
	require.NoError(f.t, err)
	total := 0
	ends.Each(func(end kadm.ListedOffset) { total += int(end.Offset) })
	client := testClient(f.t, testCluster(f.t), kgo.ConsumeTopics(f.topic))
	defer client.Close()
	for len(records) < total {
		fetches := client.PollFetches(ctx)
		require.NoError(f.t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// postNumbered posts the next n events, which take turns among 7 keys.
func (f *forwardFixture) postNumbered(n int) {
	for range n {
		f.post(fmt.Sprintf(`{"k":"k%d","n":%d}`, f.End()%7, f.End()))
	}
}

// requireNumbered requires that the topic has each event from postNumbered once, with each key's events in one
// partition and in order.
func (f *forwardFixture) requireNumbered() {
	f.t.Helper()
	records := f.records()
	require.Len(f.t, records, int(f.End()-1))
	latest, partitions := map[string]int64{}, map[string]int32{}
	for _, r := range records {
		key := string(r.Key)
		n, _ := pipeline.Object(r.Value).Field("n")
		if latest[key] > 0 {
			require.Equal(f.t, latest[key]+7, n, "the event after %d", latest[key])
			require.Equal(f.t, partitions[key], r.Partition)
		}
		latest[key], partitions[key] = n.(int64), r.Partition
	}
	require.Empty(f.t, f.DeadLetters())
}

func TestARecordHasItsEntrysJSONIDAndTime(t *testing.T) {
	f := startForwarding(t, testCluster(t), "user.name")
	f.post(`{"user":{"name":"foobar"},"n":12345678901234567890.0}`)
	records, entry := f.records(), f.Entries()[0]
	require.Len(t, records, 1)
	assert.Equal(t, "foobar", string(records[0].Key))
	assert.Equal(t, entry.Payload, records[0].Value)
	assert.Equal(t, []kgo.RecordHeader{
		{Key: "hg-id", Value: []byte(entry.ID.String())},
		{Key: "hg-received", Value: []byte(strconv.FormatInt(entry.Received, 10))},
	}, records[0].Headers)
}

func TestATupleWithNoKeyIsADeadLetterAndAnEmptyKeyIsAKey(t *testing.T) {
	f := startForwarding(t, testCluster(t), "k")
	f.post(`{}`, `{"k":""}`, `{"k":null}`, `{"k":""}`)
	records := f.records()
	require.Len(t, records, 2)
	assert.Equal(t, []byte{}, records[0].Key)
	require.Len(t, f.DeadLetters(), 2)
	for _, letter := range f.DeadLetters() {
		assert.Equal(t, "record key `k` is missing or null", letter.Error)
	}
}

func TestWithoutAKeyEachTupleIsKeyedByItsOwnID(t *testing.T) {
	f := startForwarding(t, testCluster(t), "", bolts.Split{List: "list", As: "n"})
	f.post(`{"list":[1,2,3]}`)
	keys := map[string]bool{}
	for _, r := range f.records() {
		e, isForwarded := decodeHeaders(r)
		require.True(t, isForwarded)
		assert.Equal(t, e.id.String(), string(r.Key))
		assert.Equal(t, memlog.EntryID(1), e.entryID)
		keys[string(r.Key)] = true
	}
	assert.Len(t, keys, 3)
}

func TestOnlyAnEventPastTheTopicsOwnLimitIsADeadLetter(t *testing.T) {
	f := startForwarding(t, testCluster(t), "'one'")
	event := func(size int) string { // random text, so that the event does not compress
		var text []byte
		for len(text) < size {
			text = append(text, rand.Text()...)
		}
		return `{"text":"` + string(text[:size]) + `"}`
	}
	setLimit := func(limit int) {
		_, err := f.admin().AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new(strconv.Itoa(limit))}}, f.topic)
		require.NoError(t, err)
		client := testClient(t, testCluster(t))
		require.Eventually(t, func() bool {
			actual, _ := getMaxMessageBytes(t.Context(), client, f.topic)
			return actual == limit
		}, time.Minute, 10*time.Millisecond)
	}
	var taken []int
	try := func(limit int, sizes ...int) {
		t.Helper()
		dead := len(f.DeadLetters())
		for _, size := range sizes {
			if f.post(event(size)); size < limit {
				taken = append(taken, size)
			} else {
				dead++
			}
		}
		var found []int
		for _, r := range f.records() {
			found = append(found, len(r.Value)-len(event(0)))
		}
		require.Equal(t, taken, found)
		require.Len(t, f.DeadLetters(), dead)
		assert.Regexp(t, fmt.Sprintf(`^the tuple is too large for topic "%s": its record takes \d+ bytes, and max.message.bytes allows %d$`, f.topic, limit),
			f.DeadLetters()[dead-1].Error)
	}
	try(1_048_588, 1, 1_048_300, 1_048_600, 2)
	setLimit(3_000_000)
	try(3_000_000, 3, 2_900_000, 3_000_000, 4)
	setLimit(10_000)
	try(10_000, 5, 9_000, 9_001, 20_000, 6)
}

func TestEachEventIsInTheTopicOnceAndInOrderThoughTheBrokerHangsAndDies(t *testing.T) {
	broker := sharedKafka.Broker(t)
	f := startForwarding(t, testCluster(t), "k")
	f.postNumbered(3 * forwardBatchSize)
	f.waitUntilForwarded()

	broker.Signal(syscall.SIGSTOP)
	defer broker.Signal(syscall.SIGCONT)
	f.postNumbered(100)
	f.waitForOutage("the brokers do not acknowledge")
	broker.Signal(syscall.SIGCONT)
	f.waitUntilForwarded()

	late := startForwarding(t, testCluster(t), "k") // has not created its topic yet
	f.postNumbered(100)
	broker.Kill()
	for _, f := range []*forwardFixture{f, late} {
		f.postNumbered(3 * forwardBatchSize)
		f.waitForOutage("connection refused")
	}
	assert.LessOrEqual(t, f.topology.Status().Bolts[0].Executed, uint64(4*forwardBatchSize+200), "tuples that the bolt has taken")
	require.NoError(t, broker.Start(t.Context()))
	f.requireNumbered()
	late.requireNumbered()
	assert.NoError(t, f.topology.Status().Blocker)
}

func TestAStopWhileTheBrokerHangsLeavesTheUnacknowledgedInTheLog(t *testing.T) {
	broker := sharedKafka.Broker(t)
	f, unconnected := startForwarding(t, testCluster(t), "k"), startForwarding(t, testCluster(t), "k")
	f.postNumbered(1)
	f.waitUntilForwarded()
	broker.Signal(syscall.SIGSTOP)
	defer broker.Signal(syscall.SIGCONT)
	unconnected.postNumbered(1)
	f.postNumbered(1)
	f.waitForOutage("do not acknowledge")
	var stopping sync.WaitGroup
	stopping.Go(unconnected.stop)
	f.stop()
	stopping.Wait()
	assert.Equal(t, []uint64{2, 1}, []uint64{f.Cursor(), unconnected.Cursor()})
}

func TestADeletedTopicIsMadeAgain(t *testing.T) {
	f := startForwarding(t, testCluster(t), "k")
	f.postNumbered(1)
	f.waitUntilForwarded()
	_, err := f.admin().DeleteTopic(t.Context(), f.topic)
	require.NoError(t, err)
	client := testClient(t, testCluster(t))
	require.Eventually(t, func() bool {
		_, err := describeTopic(t.Context(), client, f.topic)
		return isUnknownTopic(err)
	}, time.Minute, 10*time.Millisecond)
	f.postNumbered(10)
	assert.Len(t, f.records(), 10)
}

func TestTLSAndEachMechanismWorkAndARefusalNamesItsCause(t *testing.T) {
	broker := sharedKafka.Broker(t)
	var cases sync.WaitGroup // run concurrently, because each failing case is slow to stop
	defer cases.Wait()
	for name, c := range map[string]struct {
		change        func(*resource.Cluster)
		expectedError string
	}{
		"PLAIN":                {func(*resource.Cluster) {}, ""},
		"SCRAM-SHA-256":        {func(c *resource.Cluster) { c.SASL.Mechanism = "SCRAM-SHA-256" }, ""},
		"SCRAM-SHA-512":        {func(c *resource.Cluster) { c.SASL.Mechanism = "scram-sha-512" }, ""},
		"wrong password":       {func(c *resource.Cluster) { c.SASL.Password += "!" }, "the login was refused"},
		"wrong SCRAM password": {func(c *resource.Cluster) { c.SASL.Password, c.SASL.Mechanism = c.SASL.Password+"!", "scram-sha-512" }, "the login was refused"},
		"no login":             {func(c *resource.Cluster) { c.SASL = nil }, "`sasl`"},
		"a needless login":     {func(c *resource.Cluster) { c.Brokers, c.TLS = []string{broker.Addr()}, nil }, "`sasl`"},
		"no TLS":               {func(c *resource.Cluster) { c.TLS = nil }, "(?i)tls"},
		"needless TLS":         {func(c *resource.Cluster) { c.Brokers, c.SASL = []string{broker.Addr()}, nil }, "`tls`"},
		"an unknown authority": {func(c *resource.Cluster) { c.TLS.RootCAs = x509.NewCertPool() }, "unknown authority.*`ca`"},
		"another name":         {func(c *resource.Cluster) { c.TLS.ServerName = "other" }, "not other.*`server_name`"},
		"no certificate":       {func(c *resource.Cluster) { c.TLS.Certificates = nil }, "`tls`"},
	} {
		test := func(t *testing.T) {
			cluster := &resource.Cluster{
				Brokers: []string{broker.SecureAddr}, TLS: broker.TLS.Clone(), SASL: &resource.SASL{Mechanism: "plain", User: testserver.KafkaUser, Password: testserver.KafkaPassword},
			}
			c.change(cluster)
			f := startForwarding(t, cluster, "k")
			if f.postNumbered(10); c.expectedError == "" {
				f.requireNumbered()
				return
			}
			message := f.waitForOutage(f.topic)
			assert.Regexp(t, c.expectedError, message)
			assert.NotContains(t, message, testserver.KafkaPassword)
		}
		cases.Go(func() { t.Run(name, test) })
	}
}

func TestAFaultyBoltIsRefusedAtOnce(t *testing.T) {
	for expectedError, bolt := range map[string]Forward{
		"under `kafka`, headgate.yaml declares no cluster named \"defaults\"; did you mean \"default\"?": {Cluster: "defaults", Topic: "t"},
		`topic "a b" must be 1 to 249 letters`: {Topic: "a b"},
		"expression `k +`":                     {Topic: "t", Key: "k +"},
	} {
		spec := pipeline.Spec{Name: "test"}
		spec.Bolt("out", bolt, pipeline.From("in"))
		_, err := engine.Compile(spec, newEnvironment(&resource.Cluster{Brokers: []string{"127.0.0.1:1"}}))
		assert.ErrorContains(t, err, expectedError)
	}
}

func TestAReplayForwardsAgainOnlyWhenAsked(t *testing.T) {
	f := startForwarding(t, testCluster(t), "k")
	f.postNumbered(5)
	f.waitUntilForwarded()
	for _, c := range []struct {
		calls   bool
		records int
	}{{false, 5}, {true, 10}} {
		_, err := f.topology.Replay(t.Context(), &f.Log, 1, f.End(), c.calls, func(uint64) {}, slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		assert.Len(t, f.records(), c.records)
	}
}
