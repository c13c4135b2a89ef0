package routes

import (
	"encoding/json/jsontext"
	"fmt"
	"time"

	"example.com/headgate/internal/timeparse"
)

// Time is a time in a typed body. It reads whatever [ParseTime] does, and writes RFC 3339.
type Time struct{ time.Time }

// UnmarshalJSON parses a time that includes its zone. On a route with [Route.Zone], the server accepts times without
// one too.
func (t *Time) UnmarshalJSON(value []byte) (err error) {
	if *t = (Time{}); jsontext.Value(value).Kind() != 'n' {
		t.Time, err = ParseTime(value, nil)
	}
	return err
}

// OpenAPISchema implements [SchemaProvider].
func (Time) OpenAPISchema() map[string]any {
	return map[string]any{
		"type":        []string{"string", "number"},
		"description": "A time with its zone, such as 2026-03-04T05:06:07Z, or seconds, milliseconds, microseconds or nanoseconds since 1970.",
	}
}

// ParseTime reads a JSON string or number as a time in UTC, between the years 1 and 9999.
//
// Text is ISO 8601 or one of its usual variants, or the date of an HTTP header, an e-mail, an access log or
// JavaScript. A time with no zone is read in zone; it is rejected if zone is nil, or if an offset change skipped or
// repeated it. A number, quoted or not, counts from 1970: in seconds if below 1e11, then in milliseconds, from 1e14
// in microseconds and from 1e17 in nanoseconds.
func ParseTime(value jsontext.Value, zone *time.Location) (time.Time, error) {
	t, err := timeparse.JSON(value, zone)
	if err != nil {
		return t, fmt.Errorf("%.*s %w", timeparse.MaxLength, string(value), err)
	}
	return t, nil
}
