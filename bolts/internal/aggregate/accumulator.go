package aggregate

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/internal/decimal"
	"example.com/headgate/internal/timeparse"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// Accumulator is the partial result of a set of tuples, with one slot for each aggregate.
type Accumulator struct {
	TupleCount       int64
	MinTime, MaxTime int64 // the tuples' earliest and latest event times, in microseconds
	Slots            []Slot
}

// Slot is the partial result of one aggregate.
type Slot struct {
	// N is a count. For first and last it is the value's sort order, and for min and max it is rankOther or rankTime.
	N     int64
	value any
}

// The ranks of a min or max value. Values of different ranks are ordered by rank.
const (
	rankOther = iota
	rankTime  // the value is a time, which must be parsed again when it is loaded from state
)

// The limits on an aggregated number. Any sum of such numbers fits a float64, and has fewer digits than package decimal
// allows.
const (
	maxMagnitude     = 1e280
	maxDecimalPlaces = 400
)

// DistinctValue is a tuple's argument to a distinct aggregate. The caller of [List.Lift] tracks whether it is new.
type DistinctValue struct {
	SlotIndex int
	Encoding  string // equal for equal values in the same slot
}

// NewAccumulator returns the accumulator of no tuples.
func (list List) NewAccumulator() Accumulator { return Accumulator{Slots: make([]Slot, len(list))} }

// Lift returns the accumulator of the single tuple t, whose event time is at and whose sort order for first and last is
// order. Null arguments are skipped. Arguments of distinct aggregates are returned separately.
func (list List) Lift(t *pipeline.Tuple, at, order int64) (single Accumulator, distinctValues []DistinctValue, err error) {
	single = Accumulator{1, at, at, make([]Slot, len(list))}
	for i, a := range list {
		value, err := a.argument.Eval(t)
		if err != nil {
			return single, nil, err
		} else if value == nil {
			continue
		}
		if a.kind != "count" && a.kind != "distinct" {
			if err := checkNumberRange(value); err != nil {
				return single, nil, pipeline.Permanent(fmt.Errorf("%s(%s): %w", a.kind, a.argument, err))
			}
		}
		switch a.kind {
		case "count":
			if value != false {
				single.Slots[i].N = 1
			}
		case "sum", "avg":
			single.Slots[i].N = 1
			single.Slots[i].value, err = decimal.Add(int64(0), value)
		case "min", "max":
			single.Slots[i], err = a.newExtremeSlot(value)
		case "first", "last":
			single.Slots[i] = Slot{order, value}
		case "distinct":
			distinctValues = append(distinctValues, DistinctValue{SlotIndex: i})
			distinctValues[len(distinctValues)-1].Encoding, err = encodeDistinctValue(i, value)
		}
		if err != nil {
			return single, nil, pipeline.Permanent(fmt.Errorf("%s(%s): %w", a.kind, a.argument, err))
		}
	}
	return single, distinctValues, nil
}

// checkNumberRange rejects a number that could make a later sum, average or output fail. One tuple then fails, instead of
// the other tuples of its window.
func checkNumberRange(v any) error {
	inRange := true
	switch n := v.(type) {
	case float64:
		inRange = math.Abs(n) < maxMagnitude
	case json.Number:
		r, err := decimal.Rat(n)
		if err != nil {
			return err
		}
		magnitude, _ := r.Float64()
		places, _ := r.FloatPrec()
		inRange = math.Abs(magnitude) < maxMagnitude && places <= maxDecimalPlaces
	}
	if !inRange {
		return fmt.Errorf("%s is outside the limits of an aggregate: below %g, with at most %d decimal places", decimal.Describe(v), maxMagnitude, maxDecimalPlaces)
	}
	return nil
}

// newExtremeSlot returns the min or max slot for value. A value that cannot be ordered is rejected here, so that one
// tuple fails instead of the whole window.
func (a aggregateFunc) newExtremeSlot(value any) (Slot, error) {
	switch v := value.(type) {
	case time.Time:
		return Slot{rankTime, v}, nil
	case string:
		if a.argument.Type() == pipeline.Text {
			return Slot{rankOther, v}, nil
		}
		isNumeric := strings.Trim(v, " +-.0123456789eE") == "" // "21" would otherwise parse as a Unix time
		if at, err := timeparse.Text(v, nil); err == nil && !isNumeric {
			return Slot{rankTime, at}, nil
		}
	default:
		if decimal.IsNumber(v) && a.argument.Type() != pipeline.Text {
			_, err := decimal.Compare(v, int64(0))
			return Slot{rankOther, v}, err
		}
	}
	return Slot{}, fmt.Errorf("%s is not a number or a time; number() reads it as a number, and string() orders it as text", decimal.Describe(value))
}

// encodeDistinctValue returns the state suffix of v in a slot: its JSON, or a hash if that exceeds 64 bytes.
func encodeDistinctValue(slot int, v any) (string, error) {
	name, err := value.AppendJSON([]byte(keyedstate.Suffix(int64(slot))), pipeline.DecodeValue(v))
	if len(name) > 64 {
		digest := sha256.Sum256(name)
		return keyedstate.Suffix(int64(slot)) + "#" + base64.RawStdEncoding.EncodeToString(digest[:]), err
	}
	return string(name), err
}

// Merge adds other to into. On equal sort order, first keeps into's value and last takes other's.
func (list List) Merge(into *Accumulator, other Accumulator) error {
	if other.TupleCount == 0 {
		return nil
	} else if into.TupleCount == 0 {
		into.MinTime, into.MaxTime = other.MinTime, other.MaxTime
	}
	into.TupleCount, into.MinTime, into.MaxTime = into.TupleCount+other.TupleCount, min(into.MinTime, other.MinTime), max(into.MaxTime, other.MaxTime)
	for i, a := range list {
		merged, err := a.merge(into.Slots[i], other.Slots[i])
		if err != nil {
			return pipeline.Permanent(fmt.Errorf("%s(%s): %w", a.kind, a.argument, err))
		}
		into.Slots[i] = merged
	}
	return nil
}

// merge combines two partial results of a. Ties go to old for first, and to next for last.
func (a aggregateFunc) merge(old, next Slot) (_ Slot, err error) {
	replaces := false
	switch {
	case a.kind == "count" || a.kind == "distinct":
		old.N += next.N
	case old.value == nil || next.value == nil:
		replaces = old.value == nil
	case a.kind == "sum" || a.kind == "avg":
		old.N += next.N
		old.value, err = decimal.Add(old.value, next.value)
	case a.kind == "first":
		replaces = next.N < old.N
	case a.kind == "last":
		replaces = next.N >= old.N
	default:
		comparison := cmp.Compare(next.N, old.N)
		if comparison == 0 {
			comparison, err = decimal.Compare(next.value, old.value)
		}
		replaces = comparison < 0 && a.kind == "min" || comparison > 0 && a.kind == "max"
	}
	if replaces {
		return next, err
	}
	return old, err
}

// AppendResults appends each aggregate's result to values. With no input, counts and sums are 0 and the rest are null.
func (list List) AppendResults(values []any, t Accumulator) []any {
	for i, a := range list {
		s := t.Slots[i]
		switch {
		case a.kind == "count" || a.kind == "distinct" || a.kind == "sum" && s.N == 0:
			s.value = s.N
		case a.kind == "avg" && s.N > 0:
			s.value, _ = decimal.Divide(s.value, s.N) // null only for state of format 1, whose numbers had no range check
		}
		values = append(values, s.value)
	}
	return values
}
