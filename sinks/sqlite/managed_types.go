package sqlite

import (
	"encoding/json"
	"errors"
	"regexp"

	"example.com/headgate/internal/sqliteddl"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/internal/convert"
)

// numericTextPattern matches the text that a column with numeric affinity would convert to a number.
var numericTextPattern = regexp.MustCompile(`^[\s\v]*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?[\s\v]*(?:$|\x00)`)

var errAffinity = errors.New("the column's type affinity would change the value")

// newManagedColumn returns a column of a table that the store created. It takes a value of any type, except one that
// its affinity would change.
func newManagedColumn(name, declared string, inKey bool) sinks.Column {
	c := newColumn(name, declared, inKey)
	strict := c.Convert
	switch declared {
	case sqliteddl.NumberType:
		c.Type, c.IsText = "number", false
		c.Convert = func(value any) (any, error) { return toNumberOrText(value, inKey) }
	case sqliteddl.BoolType, "INTEGER", "REAL":
		c.Convert = func(value any) (any, error) { return toNumericAffinity(value, declared, inKey) }
		c.Surrogate = func(text string) any { return []byte(text) } // affinity never changes a blob
	case sqliteddl.TimeType, sqliteddl.UUIDType:
		c.Convert = func(value any) (any, error) {
			if cell, err := strict(value); err == nil {
				return cell, nil
			}
			return convert.Text(value)
		}
	case "BLOB":
		if !inKey {
			c.Convert = func(value any) (any, error) { return toNumberOrText(value, false) }
		}
	}
	return c
}

// toNumberOrText keeps numbers and bytes, and converts any other value to its text. In a key, the canonical text of a
// number is that number.
func toNumberOrText(value any, inKey bool) (any, error) {
	if inKey {
		value = convert.KeyValue(value)
	}
	switch value.(type) {
	case int64, float64, json.Number:
		if number, err := convert.Number(value); err == nil {
			return toNativeValue(roundFraction(number, inKey))
		}
	case []byte:
		return convert.Bytes(value)
	}
	return convert.Text(value)
}

// toNumericAffinity is toNumberOrText for a BOOLEAN, INTEGER or REAL column.
func toNumericAffinity(value any, declared string, inKey bool) (any, error) {
	isBool := declared == sqliteddl.BoolType
	if _, ok := value.(bool); isBool && (ok || inKey && (value == "true" || value == "false")) {
		return convert.Bool(value)
	}
	if _, ok := value.(float64); ok && declared == "REAL" {
		return convert.Float64(value)
	}
	cell, err := toNumberOrText(value, inKey)
	switch v := cell.(type) {
	case string:
		if numericTextPattern.MatchString(v) {
			return nil, errAffinity
		}
	case []byte:
		if inKey {
			return nil, errAffinity // blobs are surrogates in this column
		}
	case int64:
		if declared == "REAL" {
			return convert.Float64(v)
		} else if isBool && inKey && (v == 0 || v == 1) {
			return nil, errAffinity
		}
	}
	return cell, err
}
