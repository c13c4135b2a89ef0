// Package decimal does exact arithmetic and comparison on field values, in which a number is an int64, a float64 or a
// json.Number. Integers never overflow or lose digits, and a float64 is treated as its shortest decimal representation.
package decimal

import (
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"uuid"

	"example.com/headgate/internal/timeparse"
)

// maxDigits bounds a number's length and its exponent, and so the work that 1e999999999 can cause.
const maxDigits = 1000

// maxAddedZeros keeps [Canonicalize] from expanding a short number such as 1e400.
const maxAddedZeros = 20

var errTooLong = fmt.Errorf("a number has more than %d digits", maxDigits)

// IsNumber reports whether value is one of the three kinds of number.
func IsNumber(value any) bool {
	switch value.(type) {
	case int64, float64, json.Number:
		return true
	}
	return false
}

// Describe names a value in an error message.
func Describe(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("the text %.40q", v)
	case int64, float64, json.Number:
		return fmt.Sprintf("the number %.40s", fmt.Sprint(v))
	case time.Time:
		return "a time"
	case []byte:
		return "bytes"
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	case jsontext.Value:
		return fmt.Sprintf("the JSON %.40s", v)
	}
	return fmt.Sprint(value)
}

// Rat returns a number as a fraction.
func Rat(value any) (*big.Rat, error) {
	var text string
	switch v := value.(type) {
	case int64:
		return new(big.Rat).SetInt64(v), nil
	case float64:
		text = strconv.FormatFloat(v, 'g', -1, 64)
	case json.Number:
		text = strings.ToLower(string(v))
	}
	digits, power, _ := strings.Cut(text, "e")
	if exponent, _ := strconv.Atoi(power); len(digits) > maxDigits || exponent > maxDigits || exponent < -maxDigits { // Atoi saturates
		return nil, errTooLong
	}
	if r, ok := new(big.Rat).SetString(text); ok {
		return r, nil
	}
	return nil, fmt.Errorf("%s is not a number", Describe(value))
}

// Number is the inverse of [Rat]. A non-terminating decimal is rounded to a float64.
func Number(r *big.Rat) (any, error) {
	if r.IsInt() && r.Num().IsInt64() {
		return r.Num().Int64(), nil
	}
	places, isTerminating := r.FloatPrec()
	f, _ := r.Float64()
	text := r.FloatString(places)
	switch {
	case len(text) > maxDigits:
		return nil, errTooLong
	case !isTerminating || !r.IsInt() && text == strconv.FormatFloat(f, 'f', -1, 64):
		return Finite(f)
	}
	return json.Number(text), nil
}

// Canonicalize returns the one form of n's value, so that 1234567890123456.0 and 1234567890123456 are one number. A
// number past the limit on digits is returned as it is.
func Canonicalize(n json.Number) any {
	if !strings.ContainsAny(string(n), "eE") && !strings.HasSuffix(string(n), "0") {
		return n
	}
	if r, err := Rat(n); err == nil {
		if canonical, err := Number(r); err == nil && len(fmt.Sprint(canonical)) <= len(n)+maxAddedZeros {
			return canonical
		}
	}
	return n
}

// Finite returns f, or an error if f is infinite or NaN, which JSON cannot represent.
func Finite(f float64) (any, error) {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return nil, errors.New("the result is not a finite number")
	}
	return f, nil
}

// Float rounds a number to the nearest float64.
func Float(value any) (float64, error) {
	switch v := value.(type) {
	case int64:
		return float64(v), nil
	case float64:
		return v, nil
	}
	r, err := Rat(value)
	if err != nil {
		return 0, err
	}
	f, _ := r.Float64()
	return f, nil
}

// toExactFloat returns value as a float64, and whether that conversion is exact.
func toExactFloat(value any) (float64, bool) {
	switch v := value.(type) {
	case int64:
		return float64(v), -1<<53 < v && v < 1<<53
	case float64:
		return v, true
	}
	return 0, false
}

// Compare returns -1, 0 or 1 for two numbers, strings, times, ids or booleans. If one value is a time or an id, the
// other is parsed as that type.
func Compare(a, b any) (int, error) {
	if x, ok := toExactFloat(a); ok {
		if y, ok := toExactFloat(b); ok {
			return cmp.Compare(x, y), nil
		}
	}
	switch x := a.(type) {
	case string:
		if y, ok := b.(string); ok {
			return strings.Compare(x, y), nil
		}
	case time.Time:
		y, err := timeparse.Value(b, nil)
		if err != nil {
			return 0, fmt.Errorf("%s %w", Describe(b), err)
		}
		return x.Compare(y), nil
	case uuid.UUID:
		if y, err := uuid.Parse(fmt.Sprint(b)); err == nil {
			return x.Compare(y), nil
		}
		return 0, fmt.Errorf("%s is not an id", Describe(b))
	case bool:
		if _, ok := b.(bool); ok {
			return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)), nil
		}
	}
	switch b.(type) {
	case time.Time, uuid.UUID:
		order, err := Compare(b, a)
		return -order, err
	}
	if !IsNumber(a) || !IsNumber(b) {
		return 0, fmt.Errorf("%s cannot be compared with %s", Describe(a), Describe(b))
	}
	x, errA := Rat(a)
	y, errB := Rat(b)
	if err := cmp.Or(errA, errB); err != nil {
		return 0, err
	}
	return x.Cmp(y), nil
}
