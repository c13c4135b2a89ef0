package cassandra_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
	"uuid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/headgate/internal/memlog"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/internal/contract"
	"example.com/headgate/wal"
)

func mapGenerator[T, U any](g *rapid.Generator[T], f func(T) U) *rapid.Generator[any] {
	return rapid.Map(g, func(value T) any { return f(value) })
}

func timeGenerator(layout string, unit time.Duration) *rapid.Generator[any] {
	return mapGenerator(rapid.Int64(), func(n int64) string { return time.Unix(0, n).UTC().Truncate(unit).Format(layout) })
}

func uuidGenerator(version byte) *rapid.Generator[any] {
	return mapGenerator(rapid.SliceOfN(rapid.Byte(), 16, 16), func(b []byte) uuid.UUID {
		b[6] = b[6]&15 | version<<4
		return uuid.UUID(b)
	})
}

// newValueGenerators returns, for each CQL type, a generator of values that read back as the same JSON.
func newValueGenerators(userType string) map[string]*rapid.Generator[any] {
	number := func(pattern string) *rapid.Generator[any] {
		return mapGenerator(rapid.StringMatching(pattern), func(text string) json.Number { return json.Number(text) })
	}
	text, integer := rapid.String().AsAny(), rapid.Int32().AsAny()
	float := mapGenerator(rapid.Float32Range(-1e6, 1e6), func(f float32) float32 { return cmp.Or(f, 0) })
	orNull := func(g *rapid.Generator[any]) *rapid.Generator[any] { return rapid.OneOf(g, rapid.Just[any](nil)) }
	pair := rapid.Custom(func(t *rapid.T) any { return []any{integer.Draw(t, "first"), orNull(text).Draw(t, "second")} })
	set := mapGenerator(rapid.SliceOfNDistinct(rapid.Int32(), 1, 5, rapid.ID), func(s []int32) []int32 { slices.Sort(s); return s })
	return map[string]*rapid.Generator[any]{
		"text": text, "ascii": rapid.StringMatching(`[\x00-\x7f]*`).AsAny(), "boolean": rapid.Bool().AsAny(),
		"tinyint": rapid.Int8().AsAny(), "smallint": rapid.Int16().AsAny(), "int": integer, "bigint": rapid.Int64().AsAny(),
		"varint": number(`-?[1-9]\d{0,60}`), "decimal": number(`-?[1-9]\d{0,40}\.\d{0,40}[1-9]`),
		"float": float, "double": rapid.Float64().Filter(func(f float64) bool {
			return math.Abs(f) < 1e15 && (f != 0 || !math.Signbit(f)) /* JSON reads -0 as the integer 0 */
		}).AsAny(),
		"timestamp": timeGenerator(time.RFC3339Nano, time.Millisecond), "date": timeGenerator(time.DateOnly, 1), "time": timeGenerator("15:04:05.999999999", 1),
		"duration": rapid.StringMatching(`-?[1-9]\d{0,8}mo[1-9]\d{0,8}d[1-9]\d{0,17}ns`).AsAny(),
		"uuid":     uuidGenerator(4), "timeuuid": uuidGenerator(1),
		"inet": mapGenerator(rapid.OneOf(rapid.SliceOfN(rapid.Byte(), 4, 4), rapid.SliceOfN(rapid.Byte(), 16, 16)), func(b []byte) netip.Addr {
			address, _ := netip.AddrFromSlice(b)
			return address.Unmap()
		}),
		"list<text>": rapid.SliceOfN(text, 1, 5).AsAny(), "set<int>": set, "frozen<list<frozen<set<int>>>>": rapid.SliceOf(set).AsAny(),
		"map<bigint, frozen<tuple<int, text>>>": rapid.MapOfN(rapid.Int64(), pair, 1, 4).AsAny(),
		"tuple<int, text>":                      pair,
		"tuple<text, frozen<tuple<int, text>>>": rapid.Custom(func(t *rapid.T) any { return []any{text.Draw(t, "name"), orNull(pair).Draw(t, "pair")} }),
		userType: rapid.Custom(func(t *rapid.T) any {
			return map[string]any{"city": text.Draw(t, "city"), "Zip": orNull(integer).Draw(t, "zip"), "spot": orNull(pair).Draw(t, "spot")}
		}),
		"vector<float, 3>": rapid.SliceOfN(float, 3, 3).AsAny(),
	}
}

func encode(t require.TestingT, v any) []byte {
	text, err := value.AppendJSON(nil, v)
	require.NoError(t, err)
	return text
}

