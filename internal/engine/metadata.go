package engine

import (
	"bytes"
	"log/slog"
	"math/bits"
	"strconv"
	"time"

	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

func (t *trackedTuple) Trace() (parent, state string) {
	text := func(name string) string {
		value, _ := pipeline.Object(t.root.Meta).Field(name)
		s, _ := value.(string)
		return s
	}
	if t.root.Meta == "" {
		return "", ""
	}
	return text("traceparent"), text("tracestate")
}

// GetTraceAttr returns the traceparent of t's request as a log attribute. If there is none, the attribute is empty and
// loggers omit it.
func GetTraceAttr(t *pipeline.Tuple) slog.Attr {
	if parent, _ := t.Trace(); parent != "" {
		return slog.String("traceparent", parent)
	}
	return slog.Attr{}
}

// GetRequestMetadata returns the [Entry].Meta of t's entry.
func GetRequestMetadata(t *pipeline.Tuple) string { return fromPublic(t).root.Meta }

// EncodeWithDefaults returns the tuple's JSON, with the field that its stream defaults to the receive time. It is for
// readers outside the topology, which do not know the stream's schema.
func EncodeWithDefaults(tuple *pipeline.Tuple) ([]byte, error) {
	t := fromPublic(tuple)
	name := t.stream.defaultedField
	if name == "" {
		return t.JSON()
	} else if t.value != nil {
		encoded, err := value.AppendJSON(nil, t.Record())
		return encoded, pipeline.Permanent(err)
	}
	object := value.Parse(t.json)
	if _, present := value.FindMember(object, name); present || !object.IsObject() {
		return t.json, nil
	}
	members := bytes.TrimSpace(t.json[:bytes.LastIndexByte(t.json, '}')])
	b := append(make([]byte, 0, len(members)+len(name)+40), members...)
	if len(members) > len("{") {
		b = append(b, ',')
	}
	b, err := value.AppendJSON(b, name)
	return append(t.Received().AppendFormat(append(b, `:"`...), time.RFC3339Nano), `"}`...), err
}

// GetDuplicateKey returns a key that identifies the tuple across gateways: if two gateways accept the same request and
// run the same topology, corresponding tuples get the same key. No other tuple has that key, even one of the same
// entry.
//
// The key is empty if the entry has no meta.key, or if the tuple passed a stateful bolt or had several anchors. Only
// its id then identifies a duplicate.
func GetDuplicateKey(public *pipeline.Tuple) (key string) {
	tuple := fromPublic(public)
	if tuple.root.Meta == "" {
		return ""
	}
	value, _ := pipeline.Object(tuple.root.Meta).Field("key")
	if entryKey, _ := value.(string); entryKey != "" {
		traceLineage(tuple.root.ID, tuple.stream, tuple.path.decodeIndexes(), func(id pipeline.ID, pathHash uint64) {
			if id == tuple.id {
				key = entryKey + "-" + strconv.FormatUint(mixBits(pathHash), 36)
			}
		})
	}
	return key
}

// traceLineage computes the tuples that entry would produce on stream s, if each upstream bolt made the emission with
// the corresponding index in indexes. It calls visit with each tuple's id, and with a hash of those bolts and indexes
// that does not depend on entry.
func traceLineage(entry pipeline.ID, s *stream, indexes []uint32, visit func(id pipeline.ID, pathHash uint64)) {
	last := len(indexes) - 1
	switch fromLog := s.logName != ""; {
	case fromLog && last < 0:
		visit(entry, 0)
	case !fromLog && last >= 0 && s.producer.state == nil:
		for _, input := range s.producer.inputs {
			traceLineage(entry, input, indexes[:last], func(id pipeline.ID, pathHash uint64) {
				parent := &trackedTuple{id: id, emitted: indexes[last]}
				visit(newChildTuple([]*trackedTuple{parent}, s.producer.salt).id, mixBits(pathHash^s.producer.salt)+uint64(indexes[last]))
			})
		}
	}
}

// decodeIndexes returns the indexes that [emissionPath.appendIndex] appended.
func (p emissionPath) decodeIndexes() (indexes []uint32) {
	for code, left := uint64(p)&^0xff, int(p&0xff); left > 0; {
		rest := bits.LeadingZeros64(^code)
		indexes = append(indexes, uint32(1<<rest|code<<(rest+1)>>(64-rest))-1)
		code, left = code<<(2*rest+1), left-(2*rest+1)
	}
	return indexes
}
