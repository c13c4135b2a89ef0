package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"uuid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/headgate/bolts"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/resource"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/pipeline"
)

// spoutFixture is a topic with one partition, and a topology on it that keeps a running total for each k.
type spoutFixture struct {
	*testing.T
	spout    Spout
	producer *kgo.Client
	before   pipeline.Bolt

	mu       sync.Mutex
	totals   map[string]int // the latest result for each k
	versions map[string]int64
	seen     map[pipeline.ID]string
}

func newSpoutFixture(t *testing.T) *spoutFixture {
	topic := newTopicName()
	w := &spoutFixture{
		T: t, spout: Spout{Topic: topic, Group: topic, Key: "k"}, producer: testClient(t, testCluster(t), kgo.DefaultProduceTopic(topic)),
		before: bolts.Filter{Where: "true"}, totals: map[string]int{}, versions: map[string]int64{}, seen: map[pipeline.ID]string{},
	}
	_, err := ensureTopic(t.Context(), testCluster(t), w.producer, topic, 1, map[string]*string{"message.timestamp.after.max.ms": new("999999999")})
	require.NoError(t, err)
	return w
}

func (w *spoutFixture) compile() *engine.Topology {
	spec, total := pipeline.Spec{Name: "test"}, pipeline.NewState[int]("")
	in := spec.Spout("in", w.spout)
	spec.Bolt("see", pipeline.Auto(func(_ context.Context, t *pipeline.Tuple, _ *pipeline.Output) error {
		payload, err := t.JSON()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.seen[t.ID()], w.versions[string(payload)] = string(payload), t.Version()
		return err
	}), in)
	totals := spec.Bolt("total", pipeline.Stateful{Key: []string{"k"}, Tuple: func(_ context.Context, _ *pipeline.Tuple, key *pipeline.Key, out *pipeline.Output) error {
		n, _ := total.Get(key)
		total.Set(key, n+1)
		out.Emit(map[string]any{"k": key.Values()[0], "n": n + 1})
		return nil
	}}, spec.Bolt("before", w.before, in))
	spec.Bolt("save", pipeline.Auto(func(_ context.Context, t *pipeline.Tuple, _ *pipeline.Output) error {
		result, err := pipeline.Value[struct {
			K string `json:"k"`
			N int    `json:"n"`
		}](t)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.totals[result.K] = result.N
		return err
	}), totals)
	topology, err := engine.Compile(spec, newEnvironment(testCluster(w)))
	require.NoError(w, err)
	return topology
}

// worker is a group member to which the partition is assigned.
type worker struct {
	*partition
	copy  *engine.Topology
	cache *statestore.File
	leave func()
}

// join adds a worker to the group. If run is false the topology does not run, so that the test can call the partition
// directly.
func (w *spoutFixture) join(dir string, run bool) *worker {
	original, assigned := w.compile(), make(chan *worker, 1)
	copied, err := original.CopyForPartition()
	require.NoError(w, err)
	cache, err := statestore.Dir{Path: dir}.Open("cache")
	if err != nil {
		cache, err = statestore.Dir{Path: dir}.Create("cache", 1)
	}
	require.NoError(w, err)
	ctx, cancel := context.WithCancel(w.Context())
	var joined sync.WaitGroup
	leave := sync.OnceFunc(func() { cancel(); joined.Wait(); assert.NoError(w, cache.Close()) })
	w.Cleanup(leave)
	joined.Go(func() {
		original.Group().Join(ctx, original, slog.New(slog.DiscardHandler), func(ctx context.Context, p engine.Partition) {
			p.Attach(ctx, cache)
			if assigned <- (&worker{p.(*partition), copied, cache, leave}); run {
				copied.Run(ctx, p, p, slog.New(slog.DiscardHandler))
			}
			<-ctx.Done()
		})
	})
	select {
	case member := <-assigned:
		return member
	case <-time.After(time.Minute):
		_, cause := original.Group().Status()
		require.FailNow(w, "the partition was never assigned", "%v", cause)
		return nil
	}
}

