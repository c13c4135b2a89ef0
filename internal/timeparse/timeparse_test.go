package timeparse_test

import (
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/headgate/internal/timeparse"
)

func TestAllValueTypesParseEqually(t *testing.T) {
	expected := time.Date(2026, 3, 4, 5, 6, 7, 250e6, time.UTC)
	zone := time.FixedZone("", 3600)
	for _, value := range []any{
		expected.In(zone), "2026-03-04T05:06:07.25Z", "2026-03-04 06:06:07.25", "1772600767.25", int64(1772600767250), 1772600767.25,
		json.Number("1.77260076725e9"), jsontext.Value(`"2026-03-04T05:06:07.25Z"`), jsontext.Value(`1772600767250`),
	} {
		actual, err := timeparse.Value(value, zone)
		assert.NoError(t, err)
		assert.Equal(t, expected, actual, "%#v", value)
	}
}

func TestNonTimeValuesAreRejected(t *testing.T) {
	for _, value := range []any{nil, true, "", math.NaN(), math.Inf(1), json.Number("1e999999"), jsontext.Value(`{}`)} {
		_, err := timeparse.Value(value, time.UTC)
		assert.ErrorContains(t, err, "is not a time", "%#v", value)
	}
}

func TestIntegerFastPathMatchesNumber(t *testing.T) {
	for n := int64(1); n < 1e18; n *= 10 {
		for _, n := range []int64{n - 1, n, -n} {
			expected, _ := timeparse.Number(fmt.Sprint(n))
			actual, _ := timeparse.Value(n, nil)
			assert.Equal(t, expected, actual, n)
		}
	}
}

func TestDigitsThatCouldBeADateAreNeverGuessed(t *testing.T) {
	for _, value := range []any{
		"20260304", "2026030405", "202603040506", "20260304050607", "20260304050607123", "20260304050607.5",
		int64(20260304), int64(202603040506), jsontext.Value(`"202603040506"`),
	} {
		_, err := timeparse.Value(value, time.UTC)
		assert.ErrorContains(t, err, "could be a date or a Unix time", "%#v", value)
	}
	for _, value := range []any{"1772600767", "1772600767123", "1772600767123456", int64(2026030405)} {
		_, err := timeparse.Value(value, time.UTC)
		assert.NoError(t, err, "%#v", value)
	}
}
