package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// commitTimeout limits a transaction, and each request that loads a partition.
const commitTimeout = 40 * time.Second

// writer commits a partition's checkpoints. Every worker uses the same transactional id for a partition, so Kafka
// fences all writers but the latest. The caller must close a writer after any error.
type writer struct {
	*kgo.Client
	p  *partition
	id string
}

func (p *partition) newWriter(limit int) (w *writer, err error) {
	// The client commits offsets only for its own group, so commitOffset sends the requests itself. Pin the request
	// version to one that all brokers support.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
	w = &writer{p: p, id: fmt.Sprintf("%s.%d", p.stateTopic(), p.index)}
	w.Client, err = newClient(p.cluster, p.logger, kgo.TransactionalID(w.id), kgo.TransactionTimeout(commitTimeout), kgo.MaxVersions(versions),
		kgo.DefaultProduceTopic(p.stateTopic()), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytes(int32(max(limit, minBatchBytes))), kgo.MaxBufferedBytes(max(limit, maxStateRecord)))
	if err != nil {
		return nil, err
	}
	return w, nil
}

// claimPartition fences the previous writer, and returns an offset after everything that writer committed.
func (w *writer) claimPartition(ctx context.Context) (offset int64, err error) {
	if _, _, err := w.ProducerID(ctx); err != nil {
		return 0, err
	}
	claim := w.newRecord(claimKind, "", []byte{})
	err = w.transact(ctx, func(produce func(*kgo.Record)) error { produce(claim); return nil }, nil)
	return claim.Offset, err
}

// commit writes the staged changes, c and the consumer offset in one transaction. It sets next.Next to the offset after
// the last record written.
func (w *writer) commit(ctx context.Context, staged *stagingCache, c state.Checkpoint, next *position) error {
	encoded, err := value.AppendJSON(nil, next.progress)
	if err != nil {
		return err
	}
	last, start := w.newRecord(progressKind, "", encoded), time.Now()
	err = w.transact(ctx, func(produce func(*kgo.Record)) (err error) {
		for key, change := range staged.takeChanges() {
			if change.spilled {
				if change.value, err = staged.Get(key); err != nil {
					return err
				}
			}
			produce(w.newRecord(itemKind, key, change.value))
		}
		for _, letter := range c.Cleared {
			produce(w.newRecord(deadKind, deadLetterKey(letter), nil))
		}
		for _, letter := range c.Dead {
			encoded, err := value.AppendJSON(nil, letter)
			if err != nil {
				return err
			}
			produce(w.newRecord(deadKind, deadLetterKey(letter), encoded))
		}
		produce(last)
		return nil
	}, func() error { return w.commitOffset(ctx, int64(c.Cursor-1)) })
	next.Next, next.Time = last.Offset+1, start
	return err
}

func deadLetterKey(letter pipeline.DeadLetter) string { return string(letter.ID[:]) + letter.Bolt }

func (w *writer) newRecord(kind byte, key string, value []byte) *kgo.Record {
	return &kgo.Record{Partition: w.p.index, Key: append(append(make([]byte, 0, 1+len(key)), kind), key...), Value: value}
}

// transact commits the records that fill produces, with whatever finish adds.
func (w *writer) transact(ctx context.Context, fill func(produce func(*kgo.Record)) error, finish func() error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	produced := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(err)
		}
	}
	err := w.BeginTransaction()
	if err == nil {
		err = fill(func(r *kgo.Record) { w.Produce(ctx, r, produced) })
	}
	if err == nil {
		err = w.Flush(ctx)
	}
	if err = cmp.Or(context.Cause(ctx), err); err == nil && finish != nil {
		err = finish()
	}
	if err != nil {
		return err // the next writer's claimPartition aborts the open transaction
	}
	return w.EndTransaction(ctx, kgo.TryCommit)
}

// commitOffset adds the offset to the transaction. The group refuses it from a worker that is no longer a member.
func (w *writer) commitOffset(ctx context.Context, offset int64) error {
	producer, epoch, err := w.ProducerID(ctx)
	if err != nil {
		return err
	}
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = w.id, producer, epoch, w.p.Group
	at := kmsg.NewTxnOffsetCommitRequestTopicPartition()
	at.Partition, at.Offset = w.p.index, offset
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.ProducerID, commit.ProducerEpoch, commit.Group = w.id, producer, epoch, w.p.Group
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: w.p.Topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{at}}}
	attempt := func() error {
		if added, err := add.RequestWith(ctx, w); err != nil {
			return err
		} else if added.ErrorCode != 0 {
			return kerr.ErrorForCode(added.ErrorCode)
		}
		// Kafka would accept a commit without a member id, as from an admin tool, which would bypass fencing.
		if commit.MemberID, commit.Generation = w.p.client.Load().GroupMetadata(); commit.MemberID == "" || commit.Generation < 0 {
			return kerr.UnknownMemberID
		}
		committed, err := commit.RequestWith(ctx, w)
		if err != nil {
			return err
		} else if len(committed.Topics) != 1 || len(committed.Topics[0].Partitions) != 1 {
			return errors.New("the broker's offset commit response omits the partition")
		}
		return kerr.ErrorForCode(committed.Topics[0].Partitions[0].ErrorCode)
	}
	// During a rebalance of other partitions, the generation increases before this member learns of it, so retry.
	return retryTransient(ctx, attempt, kerr.IllegalGeneration, kerr.RebalanceInProgress, kerr.ConcurrentTransactions)
}

// hasOffset reports whether the group has a committed offset for the partition.
func (p *partition) hasOffset(ctx context.Context) (bool, error) {
	offsets, err := kadm.NewClient(p.admin).FetchOffsets(ctx, p.Group)
	at, found := offsets.Lookup(p.Topic, p.index)
	return found && at.At >= 0, cmp.Or(err, offsets.Error())
}
