package convert

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/inf.v0"
)

// maxDigits bounds a number's length and its exponent, and so the work that 1e999999999 can cause.
const maxDigits = 4096

var (
	// Leading zeros are rejected: "007" is an identifier, which would change if it were stored as 7.
	numberPattern = regexp.MustCompile(`^([-+]?(?:0|[1-9]\d*))(?:\.(\d+))?(?:[eE]([-+]?\d+))?$`)

	errRange = errors.New("the value is out of range")
)

// Decimal converts a number or numeric text exactly. Equal numbers give the same digits and scale.
func Decimal(value any) (*inf.Dec, error) {
	var parts []string
	switch v := value.(type) {
	case int64:
		return inf.NewDec(v, 0), nil
	case float64, json.Number, string:
		text, _ := Text(v)
		parts = numberPattern.FindStringSubmatch(text)
	}
	if parts == nil {
		return nil, errors.New("the value is not a number")
	}
	digits, exponent := parts[1]+parts[2], int64(0)
	if parts[3] != "" {
		exponent, _ = strconv.ParseInt(parts[3], 10, 32) // on overflow the result is clamped, and rejected below
	}
	if len(strings.TrimLeft(digits, "+-")) > maxDigits || exponent > maxDigits || exponent < -maxDigits {
		return nil, fmt.Errorf("the number's length or exponent is over %d digits", maxDigits)
	}
	if strings.Trim(digits, "+-0") == "" {
		return new(inf.Dec), nil
	}
	scale := len(parts[2]) - int(exponent)
	for ; scale > 0 && strings.HasSuffix(digits, "0"); scale-- {
		digits = digits[:len(digits)-1]
	}
	unscaled, _ := new(big.Int).SetString(digits+strings.Repeat("0", max(0, -scale)), 10)
	return inf.NewDecBig(unscaled, inf.Scale(max(0, scale))), nil
}

// BigInt converts an integer of any size.
func BigInt(value any) (*big.Int, error) {
	d, err := Decimal(value)
	if err != nil {
		return nil, err
	}
	if d.Scale() != 0 {
		return nil, errors.New("the value is not a whole number")
	}
	return d.UnscaledBig(), nil
}

// Int converts an integer that fits T.
func Int[T int8 | int16 | int32 | int64](value any) (T, error) {
	n, ok := value.(int64)
	if !ok {
		whole, err := BigInt(value)
		if err != nil {
			return 0, err
		}
		if !whole.IsInt64() {
			return 0, errRange
		}
		n = whole.Int64()
	}
	if int64(T(n)) != n {
		return 0, errRange
	}
	return T(n), nil
}

// Float64 rounds a fraction to the nearest float64. A whole number, which may be an id, must keep every digit.
func Float64(value any) (float64, error) {
	if f, ok := value.(float64); ok && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return f, nil
	}
	return parseFloat(value, 64)
}

// Float32 is like [Float64], but rounds to the nearest float32.
func Float32(value any) (float32, error) {
	f, err := parseFloat(value, 32)
	return float32(f), err
}

func parseFloat(value any, bits int) (float64, error) {
	d, err := Decimal(value)
	if err != nil {
		return 0, err
	}
	text := d.String()
	f, err := strconv.ParseFloat(text, bits)
	if err != nil || f == 0 && d.Sign() != 0 {
		return 0, errRange
	}
	if d.Scale() == 0 && text != strconv.FormatFloat(f, 'f', -1, bits) && text != strconv.FormatFloat(f, 'f', 0, bits) {
		return 0, errors.New("the value would lose digits")
	}
	return f, nil
}

// Number converts a number to an int64 or else a float64 if that is exact, and otherwise to a json.Number.
func Number(value any) (any, error) {
	switch v := value.(type) {
	case int64:
		return v, nil
	case float64:
		if v != math.Trunc(v) && !math.IsNaN(v) {
			return v, nil
		}
	}
	d, err := Decimal(value)
	if err != nil {
		return nil, err
	}
	if n, ok := d.Unscaled(); ok && d.Scale() == 0 {
		return n, nil
	}
	text := d.String()
	if f, _ := strconv.ParseFloat(text, 64); text == strconv.FormatFloat(f, 'f', -1, 64) {
		return f, nil
	}
	return json.Number(text), nil
}

// KeyValue returns the number for text that is exactly that number's [Text], and any other value unchanged. So "42" is
// the key 42, while "042" and "2.10" stay text.
func KeyValue(value any) any {
	if text, ok := value.(string); ok {
		if number, err := Number(text); err == nil {
			if canonical, _ := Text(number); canonical == text {
				return number
			}
		}
	}
	return value
}
