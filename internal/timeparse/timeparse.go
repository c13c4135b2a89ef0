// Package timeparse parses the common formats of times and durations. Times are returned in UTC, between the years 1
// and 9999. A time's error is a predicate, such as "has no time zone", to which the caller prefixes the value or the
// field.
package timeparse

import (
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// MaxLength is the maximum length of a time in bytes, far above that of any real format.
const MaxLength = 128

var (
	errNotTime     = errors.New("is not a time that can be read one way only; write it like 2026-03-04T05:06:07Z")
	errCompactDate = errors.New("could be a date or a Unix time; write it like 2026-03-04T05:06:07Z")

	epochSyntax = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][+-]?\d\d?)?$`)
	// compactDate matches digits that could be a date as well as a Unix time: 20260304, alone or followed by a valid
	// hour and minute, by the second, and by a fraction.
	compactDate = regexp.MustCompile(`^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6}|[0-2]\d[0-5]\d|[0-2]\d[0-5]\d[0-5]\d(\d{3}|\.\d+))?$`)
	// compactHour matches 2026030405. As a number that is a Unix time in seconds, so only text is refused.
	compactHour = regexp.MustCompile(`^20\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])$`)
	// zoneSuffix is a zone at the end of a time, with what Java, JavaScript and Go print after the offset.
	zoneSuffix = regexp.MustCompile(`(?:\d| ?(?:UTC|GMT)| )([+-]\d\d)(?::?(\d\d))?(?:\[.+\]| \(.+\)| [A-Z]+| [+-]\d+)?(?: M=\S+)?$|\d ?(?:Z|UTC?|GMT)(?:\[.+\])?$`)

	// clockLayouts are the layouts of a time without its zone. Seconds may have a fraction in any of them.
	clockLayouts = []string{
		"2006-01-02T15:04:05", "2006-01-02 15:04:05", "2006-01-02T15:04", "2006-01-02 15:04", "2006-01-02",
		"2006/01/02 15:04:05", "20060102T150405", "20060102T1504",
		"Mon, 2 Jan 2006 15:04:05", "2 Jan 2006 15:04:05", "Mon Jan 2 2006 15:04:05", "02/Jan/2006:15:04:05",
	}
)

// Value reads a field's value: a time.Time, a string, an int64, a float64, a json.Number or a jsontext.Value.
func Value(value any, zone *time.Location) (time.Time, error) {
	switch v := value.(type) {
	case time.Time:
		return checkYearRange(v, nil)
	case string:
		return Text(v, zone)
	case int64:
		switch { // fast path for seconds and milliseconds from 2001 to 2286
		case 1e9 <= v && v < 1e10:
			return time.Unix(v, 0).UTC(), nil
		case 1e12 <= v && v < 1e13:
			return time.UnixMilli(v).UTC(), nil
		}
		return Number(strconv.FormatInt(v, 10))
	case float64:
		return Number(strconv.FormatFloat(v, 'f', -1, 64))
	case json.Number:
		return Number(string(v))
	case jsontext.Value:
		return JSON(v, zone)
	}
	return time.Time{}, errNotTime
}

// JSON reads a JSON string as [Text] does, and a JSON number as [Number] does.
func JSON(value jsontext.Value, zone *time.Location) (t time.Time, err error) {
	if len(value) > MaxLength {
		return t, errNotTime
	}
	if len(value) < 2 || value[0] != '"' {
		return Number(strings.TrimSpace(string(value)))
	}
	if t.UnmarshalText(value[1:len(value)-1]) == nil { // plain RFC 3339, by far the most common, without a copy
		return checkYearRange(t, nil)
	}
	if value, err = jsontext.AppendUnquote(nil, value); err != nil {
		return time.Time{}, errNotTime
	}
	return Text(string(value), zone)
}

// Text reads ISO 8601 or one of its usual variants, the date of an HTTP header, an e-mail, an access log or
// JavaScript, or a [Number]. A time with no zone is read in zone; it is rejected if zone is nil, or if an offset change
// skipped or repeated it.
func Text(text string, zone *time.Location) (time.Time, error) {
	if len(text) > MaxLength {
		return time.Time{}, errNotTime
	}
	var t time.Time
	if t.UnmarshalText([]byte(text)) == nil {
		return checkYearRange(t, nil)
	}
	if text = strings.ToUpper(strings.TrimSpace(text)); compactHour.MatchString(text) {
		return time.Time{}, errCompactDate
	} else if epochSyntax.MatchString(text) {
		return Number(text)
	}
	return checkYearRange(parseLayouts(text, zone))
}

// Number reads a decimal count from 1970: in seconds if below 1e11, then in milliseconds, from 1e14 in microseconds
// and from 1e17 in nanoseconds.
func Number(digits string) (time.Time, error) {
	if len(digits) > MaxLength || !epochSyntax.MatchString(digits) {
		return time.Time{}, errNotTime
	}
	return checkYearRange(parseEpoch(digits))
}

func checkYearRange(t time.Time, err error) (time.Time, error) {
	if err != nil {
		return time.Time{}, err
	}
	if t = t.UTC(); t.Year() < 1 || t.Year() > 9999 {
		return time.Time{}, errors.New("is not between the years 1 and 9999")
	}
	return t, nil
}

func parseEpoch(text string) (time.Time, error) {
	magnitude, _ := strconv.ParseFloat(strings.TrimPrefix(text, "-"), 64)
	if magnitude >= 1e20 {
		return time.Time{}, errNotTime
	} else if compactDate.MatchString(text) {
		return time.Time{}, errCompactDate
	}
	unit := time.Second
	for limit := 1e11; magnitude >= limit && unit > time.Nanosecond; limit *= 1000 {
		unit /= 1000
	}
	// A float would lose the last digits.
	count, _ := new(big.Rat).SetString(text)
	nanos := new(big.Int).Mul(count.Num(), big.NewInt(int64(unit)))
	seconds, rest := nanos.Quo(nanos, count.Denom()).QuoRem(nanos, big.NewInt(1e9), new(big.Int))
	return time.Unix(seconds.Int64(), rest.Int64()), nil
}

func parseLayouts(text string, zone *time.Location) (time.Time, error) {
	clock, offset, hasZone := cutZone(text)
	for _, layout := range clockLayouts {
		wall, err := time.Parse(layout, clock)
		switch {
		case err != nil:
			continue
		case hasZone:
			return wall.Add(-offset), nil
		case zone == nil:
			return time.Time{}, errors.New("has no time zone; add Z or an offset such as +02:00")
		}
		return resolveLocalTime(wall, zone)
	}
	return time.Time{}, errNotTime
}

// cutZone splits text into its wall-clock part and its offset from UTC. ok is false if text has no zone.
func cutZone(text string) (clock string, offset time.Duration, ok bool) {
	match := zoneSuffix.FindStringSubmatch(text)
	if match == nil || len(text) <= len("2006-01-02") { // the "-02" of a bare date is not an offset
		return text, 0, false
	}
	end := len(text) - len(match[0])
	if match[0][0]-'0' <= 9 {
		end++ // the match starts with the last digit of the wall-clock part
	}
	hours, _ := strconv.Atoi(strings.TrimLeft(match[1], "+-"))
	minutes, _ := strconv.Atoi(match[2])
	if hours > 23 || minutes > 59 {
		return text, 0, false
	}
	offset = time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute
	if strings.HasPrefix(match[1], "-") {
		offset = -offset
	}
	return text[:end], offset, true
}

// resolveLocalTime interprets the date and clock of wall in zone. It returns an error if a change of UTC offset, such
// as daylight saving time, skipped or repeated that local time.
func resolveLocalTime(wall time.Time, zone *time.Location) (time.Time, error) {
	var instants []time.Time
	for _, shift := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(shift).In(zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second)
		if _, actual := t.In(zone).Zone(); actual == offset {
			instants = append(instants, t)
		}
	}
	if len(instants) == 0 || !instants[0].Equal(instants[len(instants)-1]) {
		return time.Time{}, fmt.Errorf("was skipped or repeated when the clocks changed in %s; add an offset", zone)
	}
	return instants[0], nil
}
