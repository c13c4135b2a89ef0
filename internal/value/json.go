package value

import (
	stdjson "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/headgate/internal/retry"
)

// jsonOptions make a Go value round-trip through JSON exactly, large numbers included.
var jsonOptions = json.JoinOptions(
	json.Deterministic(true),
	json.MatchCaseInsensitiveNames(true),
	stdjson.FormatDurationAsNano(true),
	json.WithMarshalers(json.MarshalFunc(func(n stdjson.Number) ([]byte, error) {
		if n == "" {
			return []byte("null"), nil
		}
		return []byte(n), nil
	})),
	json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFunc(func(raw []byte, n *stdjson.Number) error { return stdjson.Unmarshal(raw, n) }),
		json.UnmarshalFunc(func(raw []byte, v *any) error { *v = DecodeValue(jsontext.Value(raw)); return nil }),
	)),
)

// JSONAppender is a value that writes its own JSON. The result is not checked, so it must be valid.
type JSONAppender interface {
	AppendJSON(dst []byte) []byte
}

// AppendJSON appends the JSON encoding of value, as the log, the outbox and dead letters store it.
func AppendJSON(dst []byte, value any) ([]byte, error) {
	switch v := value.(type) {
	case JSONAppender:
		return v.AppendJSON(dst), nil
	case string:
		return jsontext.AppendQuote(dst, v)
	case int64:
		return strconv.AppendInt(dst, v, 10), nil
	case float64:
		if !math.IsInf(v, 0) && !math.IsNaN(v) {
			return jsontext.AppendFloat(dst, v, 64), nil
		}
	case nil:
		return append(dst, "null"...), nil
	case Record:
		return v.appendObject(dst)
	}
	encoded, err := json.Marshal(value, jsonOptions)
	return append(dst, encoded...), err
}

// DecodeJSON is the reverse of [AppendJSON].
func DecodeJSON(encoded []byte, target any) error {
	return json.Unmarshal(encoded, target, jsonOptions)
}

// DecodeStrict is [DecodeJSON], but rejects a member that target lacks, so that a renamed field does not become zero.
func DecodeStrict(encoded []byte, target any) error {
	return json.Unmarshal(encoded, target, strictOptions)
}

var strictOptions = json.JoinOptions(jsonOptions, json.RejectUnknownMembers(true))

// DecodeValue turns a field value that is nested JSON into map[string]any and []any, with numbers kept exactly.
// It returns any other value as it is.
func DecodeValue(value any) any {
	if raw, ok := value.(jsontext.Value); ok {
		return decodeResult(Parse(raw))
	}
	return value
}

func decodeResult(r gjson.Result) any {
	switch {
	case r.IsObject():
		object := map[string]any{}
		for name, member := range r.ForEach {
			object[strings.Clone(name.Str)] = decodeResult(member)
		}
		return object
	case r.IsArray():
		list := []any{}
		for _, element := range r.ForEach {
			list = append(list, decodeResult(element))
		}
		return list
	}
	return FromResult(r, Any)
}

// MustEncode returns the JSON of v. It panics with a permanent error, which the calling task turns into a dead letter.
func MustEncode(value any) []byte {
	encoded, err := AppendJSON(nil, value)
	if err != nil {
		panic(retry.Permanent(err))
	}
	return encoded
}
