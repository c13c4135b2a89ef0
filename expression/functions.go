package expression

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"maps"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"github.com/expr-lang/expr/ast"

	"example.com/headgate/internal/decimal"
	"example.com/headgate/internal/suggest"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// function is a built-in function. It returns null if its first argument is null, unless acceptsNull is set.
type function struct {
	// signature has a letter from argumentTypes for each parameter. Parameters after "?" are optional, and "*" makes
	// the last variadic.
	signature   string
	typ         pipeline.Type
	call        func(args []any) any
	acceptsNull bool
	// emptyIsNull makes a first argument that is empty or blank text count as null.
	emptyIsNull bool
	// estimateSize, if set, returns the size of a result that may be far larger than the arguments, so that it is
	// charged first.
	estimateSize func(args []any) int
}

var argumentTypes = map[byte]pipeline.Type{'a': pipeline.Any, 't': pipeline.Text, 'n': pipeline.Number, 'j': pipeline.JSON}

var functions = map[string]function{
	"string":   {signature: "a", typ: pipeline.Text, call: func(a []any) any { return formatValue(a[0]) }},
	"number":   {signature: "a", emptyIsNull: true, typ: pipeline.Number, call: func(a []any) any { return fromRat(toRat(a[0])) }},
	"int":      {signature: "a", emptyIsNull: true, typ: pipeline.Int, call: func(a []any) any { return fromRat(truncate(toRat(a[0]))) }},
	"float":    {signature: "a", emptyIsNull: true, typ: pipeline.Float, call: toFloat},
	"toJSON":   {signature: "a", typ: pipeline.Text, call: func(a []any) any { return toJSON(a[0]) }},
	"fromJSON": {signature: "t", call: fromJSON},

	"abs":   {signature: "n", typ: pipeline.Number, call: newNumberFunction(func(r *big.Rat) *big.Rat { return r.Abs(r) })},
	"floor": {signature: "n", typ: pipeline.Int, call: newNumberFunction(floor)},
	"ceil":  {signature: "n", typ: pipeline.Int, call: newNumberFunction(func(r *big.Rat) *big.Rat { return r.Neg(floor(r.Neg(r))) })},
	"round": {signature: "n?n", typ: pipeline.Number, call: round},
	"div":   {signature: "nn", typ: pipeline.Int, call: divide},
	"min":   {signature: "a*", call: newMinMaxFunction(-1), acceptsNull: true},
	"max":   {signature: "a*", call: newMinMaxFunction(1), acceptsNull: true},

	"lower":      {signature: "t", typ: pipeline.Text, call: func(a []any) any { return strings.ToLower(toText(a[0])) }},
	"upper":      {signature: "t", typ: pipeline.Text, call: func(a []any) any { return strings.ToUpper(toText(a[0])) }},
	"trim":       {signature: "t?t", typ: pipeline.Text, call: trim},
	"trimPrefix": {signature: "tt", typ: pipeline.Text, call: func(a []any) any { return strings.TrimPrefix(toText(a[0]), toText(a[1])) }},
	"trimSuffix": {signature: "tt", typ: pipeline.Text, call: func(a []any) any { return strings.TrimSuffix(toText(a[0]), toText(a[1])) }},
	"words":      {signature: "t", typ: pipeline.JSON, call: func(a []any) any { return toAnyList(strings.Fields(toText(a[0]))) }},
	"split":      {signature: "tt", typ: pipeline.JSON, call: split, estimateSize: func(a []any) int { return countOccurrences(a) * valueCost }},
	"replace": {signature: "ttt", typ: pipeline.Text, call: func(a []any) any { return strings.ReplaceAll(toText(a[0]), toText(a[1]), toText(a[2])) },
		estimateSize: func(a []any) int { return countOccurrences(a) * len(toText(a[2])) }},
	"join": {signature: "jt", typ: pipeline.Text, call: join, estimateSize: func(a []any) int { return len(toList(a[0])) * len(toText(a[1])) }},

	"len":    {signature: "a", typ: pipeline.Int, call: length, acceptsNull: true},
	"first":  {signature: "j", call: func(a []any) any { return getMember(new(evaluation), toList(a[0]), int64(0)) }},
	"last":   {signature: "j", call: func(a []any) any { return getMember(new(evaluation), toList(a[0]), int64(-1)) }},
	"keys":   {signature: "j", typ: pipeline.JSON, call: func(a []any) any { return toAnyList(slices.Sorted(maps.Keys(toObject(a[0])))) }},
	"values": {signature: "j", typ: pipeline.JSON, call: values},
	"sort":   {signature: "j", typ: pipeline.JSON, call: sorted},
	"uniq":   {signature: "j", typ: pipeline.JSON, call: unique},
	"concat": {signature: "j*", typ: pipeline.JSON, call: concat, acceptsNull: true},

	"time":     {signature: "a?t", emptyIsNull: true, typ: pipeline.Time, call: parseTime},
	"duration": {signature: "t", typ: pipeline.Float, call: func(a []any) any { return toDuration(a[0]).Seconds() }},
	"bucket":   {signature: "aa?t", emptyIsNull: true, typ: pipeline.Time, call: bucket},
	"format":   {signature: "at?t", emptyIsNull: true, typ: pipeline.Text, call: format},
	"unix":     {signature: "a", emptyIsNull: true, typ: pipeline.Int, call: func(a []any) any { return toTime(a[0]).Unix() }},
	"hour":     {signature: "a?t", emptyIsNull: true, typ: pipeline.Int, call: func(a []any) any { return int64(toLocalTime(a, 1).Hour()) }},
	"weekday":  {signature: "a?t", emptyIsNull: true, typ: pipeline.Int, call: func(a []any) any { return int64(weekday(toLocalTime(a, 1))) }},

	// Users store these hashes, so the algorithms and formatValue must never change.
	"hash": {signature: "a", typ: pipeline.Int, call: func(a []any) any { return int64(xxhash.Sum64String(formatValue(a[0])) >> 1) }},
	"sha256": {signature: "a", typ: pipeline.Text, call: func(a []any) any {
		sum := sha256.Sum256([]byte(formatValue(a[0])))
		return hex.EncodeToString(sum[:])
	}},
}

