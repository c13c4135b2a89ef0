package contract

import (
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"strings"
	"testing"
	"time"
	"uuid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/ident"
	"example.com/headgate/internal/memlog"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/internal/convert"
)

// Activities is a stream with the fields of the stock activities stream.
var Activities = pipeline.NewStream[struct {
	Actor     string         `json:"actor"`
	Verb      string         `json:"verb"`
	Object    *string        `json:"object"`
	Target    *string        `json:"target"`
	Published time.Time      `json:"published"`
	Body      jsontext.Value `json:"body"`
}]("in")

// WriteActivities returns a write bolt configured like the stock topology's.
func WriteActivities(table string) *sinks.WriteBolt {
	return sinks.Write(table, "actor", "published desc", "id").Column("id", "meta.id").Column("received", "meta.received")
}

func testStockTable(t *testing.T, db Database, table string) {
	Start(t, db, WriteActivities(table), Activities).Store(
		`{"actor":"ann","verb":"like","object":"cat","target":null,"published":"2020-01-01T00:00:00Z","body":{"n":1.10}}`,
		`{"actor":"ann","verb":"post","published":"2020-01-01T02:00:00.5+02:00","body":{}}`)

	day := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	assert.Equal(t, [][]any{
		{memlog.EntryID(2), "post", nil, nil, day.Add(500 * time.Millisecond), Epoch.Add(2 * time.Millisecond), `{}`},
		{memlog.EntryID(1), "like", "cat", nil, day, Epoch.Add(time.Millisecond), `{"n":1.10}`},
	}, QueryRows(t, db, "SELECT id, verb, object, target, published, received, body FROM "+table+" WHERE actor = 'ann'"))
}

func testFieldTypes(t *testing.T, db Database, table string) {
	stream := pipeline.NewStream[struct {
		K string    `json:"k"`
		B bool      `json:"b"`
		I int64     `json:"i"`
		F float64   `json:"f"`
		T time.Time `json:"t"`
		U uuid.UUID `json:"u"`
		X []byte    `json:"x"`
		S string    `json:"s"`
		L []int     `json:"l"`
	}]("in")
	Start(t, db, sinks.Write(table, "k"), stream).Store(
		`{"k":"full","b":true,"i":-9223372036854775808,"f":0.1,"t":"1969-07-20T20:17:40.001Z","u":"`+memlog.EntryID(7).String()+`","x":"AP8=","s":"a\u0000é😀","l":[1]}`,
		`{"k":"zero","b":false,"i":0,"f":0,"t":"0001-01-01T00:00:00Z","u":"`+uuid.Nil().String()+`","x":"","s":"","l":[]}`,
		`{"k":"none"}`)

	for key, expected := range map[string][]any{
		"full": {true, int64(-1 << 63), 0.1, time.Date(1969, 7, 20, 20, 17, 40, 1e6, time.UTC), memlog.EntryID(7), []byte{0, 255}, "a\x00é😀", "[1]"},
		"zero": {false, int64(0), 0.0, time.Time{}, uuid.Nil(), []byte{}, "", "[]"},
		"none": make([]any, 8),
	} {
		assert.Equal(t, [][]any{expected}, QueryRows(t, db, "SELECT b, i, f, t, u, x, s, l FROM "+table+" WHERE k = '"+key+"'"))
	}
}

func testExactNumbers(t *testing.T, db Database, table string) {
	fixture := Start(t, db, sinks.Write(table, "k"))
	numbers := []string{"1", "0.1", "-128", "128", "255", "9007199254740993", "18446744073709551616", "-9223372036854775809",
		"1e30", "-0.0", "19.90"}
	for i, number := range numbers {
		fixture.Append(fmt.Sprintf(`{"k":"%d","n":%s}`, i, number))
	}
	fixture.Store()
	for i, number := range numbers {
		expected, err := convert.Decimal(json.Number(number))
		require.NoError(t, err)
		actual, err := convert.Decimal(QueryRows(t, db, fmt.Sprintf("SELECT n FROM %s WHERE k = '%d'", table, i))[0][0])
		require.NoError(t, err)
		assert.Equal(t, expected.String(), actual.String())
	}
}

func testNewField(t *testing.T, db Database, table string) {
	fixture := Start(t, db, sinks.Write(table, "id").Column("city", "address.city"))
	fixture.Store(`{"id":1,"later":null}`)
	require.Len(t, QueryRows(t, db, "SELECT * FROM "+table), 1)
	fixture.Store(`{"id":2,"later":true,"address":{"city":"Oslo"},"note":"a"}`, `{"id":3,"note":4.5}`)
	assert.ElementsMatch(t, []string{`1|null|null|null|null`, `2|true|{"city":"Oslo"}|Oslo|a`, `3|null|null|null|4.5`},
		QueryLines(t, db, "SELECT id, later, address, city, note FROM "+table))
	assert.Len(t, QueryRows(t, db, "SELECT * FROM "+table), 3)
}

