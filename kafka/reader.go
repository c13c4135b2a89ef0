package kafka

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/internal/engine"
	"example.com/headgate/pipeline"
)

const (
	// maxPollRecords is the maximum number of records in one Read.
	maxPollRecords = 2048
	// maxClockSkew is how far a record's time may be ahead of this worker's clock. A later time would advance the
	// watermark and make all following records late.
	maxClockSkew = time.Hour
)

// reader turns a partition's records into entries, from a cursor on.
type reader struct {
	*kgo.Client
	stream      string
	seed        uint64 // seeds the ids of records from other producers
	last        entryTime
	unread      []*kgo.Record // polled by a Read that failed
	dataLossErr error
}

// entryTime is an entry's receive time and version.
type entryTime struct {
	Received int64 `json:"received"`
	Version  int64 `json:"version"`
}

// newConsumer returns a read-committed consumer of partition p.index of topic, starting at from.
func (p *partition) newConsumer(topic string, from kgo.Offset, extraOptions ...kgo.Opt) (*kgo.Client, error) {
	return newClient(p.cluster, p.logger, append(extraOptions,
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {p.index: from}}), kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
}

func (p *partition) newReader() (*reader, error) {
	// Control records take offsets too, and the cursor must pass them for the lag to reach zero.
	client, err := p.newConsumer(p.Topic, kgo.NewOffset().At(int64(p.saved.Cursor-1)), kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.KeepControlRecords())
	if err != nil {
		return nil, err
	}
	seed := xxhash.Sum64String(p.saved.Topic.String() + strconv.Itoa(int(p.index)))
	return &reader{Client: client, stream: p.topology.InputStreams()[0], seed: seed, last: p.saved.Last}, nil
}