func (c *compiler) compileCall(name string, nodes []ast.Node) term {
	if l, ok := loops[name]; ok {
		return c.compileLoop(l, nodes)
	}
	f, ok := functions[name]
	if name == "now" {
		fail("there is no now(), because a replay must give the same result; use meta.received")
	} else if !ok {
		fail("unknown function %q%s", name, suggest.Among(name, slices.AppendSeq(slices.Collect(maps.Keys(functions)), maps.Keys(loops))))
	}
	letters, isVariadic := strings.CutSuffix(f.signature, "*")
	required, optional, _ := strings.Cut(letters, "?")
	if letters = required + optional; len(nodes) < len(required) {
		fail("%s takes at least %d arguments, not %d", name, len(required), len(nodes))
	} else if len(nodes) > len(letters) && !isVariadic {
		fail("%s takes at most %d arguments, not %d", name, len(letters), len(nodes))
	}
	args := make([]term, len(nodes))
	for i, node := range nodes {
		args[i] = c.compileAs(argumentTypes[letters[min(i, len(letters)-1)]], node)
	}
	if len(args) > 1 && (f.typ == pipeline.Time || name == "format" || name == "hour" || name == "weekday") {
		// Call the function on a sample time, so that an invalid constant duration, layout or zone is a compile error.
		apply(f, append([]term{newConstant("2026-03-04T05:06:07Z", pipeline.Text)}, args[1:]...)...)
	}
	return apply(f, args...)
}

