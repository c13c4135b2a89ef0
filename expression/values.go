package expression

import (
	"encoding/base64"
	"encoding/json"
	"encoding/json/jsontext"
	"math/big"
	"regexp"
	"strings"
	"time"

	"example.com/headgate/internal/decimal"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

func toBool(value any) bool {
	b, ok := value.(bool)
	if !ok && value != nil {
		fail("%s is not true or false", decimal.Describe(value))
	}
	return b
}

func toText(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case pipeline.ID:
		return v.String()
	}
	fail("%s is not text; convert it with string()", decimal.Describe(value))
	return ""
}

// formatValue converts any value to text. Equal values give equal text, also after a round trip through JSON.
func formatValue(value any) string {
	switch v := value.(type) {
	case string, pipeline.ID:
		return toText(v)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case []byte:
		return base64.StdEncoding.EncodeToString(v)
	}
	return toJSON(pipeline.DecodeValue(value))
}

func toJSON(v any) string { return string(must(value.AppendJSON(nil, v))) }

var numberPattern = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// toRat converts a number or numeric text to a rational.
func toRat(value any) *big.Rat {
	if s, ok := value.(string); ok && numberPattern.MatchString(strings.TrimSpace(s)) {
		value = json.Number(strings.TrimSpace(s))
	}
	return must(decimal.Rat(value))
}

func fromRat(r *big.Rat) any { return must(decimal.Number(r)) }

func truncate(r *big.Rat) *big.Rat { return r.SetInt(new(big.Int).Quo(r.Num(), r.Denom())) }

func floor(r *big.Rat) *big.Rat { return r.SetInt(new(big.Int).Div(r.Num(), r.Denom())) }

func toInt(value any) int {
	n, ok := value.(int64)
	if !ok {
		if n, ok = fromRat(must(decimal.Rat(value))).(int64); !ok {
			fail("%s is not a small whole number", decimal.Describe(value))
		}
	}
	return int(n)
}

func toList(value any) []any {
	elements, ok := pipeline.DecodeValue(value).([]any)
	if !ok && value != nil {
		fail("%s is not a list", decimal.Describe(value))
	}
	return elements
}

func toObject(value any) map[string]any {
	members, ok := pipeline.DecodeValue(value).(map[string]any)
	if !ok {
		fail("%s is not an object", decimal.Describe(value))
	}
	return members
}

func newList(args []any) any {
	elements := make([]any, len(args))
	for i, arg := range args {
		elements[i] = pipeline.DecodeValue(arg)
	}
	return elements
}

func newObject(args []any) any {
	members := map[string]any{}
	for i := 0; i < len(args); i += 2 {
		members[formatValue(args[i])] = pipeline.DecodeValue(args[i+1])
	}
	return members
}

// getMember returns from[name], or nil if there is no such member. A negative index counts from the end.
func getMember(r *evaluation, from, name any) any {
	if name == nil {
		return nil
	}
	if _, ok := from.(jsontext.Value); ok {
		from = pipeline.DecodeValue(r.chargeValue(from))
	}
	switch v := from.(type) {
	case map[string]any:
		return value.FindInMap(v, formatValue(r.chargeValue(name)))
	case []any:
		if !decimal.IsNumber(name) {
			return nil
		}
		if i := toInt(name); -len(v) <= i && i < len(v) {
			return v[(i+len(v))%len(v)]
		}
	}
	return nil
}

// slice evaluates args[0][args[1]:args[2]] for a list, or for a string by code points.
func slice(args []any) any {
	if s, ok := args[0].(string); ok {
		return string(sliceRange([]rune(s), args[1], args[2]))
	}
	return sliceRange(toList(args[0]), args[1], args[2])
}

func sliceRange[T any](all []T, from, to any) []T {
	index := func(value any, defaultIndex int) int {
		if value == nil {
			return defaultIndex
		}
		i := toInt(value)
		if i < 0 {
			i += len(all)
		}
		return min(max(i, 0), len(all))
	}
	start := index(from, 0)
	return all[start:max(start, index(to, len(all)))]
}
