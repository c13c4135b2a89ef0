// Package keyedstate holds the time arithmetic and state encodings that the stateful ready bolts share.
package keyedstate

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"example.com/headgate/expression"
	"example.com/headgate/internal/decimal"
	"example.com/headgate/internal/timeparse"
	"example.com/headgate/pipeline"
)

// Stateful bolts represent times as microseconds since the Unix epoch.
const (
	// Never is the expiry of state that does not expire.
	Never = math.MaxInt64
	// DefaultRetention is the default of the "keep" and "for" properties.
	DefaultRetention = 24 * time.Hour
)

// FromMicros converts microseconds since the Unix epoch to a UTC time.
func FromMicros(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

// FloorDiv returns a/b rounded toward negative infinity. b must be positive.
func FloorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// CompileEventTime compiles a bolt's "time" property into a [pipeline.Stateful.Time] function. For an empty source
// it returns nil, which selects the receive time.
func CompileEventTime(d *pipeline.Declaration, source string) (func(*pipeline.Tuple) (time.Time, error), error) {
	if source == "" {
		return nil, nil
	}
	e, err := expression.Compile(source, d.Inputs...)
	return func(t *pipeline.Tuple) (time.Time, error) {
		value, err := e.Eval(t)
		if err != nil {
			return time.Time{}, err
		} else if value == nil {
			return time.Time{}, pipeline.Permanent(fmt.Errorf("event time `%s` is missing or null", e))
		}
		at, err := timeparse.Value(value, nil)
		if err != nil {
			return at, pipeline.Permanent(fmt.Errorf("event time `%s` is %s, which %w", e, decimal.Describe(value), err))
		}
		return at, nil
	}, err
}

// NewLateError returns the permanent error for a tuple that exceeds the allowed lateness. property names the setting
// that the user can increase.
func NewLateError(key *pipeline.Key, property string) error {
	return pipeline.Permanent(fmt.Errorf("tuple is too late: event time %s, watermark %s; increase %q to accept such tuples",
		key.Time().Format(time.RFC3339Nano), key.Now().Format(time.RFC3339Nano), property))
}

// Suffix encodes numbers as a suffix for [pipeline.State.At]. The format is stored, so it must not change.
func Suffix(numbers ...int64) string {
	b := make([]byte, 0, 64)
	for _, n := range numbers {
		b = append(strconv.AppendInt(b, n, 36), '.')
	}
	return string(b)
}

// ParseSuffix returns the first count numbers of a suffix that starts with a [Suffix].
func ParseSuffix(suffix string, count int) []int64 {
	numbers := make([]int64, count)
	for i := range numbers {
		var digits string
		digits, suffix, _ = strings.Cut(suffix, ".")
		numbers[i], _ = strconv.ParseInt(digits, 36, 64) // Suffix wrote valid digits
	}
	return numbers
}

// RawJSON is valid JSON that is stored in and loaded from state without being parsed.
type RawJSON []byte

// AppendJSON appends e to dst unchanged.
func (e RawJSON) AppendJSON(dst []byte) []byte { return append(dst, e...) }

// UnmarshalJSON sets e to a copy of raw.
func (e *RawJSON) UnmarshalJSON(raw []byte) error {
	*e = bytes.Clone(raw)
	return nil
}
