package expression

import (
	"math"
	"regexp"
	"sync"
	"time"
	_ "time/tzdata" // embeds the zone database, for machines that have none

	"example.com/headgate/internal/decimal"
	"example.com/headgate/internal/timeparse"
)

func toTime(value any) time.Time { return toTimeIn(value, nil) }

func toTimeIn(value any, zone *time.Location) time.Time {
	t, err := timeparse.Value(value, zone)
	if err != nil {
		fail("%s %w", decimal.Describe(value), err)
	}
	return t
}

var (
	// zoneCache maps a zone name to its location, so that the zone file is read once.
	zoneCache sync.Map
	// zoneName rejects other paths to the same zone file, such as "a/./b", which would grow zoneCache without limit.
	zoneName = regexp.MustCompile(`^[\w+-]+(/[\w+-]+)*$`)
)

// getZone returns the time zone that args[i] names, or UTC if there is no such argument.
func getZone(args []any, i int) *time.Location {
	if i >= len(args) {
		return time.UTC
	}
	name := toText(args[i])
	if known, ok := zoneCache.Load(name); ok {
		return known.(*time.Location)
	}
	loaded, err := time.LoadLocation(name)
	if err != nil || !zoneName.MatchString(name) || name == "Local" {
		fail("%.40q is not a time zone, such as Europe/Paris", name)
	}
	zoneCache.Store(name, loaded)
	return loaded
}

func toLocalTime(args []any, zoneIndex int) time.Time {
	return toTime(args[0]).In(getZone(args, zoneIndex))
}

func parseTime(args []any) any {
	if len(args) == 1 {
		return toTime(args[0])
	}
	return toTimeIn(args[0], getZone(args, 1))
}

// toDuration converts a string such as "5m", or a number of seconds.
func toDuration(value any) time.Duration {
	if s, ok := value.(string); ok {
		return must(timeparse.Duration(s))
	}
	nanos := math.Round(must(decimal.Float(value)) * 1e9)
	if math.Abs(nanos) >= math.MaxInt64 {
		fail("%s is too large for a duration: the limit is 292 years", decimal.Describe(value))
	}
	return time.Duration(nanos)
}

// addToTime evaluates at+by or at-by. If op is "-" and by is a time, it returns the difference in seconds.
func addToTime(op string, at time.Time, by any) any {
	switch {
	case op == "+":
		return toTime(at.Add(toDuration(by)))
	case decimal.IsNumber(by):
		return toTime(at.Add(-toDuration(by)))
	}
	since := toTime(by)
	return float64(at.Unix()-since.Unix()) + float64(at.Nanosecond()-since.Nanosecond())/1e9
}

// bucket rounds the time args[0] down to a multiple of args[1] in the zone args[2]. Fixed durations are aligned to
// 1970, as windows are.
func bucket(args []any) any {
	t := toLocalTime(args, 2)
	year, month, day := t.Date()
	switch args[1] {
	case "year":
		month, day = time.January, 1
	case "month":
		day = 1
	case "week":
		day -= weekday(t) - 1
	case "day":
	default:
		size := toDuration(args[1]).Microseconds()
		if size <= 0 {
			fail("a bucket is at least a microsecond long")
		}
		_, offset := t.Zone()
		localMicros := t.UnixMicro() + int64(offset)*1e6
		remainder := (localMicros%size + size) % size
		if size%(24*time.Hour).Microseconds() != 0 {
			return time.UnixMicro(t.UnixMicro() - remainder).UTC()
		}
		year, month, day = time.UnixMicro(localMicros - remainder).UTC().Date() // the offset may have changed since that midnight
	}
	return time.Date(year, month, day, 0, 0, 0, 0, t.Location()).UTC()
}

// weekday returns t's ISO day of the week: 1 for Monday to 7 for Sunday.
func weekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

func format(args []any) any {
	layout := toText(args[1])
	formatted := toLocalTime(args, 2).Format(layout)
	if formatted == layout && (time.Time{}).Format(layout) == layout {
		fail(`%.40q is not a layout; write how 2006-01-02 15:04:05 should look`, layout)
	}
	return formatted
}
