package e2e

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/internal/testserver"
)

var faultRounds = flag.Int("fault-rounds", 1, "how often the workers on Kafka meet each fault; make workers asks for more")

// The topic, the topology and therefore the consumer group are named "sales". Counts by kind span every partition.
const (
	sales         = "sales"
	forwardSales  = "out: {use: kafka, from: in, with: {topic: sales, key: user, partitions: 6}}"
	salesTopology = `spouts:
  sales: {use: kafka, with: {topic: sales, key: user, session_timeout: 3s}}
bolts:
  save:    {use: write, from: sales, with: {table: sales, key: [user, entry], fields: [user, name], columns: {entry: meta.id}}}
  by_user: {use: count, from: sales, with: {table: by_user, key: user, names: kind}}
  by_kind: {use: count, from: sales, with: {table: by_kind, key: kind, names: kind, increment: amount}}
  window:  {use: window, from: sales, with: {key: user, time: at, size: 2s, values: {n: count(), total: sum(amount)}}}
  windows: {use: write, from: window, with: {table: windows, key: [user, start]}}
`
)

// kafkaDeployment has gateways that forward events to a broker, and workers that write them from the broker to
// Cassandra.
type kafkaDeployment struct {
	t                 *testing.T
	random            *rand.Rand
	broker            *testserver.Kafka
	admin             *kadm.Client
	gateways, workers []*gateway
	workerProject     project
}

func TestWorkersOnKafkaStoreEachEventOnceThroughEveryFault(t *testing.T) {
	f := startKafkaDeployment(t)
	s := startSalesGenerator(f.gateways)
	faults := []struct {
		name   string
		inject func()
	}{
		{"a worker is killed, and comes back late", func() {
			w := f.pickRandom(f.workers)
			w.Kill()
			f.waitForCommittedOffsets()
			w.start()
		}},
		{"a worker is paused past its session timeout", func() {
			w := f.pickRandom(f.workers)
			w.Signal(syscall.SIGSTOP)
			defer w.Signal(syscall.SIGCONT)
			f.waitForCommittedOffsets()
		}},
		{"a worker is added, and another retired", func() {
			f.workers = append(f.workers, f.workerProject.start())
			f.waitForStableGroup()
			f.workers[0].terminate(func() {})
			f.workers = f.workers[1:]
		}},
		{"a worker loses its disk", func() {
			w := f.pickRandom(f.workers)
			w.Kill()
			require.NoError(t, os.RemoveAll(filepath.Join(w.dir, "data")))
			w.start()
		}},
		{"a gateway is killed", func() {
			g := f.pickRandom(f.gateways)
			g.Kill()
			s.waitForAccepted(200)
			g.start()
		}},
		{"a gateway forwards its latest events again", func() {
			replay := exec.Command(testserver.BuildGateway(t), append([]string{"replay", "forward", "--since", "10s", "--http"}, f.pickRandom(f.gateways).flags...)...)
			output, err := replay.CombinedOutput()
			require.NoError(t, err, "%s", output)
		}},
		{"the broker is killed", func() {
			f.broker.Kill()
			s.waitForAccepted(200)
			require.NoError(t, f.broker.Start(t.Context()))
		}},
		{"all workers are killed", func() {
			for _, w := range f.workers {
				w.Kill()
			}
			for _, w := range f.workers {
				w.start()
			}
		}},
	}
	f.waitForStableGroup()
	f.waitForCommittedOffsets()
	for range *faultRounds {
		for _, fault := range faults {
			time.Sleep(time.Duration(f.random.IntN(300)) * time.Millisecond) // a random point between two checkpoints
			startTime := time.Now()
			fault.inject()
			f.waitForStableGroup()
			f.waitForCommittedOffsets()
			t.Logf("%s: all partitions were moving again after %.1f s", fault.name, time.Since(startTime).Seconds())
		}
		f.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	}

	s.stop()
	for _, g := range f.gateways {
		g.drain()
	}
	records := f.waitForCommittedOffsets()
	stored := s.verify(f.workers[0])
	require.Greater(t, records, stored+s.duplicated, "the topic should have a forwarder's repeats, beside the retries")
	for _, w := range f.workers {
		require.Zero(t, w.sumMetric("headgate_dead_letters_total"))
	}
	t.Logf("%d events in %d records; %d events got a 201 from both gateways; rows, counts and windows are exact", stored, records, s.duplicated)
}

