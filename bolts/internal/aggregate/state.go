package aggregate

import (
	"bytes"
	"encoding/json/jsontext"
	"strconv"

	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/internal/timeparse"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// save stores accumulator under key until expiryMicros. The format is the JSON array [TupleCount, MinTime, MaxTime,
// each aggregate's count or sort order, [each aggregate's partial value]].
func (list List) save(state pipeline.State[keyedstate.RawJSON], key *pipeline.Key, accumulator Accumulator, expiryMicros int64) (err error) {
	b := append(make([]byte, 0, 64+32*len(list)), '[')
	for _, n := range [...]int64{accumulator.TupleCount, accumulator.MinTime, accumulator.MaxTime} {
		b = append(strconv.AppendInt(b, n, 10), ',')
	}
	for _, s := range accumulator.Slots {
		b = append(strconv.AppendInt(b, s.N, 10), ',')
	}
	separator := byte('[')
	for _, s := range accumulator.Slots {
		if b, err = value.AppendJSON(append(b, separator), s.value); err != nil {
			return pipeline.Permanent(err)
		}
		separator = ','
	}
	state.SetUntil(key, append(b, "]]"...), keyedstate.FromMicros(expiryMicros))
	return nil
}

// Load returns the accumulator stored under key, or the zero Accumulator if there is none.
func (list List) Load(state pipeline.State[keyedstate.RawJSON], key *pipeline.Key) Accumulator {
	raw, ok := state.Get(key)
	if !ok {
		return Accumulator{}
	}
	next := func() int64 {
		var digits []byte
		digits, raw, _ = bytes.Cut(raw, []byte{','})
		n, _ := strconv.ParseInt(string(digits), 10, 64) // save wrote valid digits
		return n
	}
	raw = raw[1:]
	accumulator := Accumulator{next(), next(), next(), make([]Slot, len(list))}
	for i := range accumulator.Slots {
		accumulator.Slots[i].N = next()
	}
	values := pipeline.DecodeValue(jsontext.Value(raw[:len(raw)-1])).([]any)
	for i, a := range list {
		s := Slot{accumulator.Slots[i].N, values[i]}
		if s.N == rankTime && (a.kind == "min" || a.kind == "max") {
			s.value, _ = timeparse.Value(s.value, nil) // save wrote a valid time
		}
		accumulator.Slots[i] = s
	}
	return accumulator
}

// MergeIntoState merges other into the accumulator stored under key, and reports whether that accumulator is new.
func (list List) MergeIntoState(state pipeline.State[keyedstate.RawJSON], key *pipeline.Key, other Accumulator, expiryMicros int64) (isNew bool, err error) {
	accumulator := list.Load(state, key)
	if isNew = accumulator.TupleCount == 0; isNew {
		accumulator = other
	} else if err := list.Merge(&accumulator, other); err != nil {
		return false, err
	}
	return isNew, list.save(state, key, accumulator, expiryMicros)
}
