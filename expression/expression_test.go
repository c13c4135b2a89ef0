package expression_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/headgate/expression"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

var order = pipeline.Object(`{"total":250,"price":19.99,"shop":"Nörth","paid":true,"nothing":null,"user-id":7,
	"big":123456789012345678901234567890,"max":9223372036854775807,"ts":"2026-03-29T22:30:15Z","tags":["b","a","b"],
	"user":{"name":"ada","a.b":1},"items":[{"qty":2,"price":0.1},{"qty":1,"price":0.2}],"huge":1e999999999}`)

var expectedResults = map[string]string{
	`total > 100 and paid`: `true`, `100 < total < 200`: `false`, `not paid or shop == "Nörth"`: `true`,
	`total * 2 - 1`: `499`, `total / 4`: `62.5`, `-total % 7`: `-5`, `2 ** 3`: `8`, `total == 250.0`: `true`, `total == "250"`: `false`,
	`shop + "!"`: `"Nörth!"`, `shop[:2]`: `"Nö"`, `len(shop)`: `5`, `shop | lower() | upper()`: `"NÖRTH"`, `shop matches "^N.r"`: `true`,
	`user.name`: `"ada"`, `user?.name`: `"ada"`, `user["a.b"]`: `1`, `field("user-id") + 1`: `8`, `items[1].qty`: `1`, `items[-1].qty`: `1`,
	`"a" in tags`: `true`, `tags contains "c"`: `false`, `"name" in user`: `true`, `shop not in ["x"]`: `true`, `tags == ["b","a","b"]`: `true`,
	`tags | uniq() | sort() | join("-")`: `"a-b"`, `keys(user)`: `["a.b","name"]`, `values(user)`: `[1,"ada"]`, `concat(tags[2:], gone, [1])`: `["b",1]`,
	`sum(items, .price)`: `0.3`, `map(filter(items, .qty > 1), .price)`: `[0.1]`, `count(tags, # == "b")`: `2`, `find(items, .qty == 1).price`: `0.2`,
	`all(items, .qty < total)`: `true`, `any(items, let i = #; any(tags, len(#) == i.qty))`: `true`, `none(tags, # == "a")`: `false`,
	`{n: total, l: [paid]}`: `{"l":[true],"n":250}`, `total > 9 ? "big" : "small"`: `"big"`, `first(tags) + last(tags)`: `"bb"`,
	`split("a  b", " ")`: `["a","","b"]`, `words(" a \t b\r\n")`: `["a","b"]`, `replace(trim(" aa "), "a", "b")`: `"bb"`,
	`round(1.005, 2)`: `1.01`, `round(-2.5)`: `-3`, `floor(-1.5)`: `-2`, `ceil(price)`: `20`, `abs(-price)`: `19.99`, `max(1, gone, price)`: `19.99`,
	`min(tags)`: `"a"`, `int(" 010 ")`: `10`, `int(-1.9)`: `-1`, `float("1e3")`: `1000`, `string(total)`: `"250"`, `fromJSON(toJSON(user)).name`: `"ada"`,

	// A missing field is null.
	`gone`: `null`, `gone.a[0].b`: `null`, `gone > 1`: `false`, `gone <= 1`: `false`, `gone != 1`: `true`, `gone == null`: `true`,
	`nothing == nil`: `true`, `gone + 1`: `null`, `gone ?? 5`: `5`, `!gone`: `true`, `lower(gone)`: `null`, `len(gone)`: `0`,
	`gone contains "a"`: `false`, `1 in gone`: `false`, `any(gone, # > 1)`: `false`, `items[9].qty`: `null`, `bucket(gone, "1h")`: `null`,

	// Whole numbers keep every digit.
	`big + 1`: `123456789012345678901234567891`, `max + 1`: `9223372036854775808`, `-max - 2`: `-9223372036854775809`, `big % 1000`: `890`,
	`max == max - 1`: `false`, `div(big, 1000000000000)`: `123456789012345678`, `big == number("123456789012345678901234567891")`: `false`,
	`9007199254740993 > 9007199254740992.0`: `true`,

	`time("2026-03-04 06:00", "Europe/Paris")`: `"2026-03-04T05:00:00Z"`, `time(1700000000000)`: `"2023-11-14T22:13:20Z"`,
	`bucket(ts, "15m")`: `"2026-03-29T22:30:00Z"`, `bucket(ts, "1d")`: `"2026-03-29T00:00:00Z"`, `bucket(ts, "week")`: `"2026-03-23T00:00:00Z"`,
	`bucket(ts, "month", "Europe/Paris")`: `"2026-02-28T23:00:00Z"`, `bucket("2026-03-29T12:00:00Z", "1d", "Europe/Paris")`: `"2026-03-28T23:00:00Z"`,
	`bucket("1969-12-31T23:59:59Z", "1h")`: `"1969-12-31T23:00:00Z"`, `format(ts, "2006-01-02", "Asia/Tokyo")`: `"2026-03-30"`,
	`time(ts) + duration("1d")`: `"2026-03-30T22:30:15Z"`, `time(ts) - "2026-03-29T22:30:00Z"`: `15`, `time(ts) > "2026-03-29T23:00:00+02:00"`: `true`,
	`[hour(ts), weekday(ts), unix("1970-01-01T00:01:00Z")]`: `[22,7,60]`,

	`hash("")`: `8620854627038688460`, `hash({a: 1, b: 2}) == hash({b: 2.0, a: 1})`: `true`,
	`sha256("abc")`: `"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"`,
}