// process runs a worker with its cache in dir until it has read the whole topic, and returns the partition's dead
// letters.
func (w *spoutFixture) process(dir string) []pipeline.DeadLetter {
	w.Helper()
	worker := w.join(dir, true)
	defer worker.leave()
	ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
	defer cancel()
	require.NoError(w, worker.copy.Await(ctx, worker.End()), "blocked by: %v", worker.copy.Status().Blocker)
	letters, _, err := worker.cache.ListDeadLetters(statestore.Filter{}, 0, 100)
	require.NoError(w, err)
	return letters
}

func (w *spoutFixture) produce(records ...*kgo.Record) {
	require.NoError(w, w.producer.ProduceSync(w.Context(), records...).FirstErr())
}

func plainRecord(key, value string) *kgo.Record {
	return &kgo.Record{Key: []byte(key), Value: []byte(value)}
}

// forwardedTuple is a tuple as a gateway would forward it.
type forwardedTuple struct {
	envelope
	k string
}

func newForwardedTuple(k string, received time.Time, duplicateKey string) forwardedTuple {
	id := uuid.NewV7()
	return forwardedTuple{envelope{id: id, entryID: id, received: received.UnixMicro(), version: received.UnixMicro(), duplicateKey: duplicateKey}, k}
}

func (s forwardedTuple) record() *kgo.Record {
	r := plainRecord(s.k, fmt.Sprintf(`{"k":%q,"at":%d}`, s.k, s.received))
	r.Headers = s.headers()
	return r
}

func TestDuplicatesAreDroppedByAnyWorkerWithOrWithoutTheCache(t *testing.T) {
	w, first, now := newSpoutFixture(t), t.TempDir(), time.Now()
	a, b, retried := newForwardedTuple("a", now, ""), newForwardedTuple("a", now, ""), newForwardedTuple("b", now, "retried")
	w.produce(a.record(), retried.record(), a.record(), b.record())
	assert.Empty(t, w.process(first))
	assert.Equal(t, map[string]int{"a": 2, "b": 1}, w.totals)

	w.produce(b.record(), newForwardedTuple("b", now.Add(time.Second), "retried").record(), newForwardedTuple("b", now, "other").record())
	assert.Empty(t, w.process(t.TempDir()))
	assert.Equal(t, map[string]int{"a": 2, "b": 2}, w.totals)

	w.produce(a.record(), newForwardedTuple("b", now, "other").record(), newForwardedTuple("a", now, "").record())
	assert.Empty(t, w.process(first), "its cache is behind")
	assert.Equal(t, map[string]int{"a": 3, "b": 2}, w.totals)

	offsets, err := kadm.NewClient(w.producer).FetchOffsets(t.Context(), w.spout.Group)
	require.NoError(t, err)
	assert.EqualValues(t, 10, offsets[w.spout.Topic][0].At, "tools see the group's progress")
}

func TestARecordOlderThanTheDeduplicationWindowIsADeadLetter(t *testing.T) {
	w, dir, old := newSpoutFixture(t), t.TempDir(), newForwardedTuple("a", time.Now().Add(-48*time.Hour), "")
	w.produce(old.record(), newForwardedTuple("a", time.Now(), "").record())
	assert.Empty(t, w.process(dir))
	w.produce(newForwardedTuple("a", time.UnixMicro(old.received), "").record())
	letters := w.process(dir)
	require.Len(t, letters, 2, "one for each bolt that reads the spout")
	assert.Contains(t, letters[0].Error, "may be a duplicate")
	assert.Equal(t, map[string]int{"a": 2}, w.totals)
}

func TestALateGatewaysRowsAreOlderButOneEntrysTuplesKeepTheirOrder(t *testing.T) {
	w, now := newSpoutFixture(t), time.Now()
	newer, older, part := newForwardedTuple("a", now, ""), newForwardedTuple("b", now.Add(-time.Minute), ""), newForwardedTuple("c", now.Add(-time.Minute), "")
	w.produce(newer.record(), older.record(), part.record())
	w.process(t.TempDir())
	version := func(s forwardedTuple) int64 { return w.versions[string(s.record().Value)] }
	assert.Equal(t, []int64{newer.version, older.version, older.version + 1}, []int64{version(newer), version(older), version(part)})
}

