package value

import (
	"encoding/base64"
	stdjson "encoding/json"
	"encoding/json/jsontext"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"
	"uuid"

	"github.com/tidwall/gjson"

	"example.com/headgate/internal/decimal"
	"example.com/headgate/internal/retry"
)

// FromResult converts parsed JSON to a field value of the declared type. A value of another type is not converted.
func FromResult(r gjson.Result, declared Type) any {
	switch {
	case r.Type == gjson.Null:
		return nil
	case r.Type == gjson.JSON, declared == JSON:
		return jsontext.Value(unsafe.Slice(unsafe.StringData(r.Raw), len(r.Raw)))
	case r.Type == gjson.String:
		return parseText(r.Str, declared)
	case r.Type == gjson.Number && declared == Float:
		return r.Num
	case r.Type == gjson.Number:
		return parseNumber(r)
	}
	return r.Bool()
}

func parseText(text string, declared Type) any {
	switch declared {
	case Time:
		if t, err := time.Parse(time.RFC3339Nano, text); err == nil {
			return t.UTC()
		}
	case UUID:
		if id, err := uuid.Parse(text); err == nil {
			return id
		}
	case Bytes:
		if b, err := base64.StdEncoding.DecodeString(text); err == nil {
			return b
		}
	}
	return strings.Clone(text) // a bolt that keeps it must not keep the whole log record alive
}

func parseNumber(r gjson.Result) any {
	if len(r.Raw) <= 15 && strings.Contains(r.Raw, ".") && !strings.ContainsAny(r.Raw, "eE") {
		return r.Num // at most 15 digits: a fast path for the rule below
	} else if !strings.ContainsAny(r.Raw, ".eE") {
		if n, err := strconv.ParseInt(r.Raw, 10, 64); err == nil {
			return n
		}
		return stdjson.Number(strings.Clone(r.Raw))
	}
	// A float64 round-trips any 15 digits in its normal range, and any number that it printed itself.
	mantissa, _, _ := strings.Cut(strings.ToLower(r.Raw), "e")
	digits, size := strings.Trim(mantissa, "-0."), math.Abs(r.Num)
	if digits == "" || len(digits) <= 15 && size > 1e-300 && size < 1e300 || strconv.FormatFloat(r.Num, 'f', -1, 64) == r.Raw {
		return r.Num
	}
	return decimal.Canonicalize(stdjson.Number(strings.Clone(r.Raw)))
}

// Normalize converts a Go value to the field value that its JSON would give.
func Normalize(value any, declared Type) any {
	switch v := value.(type) {
	case nil, bool, string, int64, float64, stdjson.Number, uuid.UUID, []byte:
		return value
	case int:
		return int64(v)
	case jsontext.Value:
		return FromResult(Parse(v), declared)
	case timeLike:
		return v.UTC()
	}
	if v := reflect.ValueOf(value); isUUID(v.Type()) {
		return v.Convert(reflect.TypeFor[uuid.UUID]()).Interface()
	}
	encoded, err := AppendJSON(nil, value)
	if err != nil {
		panic(retry.Permanent(err)) // the calling task turns this into a dead letter
	}
	return FromResult(Parse(encoded), declared)
}

// IsEmptyText reports whether v is text that is empty or only white space, as a form sends for a field with no value.
func IsEmptyText(v any) bool {
	text, isText := v.(string)
	return isText && strings.TrimSpace(text) == ""
}
