package sqlite

import (
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"strings"
	"time"
	"uuid"

	"example.com/headgate/internal/sqliteddl"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/internal/convert"
)

// newColumn returns a column with the strict conversion for its declared type. Like SQLite's affinity rules, it searches the type
// for substrings such as INT and CHAR. It also recognizes booleans, times and UUIDs.
func newColumn(name, declared string, inKey bool) sinks.Column {
	c := sinks.Column{Name: name, Type: declared, Convert: toUnknownType}
	declared = strings.ToUpper(declared)
	contains := func(words ...string) bool {
		for _, word := range words {
			if strings.Contains(declared, word) {
				return true
			}
		}
		return false
	}
	switch {
	case declared == "":
		c.Convert, c.IsText = func(value any) (any, error) { return toNativeValue(roundFraction(value, inKey)) }, true
	case contains("BOOL"):
		c.Convert = convert.Compose(convert.Bool, identity)
	case contains("TIMESTAMP", "DATETIME"):
		c.Convert = convert.Compose(convert.Time, asText)
	case contains("UUID"):
		c.Convert = convert.Compose(convert.UUID, asText)
	case contains("INT"):
		c.Convert = toInteger
	case contains("CHAR", "CLOB", "TEXT"):
		c.Convert, c.IsText = convert.Compose(convert.Text, identity), true
	case contains("BLOB"):
		c.Convert = convert.Compose(convert.Bytes, identity)
	case contains("REAL", "FLOA", "DOUBLE"):
		c.Convert = convert.Compose(convert.Float64, identity)
	case contains("NUM", "DEC"):
		c.Convert = convert.Compose(convert.Number, checkNumeric)
	default:
		c.IsText = contains("STRING", "ANY")
	}
	return c
}

// roundFraction returns the nearest float64 for a fraction that has more digits than a float64, so that SQLite compares
// it as a number. It returns any other value unchanged, and any key, because two keys must not round to one.
func roundFraction(value any, inKey bool) any {
	if number, ok := value.(json.Number); ok && !inKey {
		if d, err := convert.Decimal(number); err == nil && d.Scale() > 0 {
			if f, err := number.Float64(); err == nil {
				return f
			}
		}
	}
	return value
}

func identity[T any](value T) (T, error) { return value, nil }

func asText[T time.Time | uuid.UUID](value T) (string, error) { return convert.Text(value) }

// toNativeValue returns value unchanged if SQLite has a storage class for its type, and otherwise as text.
func toNativeValue(value any) (any, error) {
	switch value.(type) {
	case json.Number, time.Time, uuid.UUID, jsontext.Value:
		return convert.Text(value)
	case float64:
		return convert.Float64(value) // SQLite would store NaN as null
	}
	return value, nil
}

// toInteger converts an integer or a boolean, which SQLite stores as 1 or 0.
func toInteger(value any) (any, error) {
	if b, ok := value.(bool); ok {
		return b, nil
	}
	return convert.Int[int64](value)
}

// checkNumeric rejects a number that a NUMERIC column would round.
func checkNumeric(number any) (any, error) {
	if _, long := number.(json.Number); long {
		return nil, errors.New("the value would lose digits")
	}
	return number, nil
}

// toUnknownType converts a value for a declared type that SQLite does not recognize, such as DATE or JSON. Such a
// column has NUMERIC affinity, which converts numeric text to a number.
func toUnknownType(value any) (any, error) {
	if number, err := convert.Number(value); err == nil {
		return checkNumeric(number)
	}
	return toNativeValue(value)
}

// restoreType converts a queried value to a bool, time or UUID if declared is the type that the store creates for one.
func restoreType(value any, declared string) any {
	text, _ := value.(string)
	switch declared {
	case sqliteddl.BoolType:
		if value == int64(0) || value == int64(1) {
			return value == int64(1)
		}
	case sqliteddl.TimeType:
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			return t
		}
	case sqliteddl.UUIDType:
		if id, err := uuid.Parse(text); err == nil {
			return id
		}
	}
	return value
}