func TestPlainJSONOfOtherProducersWorksAndTheRestAreDeadLetters(t *testing.T) {
	w := newSpoutFixture(t)
	records := []*kgo.Record{
		plainRecord("a", `{"k":"a","n":0}`), plainRecord(`"a"`, "\uFEFF{\"k\":\"a\",\"n\":1}\r\n"), plainRecord("a", `{"k":"a","n":2}`),
		plainRecord("a", "k=a\xff"), {Key: []byte("a")}, plainRecord("b", `{"k":"a","n":3}`), {Value: []byte(`{"k":"a","n":4}`)}, plainRecord("a", `{"k":"a","n":5}`),
	}
	for _, r := range records {
		r.Timestamp = time.Now().Truncate(time.Hour)
	}
	records[7].Timestamp = time.Now().Add(30 * time.Hour)
	w.produce(records[:2]...)
	w.process(t.TempDir())
	w.produce(records[2:]...)
	w.process(t.TempDir())
	var messages []string
	for _, letter := range w.process(t.TempDir()) { // a third worker has them too
		if letter.Bolt != "see" {
			messages = append(messages, fmt.Sprintf("%s: %.36s", letter.Payload, letter.Error))
		}
	}
	assert.ElementsMatch(t, []string{
		"\"k=a\uFFFD\": the record is not JSON: jsontext: in", "null: the record has no value",
		`{"k":"a","n":3}: its key belongs to another partition`, `{"k":"a","n":4}: its key belongs to another partition`,
		`{"k":"a","n":5}: record time ` + records[7].Timestamp.UTC().Format(time.RFC3339) + " is ",
	}, messages)
	assert.Equal(t, map[string]int{"a": 3}, w.totals)
	assert.Equal(t, w.versions[`{"k":"a","n":1}`]+1, w.versions[`{"k":"a","n":2}`], "a later record overwrites, though it has the same time and another worker")

	ids := maps.Clone(w.seen)
	w.spout.Group += "-again"
	w.process(t.TempDir())
	assert.Len(t, ids, 5)
	assert.Equal(t, ids, w.seen, "a record has the same id whoever reads it")
}

func TestAKeyThatABoltHasChangedOnTheWayIsADeadLetterThatNamesTheHop(t *testing.T) {
	w := newSpoutFixture(t)
	w.before = bolts.Map{Set: pipeline.Pairs[string]{{Name: "k", Value: "other"}}}
	w.produce(plainRecord("a", `{"k":"a","other":"b"}`))
	letters := w.process(t.TempDir())
	require.Len(t, letters, 1)
	assert.Contains(t, letters[0].Error, "add a hop: put {use: kafka, from: before, with: {topic: total, key: k}} in its place")
	assert.ErrorContains(t, w.compile().CheckRedrive(letters[0], false), "another partition")
}

func TestAbortedRecordsAreNeverSeenAndMarkersAreNoLag(t *testing.T) {
	w := newSpoutFixture(t)
	w.producer = testClient(t, testCluster(t), kgo.DefaultProduceTopic(w.spout.Topic), kgo.TransactionalID(w.spout.Topic))
	for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		require.NoError(t, w.producer.BeginTransaction())
		w.produce(plainRecord("a", `{"k":"a"}`))
		require.NoError(t, w.producer.EndTransaction(t.Context(), end))
	}
	worker := w.join(t.TempDir(), true)
	require.NoError(t, worker.copy.Await(t.Context(), 5))
	assert.Equal(t, map[string]int{"a": 1}, w.totals)
}

