package engine

import (
	"bytes"
	"encoding/binary"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/pipeline"
)

// A tuple in the outbox is encoded as:
//
//	id (16) | entry id (16) | seq (8) | received (8) | state depth (1) | version (8) | stream, meta 0 | address 0 | JSON
//
// A tuple with version 0 gets a version when it is sent. The address is a bolt's name, the JSON of a dead letter that
// is being redriven, or empty for all subscribers of the stream.
const outboxHeader = 57

func marshalOutbox(t *trackedTuple, stateDepth uint8, bolt string) []byte {
	o := treeOrigin{Entry: t.root.Entry, tuple: t.id, stateDepth: stateDepth}
	o.Stream, o.Payload = t.stream.Name, t.json
	return o.marshal(bolt)
}

func (o *treeOrigin) marshal(address string) []byte {
	b := make([]byte, 0, outboxHeader+len(o.Stream)+len(o.Meta)+len(address)+2+len(o.Payload))
	b = append(append(b, o.tuple[:]...), o.ID[:]...)
	b = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, o.Seq), uint64(o.Received))
	b = append(binary.BigEndian.AppendUint64(append(b, o.stateDepth), uint64(o.version)), o.Stream...)
	b = append(append(b, o.Meta...), 0) // Meta starts with "{", which no stream name contains
	return append(append(append(b, address...), 0), o.Payload...)
}

func unmarshalOutbox(b []byte) (o treeOrigin, bolt string, err error) {
	var parts [][]byte
	if len(b) > outboxHeader {
		parts = bytes.SplitN(b[outboxHeader:], []byte{0}, 3)
	}
	if len(parts) != 3 {
		return o, "", state.ErrCorruptOutbox
	}
	o.tuple, o.stateDepth, o.version = pipeline.ID(b), b[48], int64(binary.BigEndian.Uint64(b[49:]))
	o.Entry = Entry{
		ID: pipeline.ID(b[16:]), Seq: binary.BigEndian.Uint64(b[32:]), Received: int64(binary.BigEndian.Uint64(b[40:])),
		Stream: string(parts[0]), Payload: parts[2],
	}
	if i := bytes.IndexByte(parts[0], '{'); i >= 0 {
		o.Stream, o.Meta = o.Stream[:i], o.Stream[i:]
	}
	return o, string(parts[1]), nil
}
