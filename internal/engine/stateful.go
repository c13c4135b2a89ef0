package engine

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

const (
	maxKeyBytes = 64 << 10
	// maxClockSkew is how far a tuple's event time may be after its receive time.
	maxClockSkew = time.Hour
)

// checkStateful returns every mistake in the declaration of the stateful bolt s.
func checkStateful(s *pipeline.Stateful, d *boltDeclaration) error {
	var errs []error
	if s.Tuple == nil {
		errs = append(errs, errors.New("the Stateful has no Tuple function"))
	}
	if s.Alike != nil && s.Time != nil {
		errs = append(errs, errors.New("the Stateful sets both Alike and Time; remove one"))
	}
	for _, field := range s.Key {
		_, err := d.public.CheckField(field)
		errs = append(errs, err)
	}
	for _, in := range d.node.From {
		if kind := in.Grouping.Kind; kind == pipeline.All || kind == pipeline.Custom || kind == pipeline.Direct {
			errs = append(errs, fmt.Errorf("the grouping of a stateful bolt follows from its key, and cannot be %s", kind))
		}
	}
	return errors.Join(errs...)
}

// describeShape returns what the saved state of s depends on. The text is stored, and compared at each start.
func describeShape(s pipeline.Stateful) string {
	if s.KeyOf != nil {
		s.Key = nil
	}
	return strings.TrimSuffix(fmt.Sprintf("key [%s], %s", strings.Join(s.Key, ", "), s.Shape), ", ")
}

// bufferedTuple is a tuple that waits at a stateful bolt for the end of its micro-batch.
type bufferedTuple struct {
	*trackedTuple
	key       storedKey
	task      int // the index of the task that owns key
	time      int64
	watermark int64
}

// bufferTuple computes the key and time of tuples[0], and buffers it. The task then acks it, which is safe because the
// cursor is committed only together with the state.
func (op *keyedOperator) bufferTuple(tuples []*trackedTuple) (err error) {
	h, n := bufferedTuple{trackedTuple: tuples[0], time: tuples[0].root.Received}, op.task.node
	if err = encodeStateKey(n.state, &op.keyEncoder, h.trackedTuple); err != nil {
		return err
	}
	if h.key = (storedKey{string(op.keyEncoder.Bytes), op.keyEncoder.Types}); n.Parallelism > 1 {
		h.task = findTaskIndex(h.key.text, n.Parallelism)
	}
	if err := op.task.g.checkPartitionKey(n, h.key, h.root.Partition); err != nil {
		return err
	}
	if n.state.Time != nil {
		at, err := n.state.Time(h.toPublic())
		if err != nil {
			return err
		}
		if at.Sub(h.Received()) > maxClockSkew {
			return pipeline.Permanent(fmt.Errorf("event time %s is more than %v after the receive time", at.Format(time.RFC3339), maxClockSkew))
		}
		h.time = at.UnixMicro()
	}
	if h.root.stateDepth < n.stateDepth {
		h.mustJSON() // it will be deferred through the outbox, so fail now if it cannot be encoded
	}
	op.buffered = append(op.buffered, h)
	op.task.g.bufferedBytes.Add(int64(h.size))
	return nil
}

func findTaskIndex(key string, tasks int) int { return int(xxhash.Sum64String(key) % uint64(tasks)) }

// encodeStateKey sets key to the key that t has in the bolt s.
func encodeStateKey(s *pipeline.Stateful, key *value.KeyEncoder, t *trackedTuple) error {
	key.Reset()
	if s.KeyOf != nil {
		values, err := s.KeyOf(t.toPublic())
		if err != nil {
			return err
		}
		for _, v := range values {
			if err := key.Add(value.Normalize(v, pipeline.Any)); err != nil {
				return err
			}
		}
	} else {
		for _, field := range s.Key {
			v, _ := t.Field(field)
			if v == nil {
				return pipeline.Permanent(fmt.Errorf("key field %q is missing or null", field))
			}
			if err := key.Add(v); err != nil {
				return err
			}
		}
	}
	if len(key.Bytes) > maxKeyBytes {
		return pipeline.Permanent(fmt.Errorf("the key is longer than the limit of %d KiB", maxKeyBytes>>10))
	}
	return nil
}