func testHostileNames(t *testing.T, db Database, table string) {
	fixture := Start(t, db, sinks.Write(table, "id"))
	names := []string{"select", "a b", `x" text); DROP TABLE ` + table + `; --`, "it's", "?", ":a", "/*", "$$", "a.b", "%s", "名前",
		"rowid", "OID", "_rowid_", "excluded", "token", "[applied]", `\`, `"`, "/* managed by Headgate */", strings.Repeat("n", 128)}
	fields := map[string]string{"id": "k"}
	for _, name := range names {
		fields[name] = "value of " + name
	}
	payload, err := json.Marshal(fields)
	require.NoError(t, err)
	fixture.Store(string(payload))
	fixture.Store(`{"id":"k","select":"changed"}`)
	fields["select"] = "changed"
	for _, name := range names {
		assert.Equal(t, []string{fields[name]}, QueryLines(t, db, "SELECT "+ident.Quote(name)+" FROM "+table), name)
	}

	for _, name := range []string{``, `a\u0000b`, `a\nb`, `_version`, `_Cell_Versions`, strings.Repeat("n", 129)} {
		dead := fixture.Send(`{"id":"bad","` + name + `":1}`)
		require.Len(t, dead, 1, name)
		assert.Contains(t, dead[0], "cannot name a column")
	}
	assert.Equal(t, []string{"1"}, QueryLines(t, db, "SELECT count(*) FROM "+table))
}

func testLetterCase(t *testing.T, db Database, table string) {
	dead := Start(t, db, sinks.Write(table, "id")).Send(
		`{"id":1,"userId":"a"}`, `{"id":2,"USERID":"b"}`, `{"id":3,"userId":"c","userid":"d"}`, `{"id":4,"new":1,"NEW":2}`, `{"id":5,"ID":6}`)
	require.Len(t, dead, 3)
	assert.Contains(t, dead[0], `"userId" and "userid" would share one column`)
	assert.Contains(t, dead[1], `"new" and "NEW" would share one column`)
	assert.Contains(t, dead[2], `"id" and "ID" would share one column`)

	Start(t, db, sinks.Write(strings.ToUpper(table), "ID")).Store(`{"ID":7,"userid":"e"}`)
	assert.ElementsMatch(t, []string{"1|a", "2|b", "7|e"}, QueryLines(t, db, `SELECT id, "userId" FROM `+table))
}

func testColumnLimit(t *testing.T, db Database, table string) {
	wide := func(id int, prefix string, n int) string {
		payload := fmt.Appendf(nil, `{"id":%d`, id)
		for i := range n {
			payload = fmt.Appendf(payload, `,"%s%d":1`, prefix, i)
		}
		return string(payload) + "}"
	}
	Start(t, db, sinks.Write(table, "id")).Store(wide(1, "c", 500), wide(2, "more", 2), wide(3, "c", 2), `{"id":4,"c0__text":"x"}`)
	assert.ElementsMatch(t, []string{`1|1|{"c499":1}`, `2|null|{"more0":1,"more1":1}`, "3|null|null", `4|null|{"c0__text":"x"}`},
		QueryLines(t, db, `SELECT id, c498, "_overflow" FROM `+table))
}

func testMissingKey(t *testing.T, db Database, table string) {
	fixture := Start(t, db, sinks.Write(table, "shop", "id"))
	bad := []string{`{"id":"a","junk":1}`, `{"shop":"s","id":null}`, `{"shop":"","id":"a"}`, `[1]`}
	expected := []string{`key field "shop" is missing`, `key field "id" is null`, `key field "shop" is empty`, `the tuple is [1], which has no fields to write`}
	assert.Equal(t, expected, fixture.Send(bad...), "before there is a table")
	assert.Equal(t, expected, fixture.Send(append(bad, `{"shop":"s","id":""}`)...))

	assert.Equal(t, []string{"s|"}, QueryLines(t, db, "SELECT shop, id FROM "+table))
	described, err := db.Describe(t.Context(), table)
	require.NoError(t, err)
	assert.Len(t, described.Columns, 2, "a dead letter added a column")
}

func testExistingTypes(t *testing.T, db Database, table string) {
	db.Exec("CREATE TABLE " + table + " (k text PRIMARY KEY, i bigint, f double, b boolean, t timestamp, u uuid, s text)")
	fixture := Start(t, db, sinks.Write(table, "k"))
	invalid := []struct{ column, value string }{
		{"i", "1.5"}, {"i", "9223372036854775808"}, {"i", `"x"`}, {"i", "[1]"}, {"f", "9007199254740993"}, {"f", "1e999"},
		{"b", "2"}, {"t", `"2026-01-02T03:04:05"`}, {"u", `"u-1"`},
	}
	for _, u := range invalid {
		fixture.Append(fmt.Sprintf(`{"k":"bad","%s":%s}`, u.column, u.value))
	}
	dead := fixture.Send(`{"k":1,"i":"42","f":3,"b":"TRUE","t":1767323045000,"u":"` + strings.ToUpper(memlog.EntryID(10).String()) + `","s":{"a":[1]}}`)

	require.Len(t, dead, len(invalid))
	for i, u := range invalid {
		assert.Regexp(t, `^column "`+u.column+`" \((bigint|double|boolean|timestamp|uuid)\)`, dead[i])
		assert.Contains(t, dead[i], "cannot hold "+u.value)
	}
	assert.Equal(t, []string{`1|42|3|2026-01-02T03:04:05.000000000Z|` + memlog.EntryID(10).String() + `|{"a":[1]}`},
		QueryLines(t, db, "SELECT k, i, f, t, u, s FROM "+table+" WHERE k = '1'"))
	assert.Equal(t, [][]any{{true}}, QueryRows(t, db, "SELECT b FROM "+table))
}

func testExistingColumns(t *testing.T, db Database, table string) {
	db.Exec("CREATE TABLE " + table + " (id text PRIMARY KEY, userid text)")
	fixture := Start(t, db, sinks.Write(table, "id"))
	dead := fixture.Send(`{"id":"a","userId":"u","other":null}`, `{"id":"b","other":"x"}`)
	require.Len(t, dead, 1)
	assert.Contains(t, dead[0], `has no column "other"`)

	// A missing column that every tuple needs is an outage, not a dead letter.
	withExtraColumn := Start(t, db, sinks.Write(table, "id").Column("other", "meta.stream"))
	assert.Contains(t, withExtraColumn.SendUntilOutage(`{"id":"c"}`), `has no column "other"`)

	db.Exec("ALTER TABLE " + table + " ADD other text")
	withExtraColumn.Store()
	fixture.Store(`{"id":"b","other":"x"}`)
	assert.ElementsMatch(t, []string{"a|u|null", "b|null|x", "c|null|in"}, QueryLines(t, db, "SELECT id, userid, other FROM "+table))
}

func testListedFields(t *testing.T, db Database, table string) {
	db.Exec("CREATE TABLE " + table + " (id text PRIMARY KEY, total bigint, revision bigint)")
	bolt := sinks.Write(table, "id").Column("revision", "_version")
	bolt.Fields = pipeline.Names{"id", "total"}
	Start(t, db, bolt).Store(`{"id":"a","total":2,"_version":3,"other":4}`)
	assert.Equal(t, []string{"a|2|3"}, QueryLines(t, db, "SELECT id, total, revision FROM "+table))
}

func testDifferentKey(t *testing.T, db Database, table string) {
	db.Exec("CREATE TABLE " + table + " (shop text PRIMARY KEY, id text)")
	fixture := Start(t, db, sinks.Write(table, "shop", "id"))
	assert.Contains(t, fixture.SendUntilOutage(`{"shop":"s","id":"a"}`), "has the key (shop), but the bolt's key is (shop, id)")
	db.Exec("DROP TABLE " + table)
	fixture.Store(`{"shop":"s","id":"b"}`)
	assert.Equal(t, []string{"a", "b"}, QueryLines(t, db, "SELECT id FROM "+table+" WHERE shop = 's'"))
}

func testDroppedTable(t *testing.T, db Database, table string) {
	fixture := Start(t, db, sinks.Write(table, "id"))
	fixture.Store(`{"id":1,"n":1}`)
	db.Exec("DROP TABLE " + table)
	fixture.Store(`{"id":2,"n":2}`)
	assert.Equal(t, []string{"2|2"}, QueryLines(t, db, "SELECT id, n FROM "+table))

	db.Exec("DROP TABLE " + table)
	db.Exec("CREATE TABLE " + table + " (id text PRIMARY KEY, n text)")
	fixture.Store(`{"id":3,"n":3}`)
	fixture.Store(`{"id":"four","n":"four"}`)
	assert.ElementsMatch(t, [][]any{{"3", "3"}, {"four", "four"}}, QueryRows(t, db, "SELECT id, n FROM "+table))
}
