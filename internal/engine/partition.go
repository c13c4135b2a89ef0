package engine

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// Group assigns the partitions of a source to workers. Each partition runs its own [Topology.CopyForPartition].
type Group interface {
	// Join makes this worker a member until ctx ends. For each assigned partition it calls run in a goroutine, with a
	// context that ends when the partition is revoked. Join returns after every run has returned.
	Join(ctx context.Context, topology *Topology, logger *slog.Logger, run func(context.Context, Partition))
	// Status returns the number of partitions among all workers, and an error while the source is unreachable.
	Status() (partitions int, blocker error)
	// Name identifies the group. Two groups with the same name would compete for the same partitions.
	Name() string
	// SuggestRepartition returns advice on how to send stream through a second topic, keyed by key, before it reaches bolt.
	SuggestRepartition(stream, bolt, key string) string
}

// Partition is the source and the state store of one copy of a topology. Its Commit returns a permanent error when the
// outcome is unknown until the next Load.
type Partition interface {
	Source
	state.Store
	// Index numbers the partition, from 0.
	Index() int
	// Attach sets the local cache of the partition's state, and the context that cancels later calls of Load.
	Attach(ctx context.Context, cache PartitionCache)
	// Oldest returns the position of the first entry that the source retains.
	Oldest() uint64
}

// PartitionCache is a local copy of a partition's state, whose authoritative copy is remote.
type PartitionCache interface {
	state.Store
	// ValidateCommit returns the error for which Commit would reject c, such as too many dead letters.
	ValidateCommit(c state.Checkpoint) error
	// ForceCommit is Commit without that validation.
	ForceCommit(c state.Checkpoint) error
	// Clear stages the deletion of every item and dead letter.
	Clear() error
}

// PartitionMetadata is the additional data of an entry that comes from a [Partition].
type PartitionMetadata struct {
	// TupleID and Version are the id and write timestamp of the entry's first tuple.
	TupleID pipeline.ID
	Version int64
	// Key is the record key that selected the partition.
	Key []byte
	// Err, if set, makes the entry a dead letter of each bolt that reads it.
	Err error
}

// DeclarePartitions declares that a spout's entries come from group's partitions instead of the log, so that it needs
// no [pipeline.Feed]. key is the field whose value selects the partition, or "".
func DeclarePartitions(declaration *pipeline.Declaration, group Group, key string) {
	d := (*handle.Pointer(declaration)).(*boltDeclaration)
	d.node.group, d.node.partitionKey = group, key
}

// Group returns the group whose partitions the topology reads, or nil if it reads the log.
func (t *Topology) Group() Group {
	if len(t.spouts) == 0 {
		return nil
	}
	return t.spouts[0].group
}

// NeedsKeyAffinity reports whether some bolt needs all of a key's tuples to stay in one partition.
func (t *Topology) NeedsKeyAffinity() bool {
	return slices.ContainsFunc(t.nodes, (*node).needsKeyAffinity)
}

func (n *node) needsKeyAffinity() bool { return n.state != nil && !n.state.Merges }

// CopyForPartition returns a copy of the topology for one partition. It shares the original's statistics and watchers.
func (t *Topology) CopyForPartition() (*Topology, error) {
	c, err := Compile(t.spec, t.env)
	if err != nil {
		return nil, err
	}
	c.sharedTopology = t
	for i, n := range t.nodes {
		c.nodes[i].stats = n.stats
	}
	c.spouts[0].stats = t.spouts[0].stats
	return c, nil
}

// checkPartitioned reports the bolts whose results would depend on how keys are distributed over the partitions.
func (c *compiler) checkPartitioned(s *spoutNode) {
	if len(c.spouts) > 1 || len(c.InputStreams()) > len(s.outputs) {
		c.addBoltError(s.BoltSpec, errors.New("a partitioned spout must be its topology's only input; forward the other streams to the same topic, and separate them with a switch"))
	}
	for _, n := range c.nodes {
		named := n.state != nil && (n.state.KeyOf == nil || len(n.state.Key) > 0)
		switch {
		case !n.needsKeyAffinity():
		case s.partitionKey == "":
			c.addBoltError(n.BoltSpec, fmt.Errorf("the bolt keeps state, so spout %q must say with `key` which field its topic is keyed by", s.Name))
		case !named && n.stateDepth > 0: // its tuples come from the outbox, which stores no record key
			c.addBoltError(n.BoltSpec, fmt.Errorf("the state key has no field name to check against the topic's key; %s", c.suggestRepartition(n)))
		case named && !slices.Contains(n.state.Key, s.partitionKey):
			c.addBoltError(n.BoltSpec, fmt.Errorf("state key %v lacks %q, which the topic is keyed by; %s", n.state.Key, s.partitionKey, c.suggestRepartition(n)))
		}
	}
}

func (t *Topology) suggestRepartition(n *node) string {
	key := `'"all"'`
	if len(n.state.Key) > 0 {
		key = n.state.Key[0]
	} else if n.state.KeyOf != nil {
		key = "ITS_KEY"
	}
	return t.Group().SuggestRepartition(n.inputs[0].Name, n.Name, key)
}

// checkPartitionKey rejects a tuple whose state key does not contain its record's key, because other partitions may
// hold the same state key. Field names cannot prove this: an upstream bolt may have changed the field, or a producer
// may have used another key.
func (t *Topology) checkPartitionKey(n *node, key storedKey, metadata *PartitionMetadata) error {
	if metadata == nil || !n.needsKeyAffinity() {
		return nil
	}
	if key.hasText(string(metadata.Key)) {
		return nil
	}
	// Another producer may write its keys as JSON, and format 1 wrote a long number as it was sent.
	if jsontext.Value(metadata.Key).IsValid() {
		text, err := value.AppendKeyText(nil, jsontext.Value(metadata.Key))
		if err == nil && key.hasText(string(text)) {
			return nil
		}
	}
	return pipeline.Permanent(fmt.Errorf("%s: the state key is %.200s, and the record key is %.200q; %s", misplacedKeyPrefix, key.text, metadata.Key, t.suggestRepartition(n)))
}

// misplacedKeyPrefix starts the error of checkPartitionKey. CheckRedrive matches it in stored dead letters, so it must
// not change.
const misplacedKeyPrefix = "its key belongs to another partition"

// deadLetterInvalidEntry makes an entry that its source marked invalid a dead letter of each subscriber. A redrive
// delivers it anyway. It takes a copy, so that the tuples of valid entries do not escape to the heap.
func (r *router) deadLetterInvalidEntry(t trackedTuple) {
	for _, s := range t.stream.subscribers {
		r.g.sendToDeadLetters(s.node.Name, &t, t.root.Partition.Err)
	}
}