func TestUnpartitionableStateIsRejectedWithARepartitionHint(t *testing.T) {
	window := func(key ...string) pipeline.Bolt {
		return bolts.Window{Key: key, Size: time.Minute, Values: pipeline.Pairs[string]{{Name: "n", Value: "count()"}}}
	}
	for _, c := range []struct {
		key           string
		bolt          pipeline.Bolt
		also          string
		expectedError string
	}{
		{"shop", window("item", "shop"), "", ""},
		{"", pipeline.Stateful{Merges: true, Tuple: func(context.Context, *pipeline.Tuple, *pipeline.Key, *pipeline.Output) error { return nil }}, "", ""},
		{"shop", window("item"), "", `state key [item] lacks "shop", which the topic is keyed by; add a hop: put {use: kafka, from: records, with: {topic: b, key: item}}`},
		{"shop", window(), "", `key: '"all"'`},
		{"", window("item"), "", "spout \"records\" must say with `key`"},
		{"shop", window("shop"), "in", "a partitioned spout must be its topology's only input"},
	} {
		spec := pipeline.Spec{Name: "test"}
		inputs := []pipeline.BoltOption{spec.Spout("records", Spout{Topic: "t", Key: c.key})}
		if c.also != "" {
			inputs = append(inputs, pipeline.From(c.also))
		}
		spec.Bolt("b", c.bolt, inputs...)
		if _, err := engine.Compile(spec, newEnvironment(&resource.Cluster{Brokers: []string{"127.0.0.1"}})); c.expectedError == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.expectedError)
		}
	}
}

func (w *worker) load(t *testing.T) uint64 {
	cursor, err := w.Load()
	require.NoError(t, err)
	return cursor
}

// items returns the checkpoint's items, except this package's own.
func (w *worker) items(t *testing.T) map[string]string {
	items, err := w.Scan("", "x", 1<<20)
	require.NoError(t, err)
	all := map[string]string{}
	for _, item := range items {
		all[item.Key] = string(item.Value)
	}
	return all
}

func TestAWorkerThatHasLostItsPartitionCannotCommit(t *testing.T) {
	for _, how := range []string{"another has claimed it", "the group has dropped it"} {
		t.Run(how, func(t *testing.T) {
			w := newSpoutFixture(t)
			late := w.join(t.TempDir(), false)
			late.load(t)
			require.NoError(t, late.WriteBatch([]state.KeyValue{{Key: "late", Value: []byte("1")}}))
			if strings.Contains(how, "claimed") {
				other, err := late.newWriter(1 << 20)
				require.NoError(t, err)
				defer other.Close()
				_, err = other.claimPartition(t.Context())
				require.NoError(t, err)
			} else {
				id, _ := late.client.Load().GroupMetadata()
				drop := kmsg.LeaveGroupRequest{Group: w.spout.Group, Members: []kmsg.LeaveGroupRequestMember{{MemberID: id}}}
				_, err := drop.RequestWith(t.Context(), w.producer)
				require.NoError(t, err)
			}
			err := late.Commit(state.Checkpoint{Cursor: 7})
			assert.True(t, pipeline.IsPermanent(err), "%v", err)
			late.leave()
			next := w.join(t.TempDir(), false)
			assert.EqualValues(t, 1, next.load(t))
			assert.Empty(t, next.items(t))
		})
	}
}

