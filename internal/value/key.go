package value

import (
	"encoding/json/jsontext"
	"fmt"
	"strconv"

	"example.com/headgate/internal/retry"
)

// maxKeyValues is the number of bits in a [KeyTypes].
const maxKeyValues = 64

// AppendKeyText appends the text that identifies v as a key: a string itself, and any other value as JSON with sorted
// members. So 42 and "42" are one key, and "2.1" and "2.10" are two. Kafka records are partitioned by this text, so it
// must not change.
func AppendKeyText(dst []byte, v any) ([]byte, error) {
	if text, ok := v.(string); ok {
		return append(dst, text...), nil
	}
	encoded, err := AppendJSON(nil, DecodeValue(v))
	if err == nil && encoded[0] == '"' { // a time, an id or bytes
		return jsontext.AppendUnquote(dst, encoded)
	}
	return append(dst, encoded...), err
}

// KeyTypes has bit i set if value i of a key was sent as something other than text. It is not part of the key's
// identity; it lets a result carry the key as it was sent.
type KeyTypes uint64

// KeyEncoder encodes a key of several values. Its zero value is an empty key.
type KeyEncoder struct {
	// Bytes is equal for equal keys: the text of each value as a JSON string, or null, separated by commas.
	Bytes []byte
	Types KeyTypes
	count int
}

// Reset empties the key, and keeps its buffer.
func (k *KeyEncoder) Reset() { *k = KeyEncoder{Bytes: k.Bytes[:0]} }

// Add appends the field value v to the key. Its errors are permanent.
func (k *KeyEncoder) Add(v any) (err error) {
	if k.count == maxKeyValues {
		return retry.Permanent(fmt.Errorf("the key has more than the limit of %d values", maxKeyValues))
	} else if k.count > 0 {
		k.Bytes = append(k.Bytes, ',')
	}
	start, typeBit := len(k.Bytes), KeyTypes(1)<<k.count
	k.count++
	if n, ok := v.(int64); ok { // a fast path for the rule below
		k.Bytes, k.Types = append(strconv.AppendInt(append(k.Bytes, '"'), n, 10), '"'), k.Types|typeBit
		return nil
	}
	if k.Bytes, err = AppendJSON(k.Bytes, DecodeValue(v)); err == nil && v != nil && k.Bytes[start] != '"' {
		k.Bytes, err = jsontext.AppendQuote(k.Bytes[:start], string(k.Bytes[start:]))
		k.Types |= typeBit
	}
	return retry.Permanent(err)
}

// DecodeKey returns the values that were added to a [KeyEncoder], as their JSON would give them.
func DecodeKey(key string, types KeyTypes) (values []any) {
	for _, r := range Parse([]byte("[" + key + "]")).ForEach {
		if types&(1<<len(values)) != 0 {
			r = Parse([]byte(r.Str))
		}
		values = append(values, FromResult(r, Any))
	}
	return values
}
