package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/resource"
)

const (
	// metadataRefreshInterval is how often a member fetches its topic's partition count and offsets.
	metadataRefreshInterval = time.Second
	// revokeTimeout is how long a revoked partition has for its last commit.
	revokeTimeout = 5 * time.Second
)

// member is this worker's membership of a consumer group, and implements [engine.Group]. Its client only receives
// assignments. Each assigned partition has its own clients, so that a blocked partition does not block the others.
type member struct {
	Spout
	cluster  *resource.Cluster
	metadata atomic.Pointer[topicMetadata]

	// Set by Join:
	topology *engine.Topology
	logger   *slog.Logger
	admin    *kgo.Client
	client   atomic.Pointer[kgo.Client]
	mu       sync.Mutex
	assigned map[int32]*partition
}

// topicMetadata is the result of a member's latest metadata refresh.
type topicMetadata struct {
	partitions     int32
	starts, ends   kadm.ListedOffsets
	err            error
	repartitionErr error // set once the partition count has changed; unlike err, never cleared
}

var errRepartitioned = errors.New("keys have moved between partitions without their state; forward to a new topic, or read this topic with a new `group`")

// Name implements [engine.Group].
func (m *member) Name() string {
	return fmt.Sprintf("group %q of cluster %q", m.Group, cmp.Or(m.Cluster, defaultCluster))
}

func (m *member) getMetadata() *topicMetadata { return cmp.Or(m.metadata.Load(), new(topicMetadata)) }

// Status returns the topic's partition count and the latest metadata or group error.
func (m *member) Status() (int, error) {
	s := m.getMetadata()
	return int(s.partitions), s.err
}

