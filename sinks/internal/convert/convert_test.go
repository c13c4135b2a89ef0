package convert

import (
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// formatResult wraps convert to return its result, or its error, as text.
func formatResult[T any](convert func(any) (T, error)) func(any) string {
	return func(value any) string {
		result, err := convert(value)
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(result)
	}
}

func TestAValueConvertsAsExpectedOrNotAtAll(t *testing.T) {
	const instant = "2026-01-02 03:04:05 +0000 UTC"
	const notTime = "the value is not a time that can be read one way only; write it like 2026-03-04T05:06:07Z"
	utc := formatResult(func(value any) (time.Time, error) { t, err := Time(value); return t.UTC(), err })
	for _, c := range []struct {
		convert  func(any) string
		value    any
		expected string
	}{
		{formatResult(Text), 1e6, "1000000"},
		{formatResult(Text), []byte{0, 255}, "AP8="},
		{formatResult(Text), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC), "the year is outside 0 to 9999"},
		{formatResult(Bool), "False", "false"},
		{formatResult(Bool), 1.0, "true"},
		{formatResult(Bool), "yes", "the value is neither true nor false"},
		{formatResult(Int[int8]), "-128", "-128"},
		{formatResult(Int[int8]), int64(128), "the value is out of range"},
		{formatResult(Int[int64]), json.Number("1.20e2"), "120"},
		{formatResult(Int[int64]), json.Number("9223372036854775808"), "the value is out of range"},
		{formatResult(Int[int64]), 0.5, "the value is not a whole number"},
		{formatResult(Int[int64]), "007", "the value is not a number"},
		{formatResult(Int[int64]), "", "the value is not a number"},
		{formatResult(Int[int64]), true, "the value is not a number"},
		{formatResult(Float64), json.Number("0.10000000000000001"), "0.1"},
		{formatResult(Float64), int64(1 << 62), "4.611686018427388e+18"},
		{formatResult(Float64), int64(1<<53 + 1), "the value would lose digits"},
		{formatResult(Float64), json.Number("1e-400"), "the value is out of range"},
		{formatResult(Float64), math.NaN(), "the value is not a number"},
		{formatResult(Float32), int64(1<<24 + 1), "the value would lose digits"},
		{formatResult(Number), math.Inf(1), "the value is not a number"},
		{formatResult(Decimal), json.Number("1e99999999999999999999"), "the number's length or exponent is over 4096 digits"},
		{formatResult(Decimal), strings.Repeat("9", 4097), "the number's length or exponent is over 4096 digits"},
		{formatResult(UUID), "x00000000-0000-0000-0000-000000000000x", "the value is not a UUID"},
		{utc, "2026-01-02 05:04:05+0200", instant},
		{utc, "2026-01-02t03:04:05z", instant},
		{utc, "2026-01-02", "2026-01-02 00:00:00 +0000 UTC"},
		{utc, int64(1767323045), instant},
		{utc, int64(1767323045e3), instant},
		{utc, int64(1767323045e6), instant},
		{utc, int64(1767323045e9), instant},
		{utc, -0.25, "1969-12-31 23:59:59.75 +0000 UTC"},
		{utc, int64(20260102), "the value could be a date or a Unix time; write it like 2026-03-04T05:06:07Z"},
		{utc, 1e21, notTime},
		{utc, "2026-01-02 03:04:05", "the value has no time zone; add Z or an offset such as +02:00"},
		{utc, "Fri, 02 Jan 2026 03:04:05 GMT", instant},
		{utc, jsontext.Value("{}"), notTime},
	} {
		assert.Equal(t, c.expected, c.convert(c.value), "%#v", c.value)
	}
}

// checkValuePreserved checks the conversions that promise exactness against math/big's reading of the same text.
func checkValuePreserved(t require.TestingT, text string) {
	d, err := Decimal(text)
	if err != nil {
		return
	}
	expected, ok := new(big.Rat).SetString(text)
	require.True(t, ok)
	number, err := Number(text)
	require.NoError(t, err)
	results := []any{d, number}
	if n, err := Int[int32](text); err == nil {
		results = append(results, n)
	}
	for _, result := range results {
		actual, _ := new(big.Rat).SetString(fmt.Sprint(result))
		require.Zero(t, expected.Cmp(actual), "%s became %v", text, result)
	}
}

func TestANumberKeepsItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?(0|[1-9]\d{0,25})(\.\d{1,25})?([eE][-+]?\d{1,3})?`).Draw(t, "number")
		_, err := Decimal(text)
		require.NoError(t, err)
		checkValuePreserved(t, text)
	})
}

func FuzzDecimal(f *testing.F) {
	f.Add("-12.50e+3")
	f.Fuzz(func(t *testing.T, text string) { checkValuePreserved(t, text) })
}

func TestTimesSortAsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := time.Unix(0, rapid.Int64().Draw(t, "a")).In(time.FixedZone("", 7200))
		b := a.Add(time.Duration(rapid.Int64Min(1).Draw(t, "later"))).UTC()
		require.Less(t, formatResult(Text)(a), formatResult(Text)(b))
	})
}