func TestEveryTypeRoundTripsThroughAReplay(t *testing.T) {
	db, name := openDatabase(t, "tests"), contract.NewTableName()
	db.Exec("CREATE TYPE " + name + `_place (city text, "Zip" int, spot tuple<int, text>)`)
	generators := newValueGenerators(name + "_place")
	generators["blob"] = rapid.SliceOf(rapid.Byte()).AsAny()
	types, columns := slices.Sorted(maps.Keys(generators)), ""
	for _, cqlType := range types {
		columns += fmt.Sprintf(", %q %s", cqlType, cqlType)
	}
	db.Exec("CREATE TABLE " + name + " (k bigint PRIMARY KEY" + columns + ")")
	table, err := db.Describe(t.Context(), name)
	require.NoError(t, err)

	var key int64
	rapid.Check(t, func(rt *rapid.T) {
		key++
		row, expected := sinks.Row{Cells: make([]any, len(table.Columns)), Version: 1}, make([]any, len(table.Columns))
		for i, column := range table.Columns {
			value := any(key)
			if expected[i] = key; i > 0 {
				expected[i] = rapid.OneOf(generators[column.Name], generators[column.Name], rapid.Just[any](nil)).Draw(rt, column.Name)
				value, _ = pipeline.Object(encode(rt, map[string]any{"v": expected[i]})).Field("v") // as the log has it
			}
			if bytes, ok := expected[i].([]byte); ok {
				value = bytes
			}
			if value != nil {
				row.Cells[i], err = table.Cell(i, value)
				require.NoError(rt, err)
			} else if rapid.Bool().Draw(rt, "cleared") {
				row.Cells[i] = sinks.Null{}
			}
		}
		for range 2 {
			require.NoError(rt, db.Write(t.Context(), table, []sinks.Row{row}))
		}
		actual := contract.QueryRows(t, db, fmt.Sprintf("SELECT * FROM %s WHERE k = %d", name, key))[0]
		for i, column := range table.Columns {
			require.Equal(rt, string(encode(rt, expected[i])), string(encode(rt, actual[i])), column.Name)
		}
	})
}

func TestAlternativeFormatsConvertAndErrorsNameTheColumn(t *testing.T) {
	db, table := openDatabase(t, "tests"), contract.NewTableName()
	db.Exec("CREATE TYPE " + table + "_place (city text)")
	db.Exec("CREATE TABLE " + table + " (id timeuuid PRIMARY KEY, d date, c time, span duration, s set<int>, m map<int, int>, u " + table + "_place, p tuple<int, int>, ip inet)")
	invalid := map[string]string{
		`"span":"1.5d"`: "not whole months", `"span":"soon"`: "not a duration", `"c":"25:00"`: "not a time of day", `"s":[1,null]`: "at 1, the element is null",
		`"s":[1,"x"]`: "at 1, the value is not a number", `"m":{"1":1,"1.0":2}`: "two of the map's keys", `"u":{"town":"x"}`: `no field for "town"`,
		`"p":[1]`: "1 elements instead of 2", `"ip":"1.2.3"`: "not an IP address", `"s":7`: "not a list",
	}
	r := contract.Start(t, db, sinks.Write(table, "id").Column("id", "meta.id"))
	r.Store(`{"d":"1969-12-31T23:00:00Z","c":"13:04","span":"P1Y2DT1.5H","s":"[2,1,2]","u":{"CITY":"Oslo"}}`)
	for member, cause := range invalid {
		dead := r.Send("{" + member + "}")
		require.Len(t, dead, 1, member)
		assert.Contains(t, dead[0], cause)
		assert.Regexp(t, `^column `+strings.Split(member, ":")[0]+` \(.+\) of table \w+ cannot hold .`, dead[0])
	}
	received, _ := wal.IDTime(memlog.EntryID(1))
	assert.Equal(t, [][]any{{received.UTC(), "1969-12-31", "13:04:00", "12mo2d5400000000000ns", []any{int64(1), int64(2)}, map[string]any{"city": "Oslo"}}},
		contract.QueryRows(t, db, "SELECT toTimestamp(id), d, c, span, s, u FROM "+table))
}

func TestAReplayDoesNotExtendATTL(t *testing.T) {
	db, table := openDatabase(t, "tests"), contract.NewTableName()
	age := int(time.Since(contract.Epoch).Seconds())
	db.Exec(fmt.Sprintf("CREATE TABLE %s (id text PRIMARY KEY, n int) WITH default_time_to_live = %d", table, age+1000))
	contract.Start(t, db, sinks.Write(table, "id")).Store(`{"id":"default","n":1}`)
	contract.Start(t, db, sinks.Write(table, "id").For(time.Duration(age+2000)*time.Second)).Store(`{"id":"own","n":1}`)
	contract.Start(t, db, cql("UPDATE "+table+" SET n = 1 WHERE id = ?", "id")).Store(`{"id":"cql default"}`)
	contract.Start(t, db, cql(fmt.Sprintf("insert into %s (id, n) values (?, 1) using ttl %d;", table, age+3000), "id")).Store(`{"id":"cql literal"}`)
	contract.Start(t, db, cql("UPDATE "+table+" USING TTL ? SET n = 1 WHERE id = ?", "ttl", "id")).Store(fmt.Sprintf(`{"id":"cql bound","ttl":%d}`, age+4000))
	left := map[any]any{}
	for _, row := range contract.QueryRows(t, db, "SELECT id, ttl(n) FROM "+table) {
		left[row[0]] = row[1]
	}
	assert.InDeltaMapValues(t, map[any]any{"default": 1000, "own": 2000, "cql default": 1000, "cql literal": 3000, "cql bound": 4000}, left, 100)
}