func TestEveryWorkerLoadsJustWhatWasCommitted(t *testing.T) {
	w, dirs, random := newSpoutFixture(t), []string{t.TempDir(), t.TempDir()}, rand.New(rand.NewPCG(8, 8))
	committed, cursor, dead := map[string]string{}, uint64(1), map[pipeline.ID]bool{}
	key := func() string { return "c" + strconv.Itoa(random.IntN(40)) }
	for turn := range 8 {
		worker := w.join(append(dirs, t.TempDir())[random.IntN(3)], false)
		if turn == 6 { // simulate a cache so old that tombstones may have been compacted away
			require.NoError(t, worker.PartitionCache.WriteBatch([]state.KeyValue{{Key: "c-deleted", Value: []byte("1")}}))
			snapshot, err := describeTopic(t.Context(), w.producer, w.spout.stateTopic())
			require.NoError(t, err)
			require.NoError(t, worker.commitCache(state.Checkpoint{}, position{State: snapshot.id, Time: time.Now().Add(-tombstoneRetention)}))
		}
		for range 3 {
			require.Equal(t, cursor, worker.load(t))
			require.True(t, maps.Equal(committed, worker.items(t)))
			require.EqualValues(t, len(dead), worker.cache.CountDeadLetters())
			for range 6 {
				value := [][]byte{nil, {}, []byte(key()), []byte(key() + key())}[random.IntN(4)]
				require.NoError(t, worker.WriteBatch([]state.KeyValue{{Key: key(), Value: value}}))
				worker.bytes += random.IntN(maxStagedBytes / 2) // so that some are read back from the cache
			}
			if turn == 6 {
				require.NoError(t, worker.WriteBatch([]state.KeyValue{{Key: "large", Value: slices.Repeat([]byte(key()), 1<<20)}}))
			}
			from := key()
			require.NoError(t, worker.DeleteRange(from, from+"5"))
			c := state.Checkpoint{Cursor: cursor + 1, Dead: []pipeline.DeadLetter{{Bolt: "b", ID: uuid.New(), Payload: []byte("{}")}}}
			for id := range dead {
				if random.IntN(4) == 0 {
					c.Cleared = append(c.Cleared, pipeline.DeadLetter{Bolt: "b", ID: id})
				}
			}
			if random.IntN(4) > 0 {
				require.NoError(t, worker.Commit(c))
				committed, cursor, dead[c.Dead[0].ID] = worker.items(t), c.Cursor, true
				for _, letter := range c.Cleared {
					delete(dead, letter.ID)
				}
			}
		}
		worker.leave()
	}
}

func TestALostStateTopicIsNotTakenForANewGroup(t *testing.T) {
	w, dir := newSpoutFixture(t), t.TempDir()
	w.produce(plainRecord("a", `{"k":"a"}`))
	w.process(dir)
	_, err := kadm.NewClient(w.producer).DeleteTopic(t.Context(), w.spout.stateTopic())
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		_, err := describeTopic(t.Context(), w.producer, w.spout.stateTopic())
		return isUnknownTopic(err)
	}, time.Minute, 10*time.Millisecond)
	_, err = w.join(dir, false).Load()
	assert.ErrorContains(t, err, "the partition has no checkpoint, though group")
}

func TestAStateTopicThatRetentionWouldEmptyIsRefused(t *testing.T) {
	w := newSpoutFixture(t)
	_, err := ensureTopic(t.Context(), testCluster(t), w.producer, w.spout.stateTopic(), 1, nil)
	require.NoError(t, err)
	_, err = w.join(t.TempDir(), false).Load()
	assert.ErrorContains(t, err, `the state topic's cleanup.policy is "delete"`)
}

func TestACursorPastThePartitionsEndIsReportedAsDataLoss(t *testing.T) {
	worker := newSpoutFixture(t).join(t.TempDir(), false)
	worker.load(t)
	require.NoError(t, worker.Commit(state.Checkpoint{Cursor: 100}))
	_, _, err := worker.Read(t.Context(), worker.load(t), nil)
	assert.ErrorContains(t, err, "has lost records before offset 99")
}

func TestMorePartitionsStopATopologyWhoseStateIsKeyed(t *testing.T) {
	w := newSpoutFixture(t)
	worker := w.join(t.TempDir(), true)
	_, err := kadm.NewClient(w.producer).UpdatePartitions(t.Context(), 2, w.spout.Topic)
	require.NoError(t, err)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		_, cause := worker.Status()
		assert.ErrorContains(t, cause, "the partition count changed from 1 to 2")
	}, time.Minute, 10*time.Millisecond)
	w.producer = testClient(t, testCluster(t), kgo.DefaultProduceTopic(w.spout.Topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	w.produce(plainRecord("a", `{"k":"a"}`))
	require.Eventually(t, func() bool { return errors.Is(worker.copy.Status().Blocker, errRepartitioned) }, time.Minute, 10*time.Millisecond)
	assert.Empty(t, w.totals)
}
