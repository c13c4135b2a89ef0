package routes_test

import (
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/headgate/routes"
)

const expectedUTC = "2026-03-04T05:06:07Z"

var timeFormats = map[string]string{
	`"2026-03-04T07:06:07+02:00"`:                        expectedUTC,
	`"2026-03-04T07:06:07\u002B02:00"`:                   expectedUTC,
	`"2026-03-04T07:06:07.250+0200"`:                     "2026-03-04T05:06:07.25Z",
	`"2026-03-04T01:36:07,5-03:30"`:                      "2026-03-04T05:06:07.5Z",
	`"2026-03-04 05:06:07+00:00"`:                        expectedUTC,
	`"2026-03-04 00:06:07-05"`:                           expectedUTC,
	`" 2026-03-04t05:06:07z "`:                           expectedUTC,
	`"2026-03-04 05:06:07 UTC"`:                          expectedUTC,
	`"2026-03-04 06:06:07 +0100"`:                        expectedUTC,
	`"2026-03-04 06:06:07 +0100 CET m=+0.01"`:            expectedUTC,
	`"2026-03-04T06:06:07+01:00[Europe/Paris]"`:          expectedUTC,
	`"2026-03-04T05:06Z"`:                                "2026-03-04T05:06:00Z",
	`"20260304T050607Z"`:                                 expectedUTC,
	`"Wed, 04 Mar 2026 05:06:07 GMT"`:                    expectedUTC,
	`"Wed, 4 Mar 2026 00:06:07 -0500"`:                   expectedUTC,
	`"04/Mar/2026:06:06:07 +0100"`:                       expectedUTC,
	`"Wed Mar 04 2026 06:06:07 GMT+0100 (Central Time)"`: expectedUTC,
	`"9999-12-31T23:59:59Z"`:                             "9999-12-31T23:59:59Z",
	`1772600767`:                                         expectedUTC,
	`"1772600767"`:                                       expectedUTC,
	`1.772600767E9`:                                      expectedUTC,
	`1772600767.123456789`:                               "2026-03-04T05:06:07.123456789Z",
	`1772600767250`:                                      "2026-03-04T05:06:07.25Z",
	`1772600767250001`:                                   "2026-03-04T05:06:07.250001Z",
	`1772600767250000001`:                                "2026-03-04T05:06:07.250000001Z",
	`0`:                                                  "1970-01-01T00:00:00Z",
	`-1.5`:                                               "1969-12-31T23:59:58.5Z",
}

func TestParseTimeAcceptsCommonFormats(t *testing.T) {
	for sent, expected := range timeFormats {
		actual, err := routes.ParseTime([]byte(sent), nil)
		assert.NoError(t, err)
		assert.Equal(t, expected, actual.Format(time.RFC3339Nano), sent)
	}
}

func TestParseTimeRejectsAmbiguousValues(t *testing.T) {
	for expectedMessage, values := range map[string][]string{
		"has no time zone": {`"2026-03-04T05:06:07"`, `"2026-03-04"`, `"2026-03-04 05:06"`},
		"is not a time": {
			`"03/04/2026"`, `"2026-03-04 05:06:07 CST"`, `"2026-02-30T05:06:07Z"`, `"2026-03-04T05:06:07+2500"`,
			`1e400`, `1e30`, `""`, `true`, `[1]`, ``,
		},
		"could be a date or a Unix time": {`20260304`, `"202603040506"`, `"20260304050607"`},
		"between the years":              {`"9999-12-31T23:59:59-01:00"`, `-99999999999`},
	} {
		for _, value := range values {
			_, err := routes.ParseTime([]byte(value), nil)
			assert.ErrorContains(t, err, expectedMessage, value)
		}
	}
}

func TestParseTimeRejectsLocalTimesInDSTTransitions(t *testing.T) {
	paris, err := time.LoadLocation("Europe/Paris")
	require.NoError(t, err)
	for local, expected := range map[string]string{
		"2026-03-29 01:59": "2026-03-29T00:59:00Z", "2026-03-29 03:00": "2026-03-29T01:00:00Z", "2026-03-29 02:30Z": "2026-03-29T02:30:00Z",
	} {
		actual, err := routes.ParseTime([]byte(strconv.Quote(local)), paris)
		assert.NoError(t, err)
		assert.Equal(t, expected, actual.Format(time.RFC3339))
	}
	for _, local := range []string{`"2026-03-29 02:30"`, `"2026-10-25 02:30"`} {
		_, err := routes.ParseTime([]byte(local), paris)
		assert.ErrorContains(t, err, "clocks changed in Europe/Paris")
	}
}

func TestAllFormatsOfAnInstantParseEqually(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := time.FixedZone("XYZ", 900*rapid.IntRange(-48, 56).Draw(t, "quarter hours"))
		expected := time.Unix(rapid.Int64Range(2e8, 9e9).Draw(t, "seconds"), 0).In(zone)
		values := []string{expected.String()}
		for _, layout := range []string{time.RFC3339, time.RFC1123Z, "2006-01-02 15:04:05.000Z0700", "20060102T150405-0700"} {
			values = append(values, expected.Format(layout))
		}
		for _, count := range []int64{expected.Unix(), expected.UnixMilli(), expected.UnixMicro(), expected.UnixNano()} {
			digits := strconv.FormatInt(count, 10)
			if mayBeCompactDate := strings.HasPrefix(digits, "20") && (len(digits) == 10 || len(digits) == 12); !mayBeCompactDate {
				values = append(values, digits)
			}
		}
		for _, value := range values {
			actual, err := routes.ParseTime([]byte(strconv.Quote(value)), nil)
			require.NoError(t, err)
			require.Equal(t, expected.UTC(), actual, value)
		}
	})
}

func FuzzTimeRoundTrip(f *testing.F) {
	for sent := range timeFormats {
		f.Add([]byte(sent))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		parsed, err := routes.ParseTime(value, time.FixedZone("", 3600))
		if err != nil {
			return
		}
		written, err := routes.Time{Time: parsed}.MarshalJSON()
		require.NoError(t, err)
		var reparsed routes.Time
		require.NoError(t, reparsed.UnmarshalJSON(written))
		require.Equal(t, parsed, reparsed.Time)
	})
}