// Read waits for records, appends their entries to dst, and returns the next cursor.
func (p *partition) Read(ctx context.Context, from uint64, dst []engine.Entry) ([]engine.Entry, uint64, error) {
	p.mu.Lock()
	r := p.reader
	p.mu.Unlock()
	if r == nil || ctx.Err() != nil { // a cancelled Read must not consume from the reader of a later Load
		return dst, from, cmp.Or(ctx.Err(), kgo.ErrClientClosed)
	}
	if err := p.poll(ctx, r, from); err != nil {
		return dst, from, err
	} else if err := p.getMetadata().repartitionErr; err != nil {
		return dst, from, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if r != p.reader {
		return dst, from, kgo.ErrClientClosed
	}
	entries, err := r.appendEntries(dst, p.deduplicator)
	if err != nil {
		return dst, from, err
	}
	next := uint64(r.unread[len(r.unread)-1].Offset) + 2
	r.unread = nil
	return entries, next, nil
}

// poll waits until the reader has unread records.
func (p *partition) poll(ctx context.Context, r *reader, from uint64) error {
	for len(r.unread) == 0 && r.dataLossErr == nil {
		fetches := r.PollRecords(ctx, maxPollRecords)
		fetches.EachPartition(func(f kgo.FetchTopicPartition) { p.fetchedEnd.Store(max(f.LastStableOffset, p.fetchedEnd.Load())) })
		_, truncated := errors.AsType[*kgo.ErrDataLoss](fetches.Err())
		switch r.unread = fetches.Records(); {
		case truncated, errors.Is(fetches.Err(), kerr.OffsetOutOfRange) && from > p.End():
			r.dataLossErr = fmt.Errorf("partition %d of topic %q has lost records before offset %d that were read already, so its offsets cannot be trusted; read it with a new `group`",
				p.index, p.Topic, from-1)
		case errors.Is(fetches.Err(), kerr.OffsetOutOfRange):
			r.dataLossErr = fmt.Errorf("partition %d of topic %q no longer has offset %d: retention has removed records that were never read. To go on without them, run: gateway skip %s",
				p.index, p.Topic, from-1, p.topology.Spec().Name)
		case len(r.unread) == 0 && fetches.Err() != nil:
			return fmt.Errorf("partition %d of topic %q: %w", p.index, p.Topic, addHint(fetches.Err()))
		}
	}
	return r.dataLossErr
}

// appendEntries converts r.unread to entries, dropping control records and duplicates. It is safe to call again after
// an error.
func (r *reader) appendEntries(entries []engine.Entry, dedup *deduplicator) ([]engine.Entry, error) {
	metadata, last, latestAllowed := make([]engine.PartitionMetadata, len(r.unread)), r.last, time.Now().Add(maxClockSkew).UnixMicro()
	for i, record := range r.unread {
		if record.Attrs.IsControl() {
			continue
		}
		seq, a := uint64(record.Offset)+1, &metadata[i]
		e, forwarded := decodeHeaders(record)
		if !forwarded {
			e = r.synthesizeEnvelope(record, last)
		}
		if e.received > latestAllowed {
			a.Err = fmt.Errorf("record time %s is over %v ahead of this worker's clock", time.UnixMicro(e.received).UTC().Format(time.RFC3339), maxClockSkew)
			e.received, e.version = last.Received, last.Version+1
		} else if forwarded {
			if isDuplicate, err := dedup.checkDuplicate(&e, record.Key, seq); pipeline.IsPermanent(err) {
				a.Err = err
			} else if err != nil {
				return nil, err
			} else if isDuplicate {
				continue
			}
			// The tuples of one upstream entry share a version. Here each is a separate entry, so give each a higher
			// version than the previous one.
			if e.version == e.received && e.received >= last.Received && last.Version-e.received < time.Second.Microseconds() {
				e.version = max(e.version, last.Version+1)
			}
		}
		payload, payloadErr := toPayload(record.Value, forwarded)
		a.TupleID, a.Version, a.Key, a.Err, last = e.id, e.version, record.Key, cmp.Or(a.Err, payloadErr), entryTime{e.received, e.version}
		entries = append(entries, engine.Entry{Seq: seq, ID: e.entryID, Received: e.received, Stream: r.stream, Payload: payload, Meta: e.meta, Partition: a})
	}
	if err := dedup.evictIfFull(); err != nil {
		return nil, err
	}
	r.last = last
	return entries, nil
}

// synthesizeEnvelope derives an id, receive time and version for a record without Headgate's headers. The result is the
// same on every replay.
func (r *reader) synthesizeEnvelope(record *kgo.Record, last entryTime) (e envelope) {
	if e.received = min(record.Timestamp.UnixMilli(), maxMicros/1000) * 1000; e.received <= 0 {
		e.received = last.Received
	}
	const version7, variant = 7 << 12, 1 << 63
	binary.BigEndian.PutUint64(e.id[:], uint64(e.received/1000)<<16|version7|r.seed>>52)
	binary.BigEndian.PutUint64(e.id[8:], (r.seed<<10+uint64(record.Offset))&(1<<62-1)|variant)
	e.entryID, e.version = e.id, max(e.received, last.Version+1)
	return e
}

// toPayload returns a record's value as JSON. An invalid value is returned as a JSON string, for its dead letter, with
// an error.
func toPayload(value []byte, forwarded bool) (payload []byte, payloadErr error) {
	if value == nil {
		return []byte("null"), errors.New("the record has no value")
	} else if forwarded {
		return value, nil
	}
	if payload = bytes.TrimSpace(bytes.TrimPrefix(value, []byte("\uFEFF"))); jsontext.Value(payload).IsValid() {
		return payload, nil
	}
	_, cause := jsontext.AppendFormat(nil, payload)
	payload, _ = jsontext.AppendQuote(nil, strings.ToValidUTF8(string(value), "\uFFFD")) // valid UTF-8 cannot fail
	return payload, fmt.Errorf("the record is not JSON: %w", cause)
}

// End returns the sequence number after the last committed record known to this worker.
func (p *partition) End() uint64 {
	end, _ := p.getMetadata().ends.Lookup(p.Topic, p.index)
	return uint64(max(end.Offset, p.fetchedEnd.Load())) + 1
}

// Oldest returns the sequence number of the oldest retained record, or 0 if that is not known yet.
func (p *partition) Oldest() uint64 {
	if start, known := p.getMetadata().starts.Lookup(p.Topic, p.index); known {
		return uint64(start.Offset) + 1
	}
	return 0
}

// Append always fails.
func (p *partition) Append(context.Context, []pipeline.Emission) (pipeline.ID, error) {
	return pipeline.ID{}, errors.ErrUnsupported // only spouts append, and this is the topology's only spout
}