func eval(source string, fields expression.Fields) (string, error) {
	e, err := expression.Compile(source)
	if err != nil {
		return "", err
	}
	v, err := e.Eval(fields)
	if err != nil {
		return "", err
	}
	encoded, err := value.AppendJSON(nil, v)
	return string(encoded), err
}

func TestResults(t *testing.T) {
	for source, expected := range expectedResults {
		actual, err := eval(source, order)
		assert.NoError(t, err)
		assert.Equal(t, expected, actual, source)
	}
}

func TestABadValueIsAPermanentErrorThatNamesTheExpression(t *testing.T) {
	for source, expected := range map[string]string{
		`shop > 100`: `the text "Nörth" cannot be compared with the number 100`, `total / (total - 250)`: "divides by zero",
		`shop + total`: "is not text", `total and paid`: "is not true or false", `time(shop)`: "is not a time", `int(shop)`: "is not a number",
		`huge + 1`: "more than 1000 digits", `price ** 9999`: "not a finite number", `any(user, true)`: "is not a list",
	} {
		_, err := eval(source, order)
		assert.ErrorContains(t, err, expected)
		assert.ErrorContains(t, err, source)
		assert.True(t, pipeline.IsPermanent(err))
	}
}

var orders = pipeline.Schema{Name: "orders", Fields: []pipeline.Field{
	{Name: "total", Type: pipeline.Float}, {Name: "qty", Type: pipeline.Int}, {Name: "shop", Type: pipeline.Text},
	{Name: "at", Type: pipeline.Time}, {Name: "user", Type: pipeline.JSON},
}}