func startKafkaDeployment(t *testing.T) *kafkaDeployment {
	store := cassandra.Node(t).URL("workers")
	testserver.SkipIfShort(t)
	broker, err := testserver.StartKafka(t.Context(), testserver.KafkaConfig{Dir: t.TempDir(), FastStart: true})
	testserver.Require(t, err)
	t.Cleanup(func() { broker.Kill() })
	client, err := broker.Client(kgo.MetadataMinAge(10*time.Millisecond), kgo.RequestRetries(0))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	seed := rand.Uint64()
	t.Log("seed", seed)
	f := &kafkaDeployment{t: t, random: rand.New(rand.NewPCG(seed, 0)), broker: broker, admin: kadm.NewClient(client)}

	cluster := fmt.Sprintf("kafka: {default: {brokers: %q}}\n", broker.Addr())
	gatewayProject := newProject(t, "", map[string]string{"forward": forwardSales})
	f.workerProject = newProject(t, "", nil)
	for path, text := range map[string]string{
		gatewayProject.getConfigPath():                                  cluster + "routes: [{path: /in, handler: json, stream: in}]",
		f.workerProject.getConfigPath():                                 cluster + "store: " + store,
		filepath.Join(f.workerProject.dir, "topologies", sales+".yaml"): salesTopology,
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	f.gateways = []*gateway{gatewayProject.start(), gatewayProject.start()}
	f.workers = []*gateway{f.workerProject.start(), f.workerProject.start(), f.workerProject.start()}
	return f
}

func (f *kafkaDeployment) pickRandom(candidates []*gateway) *gateway {
	return candidates[f.random.IntN(len(candidates))]
}

// waitForStableGroup waits until the group consists of exactly the workers and each has a partition, so that a fault in
// any worker affects a partition.
func (f *kafkaDeployment) waitForStableGroup() {
	f.t.Helper()
	f.waitUntil(func() error {
		groups, err := f.admin.DescribeGroups(f.t.Context(), sales)
		group, busy := groups[sales], 0
		for _, m := range group.Members {
			if assigned, ok := m.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 {
				busy++
			}
		}
		if group.State != "Stable" || busy != len(f.workers) || busy != len(group.Members) {
			return errors.Join(err, fmt.Errorf("the group is %s, and %d of its %d members have partitions", group.State, busy, len(group.Members)))
		}
		return nil
	})
}

// waitForCommittedOffsets waits until the group has committed the topic's current end offsets, and returns their sum.
func (f *kafkaDeployment) waitForCommittedOffsets() (records int) {
	f.t.Helper()
	var ends kadm.ListedOffsets
	f.waitUntil(func() (err error) {
		ends, err = f.admin.ListEndOffsets(f.t.Context(), sales)
		return errors.Join(err, ends.Error())
	})
	f.waitUntil(func() error {
		committed, err := f.admin.FetchOffsets(f.t.Context(), sales)
		for partition, end := range ends[sales] {
			if at := committed[sales][partition].At; err == nil && at < end.Offset {
				err = fmt.Errorf("partition %d is at %d of %d", partition, at, end.Offset)
			}
		}
		return err
	})
	ends.Each(func(end kadm.ListedOffset) { records += int(end.Offset) })
	return records
}

// waitUntil polls until condition returns nil. The first gateway must be running.
func (f *kafkaDeployment) waitUntil(condition func() error) {
	f.t.Helper()
	f.gateways[0].waitUntil(condition)
}
