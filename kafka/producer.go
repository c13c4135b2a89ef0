package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/internal/resource"
	"example.com/headgate/pipeline"
)

const (
	// ackTimeout is how long records may be unacknowledged before an outage is reported. The client keeps retrying
	// them.
	ackTimeout = 3 * time.Second
	// linger is how long the client waits for more records before it sends a partly filled batch.
	linger = 5 * time.Millisecond
	// The range of batch size limits that the client accepts. The maximum leaves room within a broker's largest
	// request.
	minBatchBytes, maxBatchBytes = 512, 96 << 20
)

// producer sends batches of records to one topic, one batch at a time.
type producer struct {
	cluster    *resource.Cluster
	topic      string
	partitions int32 // the partition count, if the topic has to be created
	logger     *slog.Logger

	client     *kgo.Client  // nil until the topic is known to be there
	limit      atomic.Int32 // the topic's max.message.bytes
	connectErr connectErrorRecorder
	onProduced func(*kgo.Record, error)

	// The state of the current batch:
	inFlight     sync.WaitGroup
	rejected     map[*kgo.Record]error
	limitChecked bool
	// batchCtx is cancelled when a record fails. The client then sends no later record, so a retry preserves the order.
	batchCtx  context.Context
	failBatch context.CancelCauseFunc
}

func (p *producer) connect(ctx context.Context) error {
	if p.client != nil {
		return nil
	}
	client, err := newClient(p.cluster, p.logger, kgo.DefaultProduceTopic(p.topic),
		kgo.RequiredAcks(kgo.AllISRAcks()),                   // the producer is also idempotent by default
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), // hashes keys with murmur2, as the Java client does
		kgo.ProducerLinger(linger), kgo.WithHooks(&p.connectErr),
		kgo.ProducerBatchMaxBytesFn(func(string) int32 { return max(p.limit.Load(), minBatchBytes) }))
	if err != nil {
		return pipeline.Outage(err)
	}
	var limit int
	if _, err = ensureTopic(ctx, p.cluster, client, p.topic, p.partitions, nil); err == nil {
		limit, err = getMaxMessageBytes(ctx, client, p.topic)
	}
	if err != nil {
		client.Close()
		return err
	}
	p.client, p.rejected = client, map[*kgo.Record]error{}
	p.limit.Store(int32(limit))
	p.batchCtx, p.failBatch = context.WithCancelCause(context.Background())
	p.onProduced = func(r *kgo.Record, err error) { // the client never calls this concurrently
		if err != nil {
			p.failBatch(p.newOutageError(err))
			p.rejected[r] = context.Cause(p.batchCtx)
		}
		p.inFlight.Done()
	}
	return nil
}

// produce adds r to the current batch. It returns a permanent error if r exceeds the topic's size limit.
func (p *producer) produce(ctx context.Context, r *kgo.Record) error {
	size, limit := recordSize(r), int(p.limit.Load())
	if size > limit && !p.limitChecked {
		p.limitChecked = true
		if actual, err := getMaxMessageBytes(ctx, p.client, p.topic); err != nil {
			p.failBatch(err)
		} else if actual != limit { // a client's limit is fixed, so fail the batch and reconnect
			p.failBatch(p.newOutageError(errors.New("max.message.bytes has changed")))
		}
	}
	if p.batchCtx.Err() != nil {
		return context.Cause(p.batchCtx)
	} else if size > limit {
		return pipeline.Permanent(fmt.Errorf("the tuple is too large for topic %q: its record takes %d bytes, and max.message.bytes allows %d", p.topic, size, limit))
	}
	p.inFlight.Add(1)
	p.client.Produce(p.batchCtx, r, p.onProduced)
	return nil
}

// flush waits for the current batch, and returns the records that failed. After an error the batch is still in flight,
// and flush must be called again.
func (p *producer) flush(ctx context.Context) (rejected map[*kgo.Record]error, err error) {
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	if p.client.Flush(ctx) != nil {
		return nil, p.newOutageError(cmp.Or(p.connectErr.last(),
			errors.New("the brokers do not acknowledge records; check that each partition has a live leader and enough in-sync replicas")))
	}
	p.inFlight.Wait()
	p.connectErr.err.Store(nil)
	if p.limitChecked = false; p.batchCtx.Err() == nil {
		return nil, nil
	}
	p.close() // reconnect, because the topic may have been deleted or have a new limit
	return p.rejected, nil
}

func (p *producer) newOutageError(err error) error { return newTopicOutageError(p.topic, err) }

func (p *producer) close() {
	if p.client != nil {
		p.client.Close()
		p.client = nil
	}
}

// connectErrorRecorder stores the latest connection error, which a client that retries forever does not return.
type connectErrorRecorder struct{ err atomic.Pointer[error] }

// OnBrokerConnect implements [kgo.HookBrokerConnect].
func (c *connectErrorRecorder) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil {
		c.err.Store(new(fmt.Errorf("broker %s:%d: %w", broker.Host, broker.Port, err)))
	}
}

func (c *connectErrorRecorder) last() error {
	if err := c.err.Load(); err != nil {
		return *err
	}
	return nil
}