// Join joins the consumer group, calls run for each assigned partition, and refreshes the topic's metadata until ctx
// ends.
func (m *member) Join(ctx context.Context, topology *engine.Topology, logger *slog.Logger, run func(context.Context, engine.Partition)) {
	m.topology, m.logger, m.assigned = topology, logger, map[int32]*partition{}
	var err error
	if m.admin, err = newClient(m.cluster, logger); err != nil {
		m.metadata.Store(&topicMetadata{err: err})
		return
	}
	defer m.admin.Close()
	defer m.leaveGroup()
	for tick := time.Tick(metadataRefreshInterval); ; {
		s, previousErr := *m.getMetadata(), m.getMetadata().err
		if s.err = m.refreshMetadata(ctx, &s); s.err == nil && m.client.Load() == nil {
			m.metadata.Store(new(s))
			s.err = m.joinGroup(ctx, run)
		}
		if ctx.Err() != nil {
			return
		} else if m.metadata.Store(&s); s.err != nil && previousErr == nil {
			logger.Warn("outage: waiting and retrying, nothing is lost", "error", s.err)
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

// refreshMetadata updates s from the brokers, and ensures that the state topic has as many partitions as the input
// topic.
func (m *member) refreshMetadata(ctx context.Context, s *topicMetadata) error {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	topic, err := describeTopic(ctx, m.admin, m.Topic)
	if isUnknownTopic(err) {
		err = errors.New("the topic does not exist yet")
	} else if err == nil && topic.partitions != s.partitions {
		if err = m.ensureStateTopic(ctx, topic.partitions); errors.Is(err, errRepartitioned) {
			s.repartitionErr = err
		}
	}
	var starts, ends kadm.ListedOffsets
	if admin := kadm.NewClient(m.admin); err == nil {
		if starts, err = admin.ListStartOffsets(ctx, m.Topic); err == nil {
			ends, err = admin.ListCommittedOffsets(ctx, m.Topic)
		}
	}
	if err = cmp.Or(err, starts.Error(), ends.Error()); err != nil {
		return fmt.Errorf("topic %q: %w", m.Topic, addHint(err))
	}
	s.partitions, s.starts, s.ends = topic.partitions, starts, ends
	return m.pollGroupError()
}

func (m *member) ensureStateTopic(ctx context.Context, partitions int32) error {
	statePartitions, err := ensureTopic(ctx, m.cluster, m.admin, m.stateTopic(), partitions, stateConfigs)
	switch {
	case err != nil || statePartitions == partitions:
		return err
	case m.topology.NeedsKeyAffinity():
		return fmt.Errorf("the partition count changed from %d to %d, so %w", statePartitions, partitions, errRepartitioned)
	case statePartitions > partitions:
		return nil // the topic was recreated, which each partition detects by the topic's id
	}
	grown, err := kadm.NewClient(m.admin).UpdatePartitions(ctx, int(partitions), m.stateTopic())
	return cmp.Or(err, grown.Error())
}

// pollGroupError returns the latest error from joining the group, or nil. The client reports such errors through
// PollFetches, which returns no records because fetching is paused.
func (m *member) pollGroupError() error {
	if client := m.client.Load(); client != nil {
		if err := client.PollFetches(nil).Err(); err != nil { //nolint:staticcheck // a nil context makes the poll non-blocking
			return fmt.Errorf("%s: %w", m.Name(), addHint(err))
		}
	}
	return nil
}

// joinGroup starts the group client. Its callbacks call run for each assigned partition.
func (m *member) joinGroup(ctx context.Context, run func(context.Context, engine.Partition)) error {
	ready := make(chan struct{})
	defer close(ready)
	on := func(f func(indexes []int32)) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, topics map[string][]int32) { <-ready; f(topics[m.Topic]) }
	}
	client, err := newClient(m.cluster, m.logger,
		kgo.ConsumerGroup(m.Group), kgo.ConsumeTopics(m.Topic), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(m.SessionTimeout), kgo.HeartbeatInterval(min(m.SessionTimeout/4, time.Second)),
		kgo.MetadataMaxAge(10*time.Second), // how soon new partitions are discovered
		kgo.OnPartitionsAssigned(on(func(indexes []int32) { m.assignPartitions(ctx, indexes, run) })),
		kgo.OnPartitionsRevoked(on(func(indexes []int32) { m.revokePartitions(indexes, revokeTimeout) })),
		kgo.OnPartitionsLost(on(func(indexes []int32) { m.revokePartitions(indexes, 0) })))
	if err == nil {
		client.PauseFetchTopics(m.Topic)
		m.client.Store(client)
	}
	return err
}

func (m *member) assignPartitions(ctx context.Context, indexes []int32, run func(context.Context, engine.Partition)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, index := range indexes {
		if ctx.Err() == nil && m.assigned[index] == nil {
			p := newPartition(m, index)
			m.assigned[index] = p
			p.running.Go(func() { defer p.disconnect(); run(p.runCtx, p) })
		}
	}
}

// revokePartitions stops the partitions at indexes concurrently, and waits for them. Their commits are cancelled after
// grace.
func (m *member) revokePartitions(indexes []int32, grace time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	stopping := slices.DeleteFunc(slices.Collect(maps.Values(m.assigned)), func(p *partition) bool { return !slices.Contains(indexes, p.index) })
	for _, p := range stopping {
		p.cancelRun()
		time.AfterFunc(grace, p.cancelCommit)
	}
	for _, p := range stopping {
		p.running.Wait()
		delete(m.assigned, p.index)
	}
}

// leaveGroup revokes all partitions and leaves the group, so that other workers get them immediately.
func (m *member) leaveGroup() {
	client := m.client.Load()
	if client == nil {
		return
	}
	m.mu.Lock()
	indexes := slices.Collect(maps.Keys(m.assigned))
	m.mu.Unlock()
	m.revokePartitions(indexes, revokeTimeout)
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = client.LeaveGroupContext(ctx) // if this fails, the other workers wait for the session timeout
	go client.Close()                 // Close blocks while a broker is down
	m.client.Store(nil)
}

// SuggestRepartition implements [engine.Group].
func (*member) SuggestRepartition(stream, bolt, key string) string {
	return fmt.Sprintf("add a hop: put {use: kafka, from: %s, with: {topic: %s, key: %s}} in its place, and move it to a topology that reads that topic",
		stream, bolt, key)
}
