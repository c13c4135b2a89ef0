package contract

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// lookUpRows returns what a lookup in table by the key "id" emits for payloads.
func lookUpRows(t *testing.T, db Database, table string, payloads ...string) []string {
	fixture, emitted := startRecording(t, db, &sinks.LookupBolt{Table: table, Key: pipeline.Names{"id"}, Cache: time.Hour})
	fixture.Store(payloads...)
	return emitted()
}

func testOtherTypes(t *testing.T, db Database, table string) {
	fixture := Start(t, db, sinks.Write(table, "id"))
	fixture.Store(`{"id":"k","a":90210,"b":true}`)
	for _, value := range []string{`"02134"`, `"2.10"`, `"7"`, `"K1A 0B1"`, `"TRUE"`, `null`} {
		row := fmt.Sprintf(`{"id":"k","a":%[1]s,"b":%[1]s}`, value)
		fixture.Store(row)
		assert.Equal(t, []string{row}, lookUpRows(t, db, table, `{"id":"k"}`))
	}
	fixture.Store(`{"id":"k","a":"x","b":"1"}`, `{"id":"k","a":5,"b":false}`, `{"id":"json","a":[1],"b":{}}`, `{"id":"huge","a":1e999999999}`)
	assert.Equal(t, []string{`{"id":"k","a":5,"b":false}`, `{"id":"json","a":"[1]","b":"{}"}`, `{"id":"huge","a":"1e999999999","b":null}`},
		lookUpRows(t, db, table, `{"id":"k"}`, `{"id":"json"}`, `{"id":"huge"}`))
}

func testKeySpellings(t *testing.T, db Database, _ string) {
	for _, first := range []string{`1`, `"first"`} {
		table := NewTableName()
		fixture := StartSplit(t, db, sinks.Write(table, "id"))
		fixture.Store(`[{"id":` + first + `,"s":"first"}]`)
		fixture.Store(`[{"id":42,"s":"z"},{"id":"42","s":"a"},{"id":"2.1","s":"b"},{"id":"2.10","s":"c"},{"id":"007","s":"d"},{"id":"7","s":"e"}]`)
		assert.Equal(t, []string{"6"}, QueryLines(t, db, "SELECT count(*) FROM "+table))

		var keys, expected []string
		for key, s := range map[string]string{`42`: "a", `"42"`: "a", `2.1`: "b", `"2.1"`: "b", `"2.10"`: "c", `"007"`: "d", `7`: "e"} {
			keys, expected = append(keys, `{"id":`+key+`}`), append(expected, `{"id":`+key+`,"s":"`+s+`"}`)
		}
		assert.Equal(t, append(expected, `{"id":"42.0"}`), lookUpRows(t, db, table, append(keys, `{"id":"42.0"}`)...))
	}
}

func testTextInClusteringKey(t *testing.T, db Database, table string) {
	Start(t, db, sinks.Write(table, "id", "n")).Store(`{"id":"k","n":10}`, `{"id":"k","n":"9"}`, `{"id":"k","n":"09"}`, `{"id":"k","n":""}`)
	fixture, emitted := startRecording(t, db, sinks.Lookup(table, "id").Rows())
	fixture.Store(`{"id":"k"}`)
	assert.ElementsMatch(t, []string{`{"id":"k","n":9}`, `{"id":"k","n":10}`, `{"id":"k","n":"09"}`, `{"id":"k","n":""}`}, emitted())
}

func testEmptyText(t *testing.T, db Database, table string) {
	own := NewTableName()
	db.Exec("CREATE TABLE " + own + " (id text PRIMARY KEY, n bigint, s text)")
	for _, table := range []string{table, own} {
		fixture := Start(t, db, sinks.Write(table, "id"))
		fixture.Store(`{"id":"blank first","n":""}`)
		fixture.Store(`{"id":"a","n":1,"s":"x"}`, `{"id":"b","n":2,"s":"x"}`)
		fixture.Store(`{"id":"b","n":"","s":""}`)
		assert.Equal(t, []string{`{"id":"a","n":1,"s":"x"}`, `{"id":"b","n":null,"s":""}`}, lookUpRows(t, db, table, `{"id":"a"}`, `{"id":"b"}`))
	}
}

func testFieldNameCase(t *testing.T, db Database, table string) {
	Start(t, db, sinks.Write(table, "id").Column("city", "place.city")).Store(`{"ID":"a","City":"replaced","place":{"city":"Oslo"}}`)
	assert.Equal(t, []string{`{"Id":"a","city":"Oslo","place":"{\"city\":\"Oslo\"}"}`}, lookUpRows(t, db, table, `{"Id":"a","CITY":"?"}`))

	counts := NewTableName()
	Start(t, db, sinks.Count(counts, "shop").By("n")).Store(`{"Shop":"north","N":2,"item":"tea"}`)
	assert.Equal(t, []string{"north|tea|2"}, QueryLines(t, db, `SELECT "key", name, value FROM `+counts))
}

func testCheckKey(t *testing.T, db Database, table string) {
	definition := sinks.Definition{Name: table, Key: []sinks.KeyColumn{{Name: "ID"}}}
	require.NoError(t, sinks.CheckKey(t.Context(), db, definition), "a missing table")
	db.Exec("CREATE TABLE " + table + " (id text PRIMARY KEY, shop text)")
	require.NoError(t, sinks.CheckKey(t.Context(), db, definition))
	definition.Key[0].Name = "shop"
	assert.ErrorContains(t, sinks.CheckKey(t.Context(), db, definition), "has the key (id), but the bolt's key is (shop)")
}
