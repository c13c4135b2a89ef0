package cassandra

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"example.com/headgate/sinks/internal/convert"
)

const day = 24 * time.Hour

// toMilliseconds converts a time to Unix milliseconds, because the driver would write the zero time.Time as an empty
// value.
func toMilliseconds(value any) (int64, error) {
	t, err := convert.Time(value)
	return t.UnixMilli(), err
}

// encodeDate encodes a time's UTC date. The driver would round dates before 1970 in the wrong direction.
func encodeDate(value any) ([]byte, error) {
	t, err := convert.Time(value)
	return binary.BigEndian.AppendUint32(nil, uint32(t.Truncate(day).Unix()/int64(day.Seconds())+1<<31)), err
}

// toTimeOfDay converts HH:MM:SS, HH:MM or a full time, in UTC, to the duration since midnight.
func toTimeOfDay(value any) (time.Duration, error) {
	text, _ := value.(string)
	t, err := time.Parse(time.TimeOnly, text)
	if err != nil {
		t, err = time.Parse("15:04", text)
	}
	if _, isTime := value.(time.Time); err != nil && (isTime || strings.Contains(text, ":")) {
		t, err = convert.Time(value)
	}
	if err != nil {
		return 0, errors.New("the value is not a time of day, such as 13:04:05")
	}
	return t.Sub(t.Truncate(day)), nil
}

// durationUnits maps a unit to its component (0 months, 1 days, 2 nanoseconds) and its size in that component.
var durationUnits = map[string][2]int64{
	"y": {0, 12}, "mo": {0, 1}, "w": {1, 7}, "d": {1, 1},
	"h": {2, 3600e9}, "m": {2, 60e9}, "s": {2, 1e9}, "ms": {2, 1e6}, "us": {2, 1e3}, "µs": {2, 1e3}, "ns": {2, 1},
}

var (
	durationTerm = regexp.MustCompile(`(\d{1,20}(?:\.\d{1,9})?)(mo|ms|us|µs|ns|[ywdhms]) ?`)
	errDuration  = errors.New("the value is not a duration, such as 1mo2d3h or P1M2DT3H")
)

// toDuration parses a duration in CQL, Go or ISO 8601 syntax.
func toDuration(value any) (gocql.Duration, error) {
	text, _ := value.(string)
	text, negative := strings.CutPrefix(strings.ToLower(text), "-")
	if period, iso := strings.CutPrefix(text, "p"); iso {
		dates, clock, _ := strings.Cut(period, "t")
		text = strings.ReplaceAll(dates, "m", "mo") + " " + clock
	}
	if text = strings.TrimSpace(text); text == "" || len(text) > 200 || durationTerm.ReplaceAllString(text, "") != "" {
		return gocql.Duration{}, errDuration
	}
	var parts [3]big.Rat
	for _, term := range durationTerm.FindAllStringSubmatch(text, -1) {
		n, _ := new(big.Rat).SetString(term[1])
		unit := durationUnits[term[2]]
		parts[unit[0]].Add(&parts[unit[0]], n.Mul(n, big.NewRat(unit[1], 1)))
	}
	var whole [3]int64
	for i, bits := range []int{31, 31, 63} {
		if !parts[i].IsInt() || parts[i].Num().BitLen() > bits {
			return gocql.Duration{}, errors.New("the value is out of range, or not whole months, days and nanoseconds")
		}
		if whole[i] = parts[i].Num().Int64(); negative {
			whole[i] = -whole[i]
		}
	}
	return gocql.Duration{Months: int32(whole[0]), Days: int32(whole[1]), Nanoseconds: whole[2]}, nil
}

// formatDuration formats d in CQL syntax.
func formatDuration(d gocql.Duration) (text string) {
	if d.Months < 0 || d.Days < 0 || d.Nanoseconds < 0 {
		return "-" + strings.ReplaceAll(fmt.Sprintf("%dmo%dd%dns", d.Months, d.Days, d.Nanoseconds), "-", "")
	}
	return fmt.Sprintf("%dmo%dd%dns", d.Months, d.Days, d.Nanoseconds)
}
