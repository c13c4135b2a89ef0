package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/expression"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// forwardBatchSize is the maximum number of tuples in flight for one task; the engine's queue limits their size. It is
// half of a topology's default max_pending, so that the next batch can be read while this one is sent.
const forwardBatchSize = 8 << 10

// Forward is the kafka bolt. It sends each tuple to a topic, and acks it once every replica in sync has it.
// Each task sends its tuples in the order in which it gets them.
type Forward struct {
	_ pipeline.About `label:"Kafka" help:"Forwards each tuple to a Kafka topic." in:"any tuples" dryrun:"stub"`

	Cluster    string `json:"cluster,omitempty" default:"default" help:"A cluster that headgate.yaml declares under kafka."`
	Topic      string `json:"topic" validate:"required" help:"The topic, which is created if it is missing."`
	Key        string `json:"key,omitempty" help:"An expression. Tuples with equal values go to one partition, in order. Without it they are spread evenly."`
	Partitions int32  `json:"partitions,omitempty" validate:"gte=0,lte=10000" default:"12" help:"How many partitions the topic gets, if it is created."`
}

// Declare implements [pipeline.Bolt].
func (f Forward) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	cluster, err := findCluster(d, f.Cluster)
	var key *expression.Expression
	var keyErr error
	if f.Key != "" {
		key, keyErr = expression.Compile(strings.TrimSpace(f.Key), d.Inputs...)
	}
	d.OnReplay(pipeline.Call) // a replay may be older than the reading spout's deduplication window
	d.Untimed()               // each request has its own timeout, and an outage has no limit
	d.BatchSize(forwardBatchSize)
	return pipeline.Open(func(task *pipeline.Task) (pipeline.Executor, error) {
		w := &forwarder{task: task, key: key, producer: producer{
			cluster: cluster, topic: f.Topic, partitions: cmp.Or(f.Partitions, defaultPartitions), logger: task.Logger(),
		}}
		task.OnClose(w.producer.close)
		return pipeline.Batch(w.forward), nil
	}), errors.Join(err, keyErr, checkTopic(f.Topic))
}

// forwarder is one task of a [Forward].
type forwarder struct {
	task     *pipeline.Task
	key      *expression.Expression
	producer producer
	arena    arena

	// The batch in flight, or nil:
	records  []*kgo.Record // one for each tuple
	failures pipeline.Failures
}

// forward sends tuples and waits for their acks. If the acks time out it returns an outage, and the engine calls it
// again with the same tuples. That call resumes the wait instead of resending, because the idempotent producer
// deduplicates only its own retries.
func (w *forwarder) forward(ctx context.Context, tuples []*pipeline.Tuple, _ *pipeline.Output) error {
	if w.records == nil {
		if err := w.send(ctx, tuples); err != nil {
			return err
		}
	}
	rejected, err := w.producer.flush(ctx)
	if err != nil {
		return err
	}
	records, failed := w.records, w.failures
	w.records, w.failures = nil, nil
	w.arena.reset()
	for i, r := range records {
		if err := rejected[r]; err != nil {
			failed[i] = err
		}
	}
	return failed.Err()
}

func (w *forwarder) send(ctx context.Context, tuples []*pipeline.Tuple) error {
	if err := w.producer.connect(ctx); err != nil {
		return err
	}
	records, failed := make([]*kgo.Record, len(tuples)), pipeline.Failures{}
	for i, t := range tuples {
		records[i] = w.arena.newRecord()
		err := pipeline.Permanent(w.encode(records[i], t))
		if err == nil {
			err = w.producer.produce(ctx, records[i])
		}
		if err != nil {
			failed[i] = err
		}
	}
	w.records, w.failures = records, failed
	return nil
}

func (w *forwarder) encode(r *kgo.Record, t *pipeline.Tuple) (err error) {
	e := envelope{
		id: t.ID(), entryID: t.EntryID(), received: t.Received().UnixMicro(), version: t.Version(),
		meta: engine.GetRequestMetadata(t), duplicateKey: engine.GetDuplicateKey(t),
	}
	if r.Value, err = engine.EncodeWithDefaults(t); err != nil {
		return err
	}
	key := w.arena.text
	switch {
	case w.key != nil:
		if key, err = w.appendKey(key, t); err != nil {
			return err
		}
	case e.duplicateKey != "": // so that duplicates go to the same partition
		key = append(key, e.duplicateKey...)
	default:
		key = appendID(key, e.id)
	}
	r.Key, r.Headers = w.arena.claimAppended(key), e.encodeHeaders(&w.arena)
	return nil
}

func (w *forwarder) appendKey(dst []byte, t *pipeline.Tuple) ([]byte, error) {
	key, err := w.key.Eval(t)
	if err != nil {
		return nil, err
	} else if key == nil {
		return nil, fmt.Errorf("record key `%s` is missing or null", w.key)
	}
	return value.AppendKeyText(dst, key)
}
