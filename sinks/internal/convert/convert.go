// Package convert converts a field's value to a column's type, in the same way for every store. A conversion fails
// instead of overflowing or truncating.
//
// A value is a bool, string, int64, float64, json.Number, time.Time, uuid.UUID, []byte or jsontext.Value.
package convert

import (
	"encoding/base64"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"uuid"

	"example.com/headgate/internal/timeparse"
)

// TimeLayout is RFC 3339 at a fixed width, so that times in UTC sort as text.
const TimeLayout = "2006-01-02T15:04:05.000000000Z"

// Compose returns a conversion that applies first, and then cell to first's result.
func Compose[T, C any](first func(any) (T, error), cell func(T) (C, error)) func(any) (any, error) {
	return func(value any) (any, error) {
		converted, err := first(value)
		if err != nil {
			return nil, err
		}
		return cell(converted)
	}
}

// Text writes any value as text: nested values as JSON, and bytes in base64 as JSON has them.
func Text(value any) (string, error) {
	switch v := value.(type) {
	case string:
		return v, nil
	case jsontext.Value:
		return string(v), nil
	case json.Number:
		return string(v), nil
	case bool:
		return strconv.FormatBool(v), nil
	case int64:
		return strconv.FormatInt(v, 10), nil
	case float64:
		text, err := json.Marshal(v)
		return string(text), err
	case time.Time:
		if v = v.UTC(); v.Year() < 0 || v.Year() > 9999 {
			return "", errors.New("the year is outside 0 to 9999")
		}
		return v.Format(TimeLayout), nil
	case uuid.UUID:
		return v.String(), nil
	case []byte:
		return base64.StdEncoding.EncodeToString(v), nil
	}
	return "", fmt.Errorf("a field cannot hold a %T", value)
}

// Bool converts true, false, 1 and 0, or the same as text.
func Bool(value any) (bool, error) {
	text, _ := Text(value)
	switch strings.ToLower(text) {
	case "true", "1":
		return true, nil
	case "false", "0":
		return false, nil
	}
	return false, errors.New("the value is neither true nor false")
}

// UUID converts a UUID or its text form.
func UUID(value any) (uuid.UUID, error) {
	switch v := value.(type) {
	case uuid.UUID:
		return v, nil
	case string:
		if id, err := uuid.Parse(v); err == nil {
			return id, nil
		}
	}
	return uuid.Nil(), errors.New("the value is not a UUID")
}

// Bytes returns a []byte unchanged, a UUID as its 16 bytes, and any other value as its text.
func Bytes(value any) ([]byte, error) {
	switch v := value.(type) {
	case []byte:
		if v == nil {
			v = []byte{} // drivers treat nil as null
		}
		return v, nil
	case uuid.UUID:
		return v[:], nil
	}
	text, err := Text(value)
	return []byte(text), err
}

// Time converts any value that [timeparse.Value] accepts. It also converts a date, to midnight UTC, for date columns.
func Time(value any) (time.Time, error) {
	if text, ok := value.(string); ok && len(text) == len(time.DateOnly) {
		if date, err := time.Parse(time.DateOnly, text); err == nil {
			return date, nil
		}
	}
	t, err := timeparse.Value(value, nil)
	if err != nil {
		return t, fmt.Errorf("the value %w", err)
	}
	return t, nil
}
