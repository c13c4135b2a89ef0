package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"example.com/headgate/internal/engine"
	"example.com/headgate/pipeline"
)

// Spout runs its topology in a consumer group, one copy for each partition of a topic. Each copy's offset, state, outbox
// and dead letters are committed in one Kafka transaction, so any worker can take it over.
type Spout struct {
	_ pipeline.About `label:"Kafka" help:"Runs the topology on a topic's partitions, shared among workers." out:"each record's JSON, once"`

	Cluster        string        `json:"cluster,omitempty" default:"default" help:"The cluster in headgate.yaml."`
	Topic          string        `json:"topic" validate:"required" help:"The topic, which is read from its oldest record."`
	Key            string        `json:"key,omitempty" help:"The field that the topic is keyed by. Every stateful bolt but count needs it in its own key."`
	Group          string        `json:"group,omitempty" help:"The consumer group; the topology's name if not given."`
	Remember       time.Duration `json:"remember,omitempty" validate:"omitempty,gte=1s" default:"24h" help:"The deduplication window: how long a forwarded record's id is stored so that duplicates are dropped."`
	SessionTimeout time.Duration `json:"session_timeout,omitempty" validate:"omitempty,gte=1s,lte=30m" default:"10s" help:"How long a worker may miss heartbeats before other workers take its partitions."`
}

// Declare implements [pipeline.Spout].
func (s Spout) Declare(d *pipeline.Declaration) (pipeline.Feed, error) {
	s.Group = cmp.Or(s.Group, d.Topology())
	s.Remember, s.SessionTimeout = cmp.Or(s.Remember, 24*time.Hour), cmp.Or(s.SessionTimeout, 10*time.Second)
	cluster, clusterErr := findCluster(d, s.Cluster)
	topicErr := checkTopic(s.Topic)
	if topicErr == nil {
		if err := checkTopic(s.stateTopic()); err != nil {
			topicErr = fmt.Errorf("choose another `group`, because the name of the state %w", err)
		}
	}
	d.Output()
	engine.DeclarePartitions(d, &member{Spout: s, cluster: cluster}, s.Key)
	return nil, errors.Join(clusterErr, topicErr)
}

// stateTopic returns the name of the compacted topic whose nth partition holds the checkpoint of the input topic's nth
// partition.
func (s Spout) stateTopic() string { return "headgate." + s.Group + "." + s.Topic + ".state" }