// apply returns a term that evaluates args, charges their cost, and calls f.
func apply(f function, args ...term) term {
	return newDerivedTerm(f.typ, func(r *evaluation) any {
		values := make([]any, len(args))
		for i, arg := range args {
			values[i] = r.chargeValue(arg.eval(r))
		}
		if !f.acceptsNull && values[0] == nil || f.emptyIsNull && value.IsEmptyText(values[0]) {
			return nil
		}
		if f.estimateSize != nil {
			r.addCost(f.estimateSize(values))
		}
		return f.call(values)
	}, args...)
}

func toFloat(args []any) any {
	f, _ := toRat(args[0]).Float64()
	return must(decimal.Finite(f))
}

func fromJSON(args []any) any {
	raw := jsontext.Value(toText(args[0]))
	if !raw.IsValid() {
		fail("%s is not JSON", decimal.Describe(args[0]))
	}
	return pipeline.DecodeValue(raw)
}

func newNumberFunction(f func(*big.Rat) *big.Rat) func([]any) any {
	return func(args []any) any { return fromRat(f(must(decimal.Rat(args[0])))) }
}

// round rounds args[0] to args[1] decimal places, with halves away from zero.
func round(args []any) any {
	places := 0
	if len(args) > 1 {
		if places = toInt(args[1]); places < 0 || places > 100 {
			fail("round takes 0 to 100 decimal places, not %d", places)
		}
	}
	return fromRat(toRat(must(decimal.Rat(args[0])).FloatString(places)))
}

func divide(args []any) any {
	if args[1] == nil {
		return nil
	} else if equal(args[1], int64(0)) {
		fail("the expression divides by zero")
	}
	return must(decimal.Apply(func(z, x, y *big.Rat) *big.Rat { return truncate(z.Quo(x, y)) }, args[0], args[1]))
}

// newMinMaxFunction returns min if sign is -1, and max if it is 1. The function takes a list or several values, and
// skips nulls.
func newMinMaxFunction(sign int) func([]any) any {
	return func(args []any) (best any) {
		if len(args) == 1 {
			args = toList(args[0])
		}
		for _, value := range args {
			if value != nil && (best == nil || must(decimal.Compare(value, best)) == sign) {
				best = value
			}
		}
		return best
	}
}

func trim(args []any) any {
	if len(args) == 1 {
		return strings.TrimSpace(toText(args[0]))
	}
	return strings.Trim(toText(args[0]), toText(args[1]))
}

func countOccurrences(args []any) int { return strings.Count(toText(args[0]), toText(args[1])) }

func split(args []any) any {
	parts := make([]any, 0, countOccurrences(args)+1)
	for part := range strings.SplitSeq(toText(args[0]), toText(args[1])) {
		parts = append(parts, part)
	}
	return parts
}

func toAnyList(parts []string) []any {
	elements := make([]any, len(parts))
	for i, part := range parts {
		elements[i] = part
	}
	return elements
}

func join(args []any) any {
	var parts []string
	for _, element := range toList(args[0]) {
		if element != nil {
			parts = append(parts, formatValue(element))
		}
	}
	return strings.Join(parts, toText(args[1]))
}

func length(args []any) any {
	switch v := pipeline.DecodeValue(args[0]).(type) {
	case string:
		return int64(utf8.RuneCountInString(v))
	case []byte:
		return int64(len(v))
	case map[string]any:
		return int64(len(v))
	default:
		return int64(len(toList(v)))
	}
}

func values(args []any) any {
	members, elements := toObject(args[0]), []any{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		elements = append(elements, members[name])
	}
	return elements
}

func sorted(args []any) any {
	return slices.SortedStableFunc(slices.Values(toList(args[0])), func(a, b any) int { return must(decimal.Compare(a, b)) })
}

func unique(args []any) any {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(toList(args[0])), func(element any) bool {
		key := toJSON(element)
		isDuplicate := seen[key]
		seen[key] = true
		return isDuplicate
	})
}

func concat(args []any) any {
	elements := []any{}
	for _, arg := range args {
		elements = append(elements, toList(arg)...)
	}
	return elements
}
