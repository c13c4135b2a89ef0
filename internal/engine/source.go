package engine

import (
	"context"

	"example.com/headgate/pipeline"
)

// Entry is one event in a [Source].
type Entry struct {
	// Seq is the entry's position in the source: its log sequence number or partition offset.
	Seq uint64
	ID  pipeline.ID
	// Received is the receive time, in microseconds since 1970. In the log it strictly increases.
	Received int64
	Stream   string
	Payload  []byte
	// Meta is a JSON object of request metadata, such as the caller, or is empty.
	Meta string
	// Partition is nil for an entry of the log.
	Partition *PartitionMetadata
}

// Source is a replayable sequence of entries: the log, or one Kafka partition.
type Source interface {
	// Read waits for entries at or after from, and appends some of them to dst. It also returns where to read next.
	Read(ctx context.Context, from uint64, dst []Entry) (entries []Entry, next uint64, err error)
	// End returns the position that the next entry will get.
	End() uint64
	// Append adds the emissions of the topology's own spouts, and returns once they are on disk.
	Append(ctx context.Context, emissions []pipeline.Emission) (first pipeline.ID, err error)
}