func TestInvalidExpressionsAreRejectedAtCompileTime(t *testing.T) {
	for source, expected := range map[string]string{
		`totl > 1`: `no field "totl"; did you mean "total"?`, `lowr(shop)`: `did you mean "lower"?`, `total >`: "at column", ` `: "the expression is empty",
		`shop > 1`: "compares text with int", `shop * 2`: "does not apply", `lower(qty)`: "qty is int, where text is needed", `now()`: "meta.received",
		`lower()`: "at least 1", `lower(shop, shop)`: "at most 1", `shop matches "("`: "regexp", `shop matches shop`: "pattern in quotes",
		`bucket(at, "5 parsecs")`: "not a duration", `hour(at, "Local")`: "not a time zone", `format(at, "YYYY-MM-DD")`: "not a layout",
		`at > "soon"`: "not a time", `at.Hour()`: "not part of the language", `qty in 1..9`: "not part of the language",
		strings.Repeat("1+", 20_000) + "1": "maximum", strings.Repeat(" ", 1<<16) + "1": "limit of 64 KiB",
		strings.Repeat("(1<", 40) + "user.a" + strings.Repeat("<2?1:0)", 40): "limit of 10000 parts",
	} {
		_, err := expression.Compile(source, orders)
		assert.ErrorContains(t, err, expected)
	}
	_, err := expression.Condition("qty + 1", orders)
	assert.ErrorContains(t, err, "is int, where bool is needed")
}

func TestTypesFollowFromTheFields(t *testing.T) {
	for source, expected := range map[string]pipeline.Type{
		`qty * 2`: pipeline.Int, `qty / 2`: pipeline.Float, `qty * total`: pipeline.Float, `shop + user.a`: pipeline.Text, `user.a`: pipeline.Any,
		`bucket(at, "1h")`: pipeline.Time, `at - meta.received`: pipeline.Float, `at + 60`: pipeline.Time, `meta.id`: pipeline.UUID,
		`qty > 1 ? shop : nil`: pipeline.Text, `qty ?? total`: pipeline.Number, `hash(shop) % 16`: pipeline.Int, `[qty]`: pipeline.JSON,
	} {
		e, err := expression.Compile(source, orders)
		require.NoError(t, err)
		assert.Equal(t, expected, e.Type(), source)
	}
}

type recordingFields []string

func (w *recordingFields) Field(path string) (any, bool) {
	*w = append(*w, path)
	return order.Field(path)
}

func TestOnlyTheFieldsInUseAreRead(t *testing.T) {
	var read recordingFields
	_, err := eval(`all(items, .qty < total) or shop == "x"`, &read)
	require.NoError(t, err)
	assert.Equal(t, recordingFields{"items", "total"}, read)
}

func TestCostIsBounded(t *testing.T) {
	long := pipeline.Object(`{"l":[` + strings.Repeat("1,", 50_000) + `1],"s":"` + strings.Repeat("a", 1<<20) + `"}`)
	for _, source := range []string{`count(l, any(l, # == 2))`, `replace(s, "a", s)`, `join(l, s)`, `map(l, s)`} {
		_, err := eval(source, long)
		assert.ErrorContains(t, err, "more than the limit", source)
	}
	actual, err := eval(`sum(l) + len(split(s, ""))`, long)
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprint(50_001+1<<20), actual)
}

func TestWholeNumbersAgreeWithBigIntegers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string) *big.Int {
			n := big.NewInt(rapid.Int64().Draw(t, name))
			return n.Lsh(n, rapid.SampledFrom([]uint{0, 0, 1, 70}).Draw(t, "shift"))
		}
		a, b := draw("a"), draw("b")
		expected := map[string]any{"a+b": new(big.Int).Add(a, b), "a - b": new(big.Int).Sub(a, b), "a*b": new(big.Int).Mul(a, b), "a<b": a.Cmp(b) < 0}
		if b.Sign() != 0 {
			expected["a%b"], expected["div(a,b)"] = new(big.Int).Rem(a, b), new(big.Int).Quo(a, b)
		}
		for source, value := range expected {
			actual, err := eval(source, pipeline.Object(fmt.Sprintf(`{"a":%v,"b":%v}`, a, b)))
			require.NoError(t, err)
			require.Equal(t, fmt.Sprint(value), actual, source)
		}
	})
}

func FuzzAnyTextIsAResultOrAnError(f *testing.F) {
	for source := range expectedResults {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		first, _ := eval(source, order)
		again, _ := eval(source, order)
		require.Equal(t, first, again)
	})
}
