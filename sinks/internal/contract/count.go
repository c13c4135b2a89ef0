package contract

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/sinks"
)

func testCountByOtherFields(t *testing.T, db Database, table string) {
	r := Start(t, db, sinks.Count(table, "k"))
	r.Store(`{"k":1,"a":"x","b":true}`, `{"k":"1","a":"x","b":null}`, `{"k":1.0}`)
	r.Store(`{"k":"1","c":"x"}`, `{"k":"other"}`)
	assert.ElementsMatch(t, []string{"1|x|3", "1|true|1", "1|count|1", "other|count|1"}, QueryLines(t, db, `SELECT "key", name, value FROM `+table))
}

func testCountRejectsInvalidTuples(t *testing.T, db Database, table string) {
	dead := Start(t, db, sinks.Count(table, "k").By("n").Named("a", "b")).Send(
		`{"k":"k","a":"x","b":"y","n":9223372036854775806}`, `{"k":"k","a":"z","b":"y","n":2}`, `{"k":"k","a":"x","b":"z","n":-6}`,
		`{"k":"k","a":"x","b":"y","n":0.5}`, `{"k":"k","a":"x","b":"y"}`, `{"k":"k","a":"x","n":1}`, `{"k":"","a":"x","b":"y","n":1}`)
	require.Len(t, dead, 5)
	for i, cause := range []string{"would not fit 64 bits", `"n" is 0.5: the value is not a whole number`, `increment field "n"`, `"b" cannot name a counter`, `"k" is empty`} {
		assert.Contains(t, dead[i], cause)
	}
	assert.ElementsMatch(t, []string{"x|9223372036854775800", "y|9223372036854775806", "z|-6"}, QueryLines(t, db, `SELECT name, value FROM `+table))
}

func testCountsMerge(t *testing.T, db Database, table string) {
	for range 3 {
		Start(t, db, sinks.Count(table, "k").By("n")).Store(`{"k":"k","n":2}`, `{"k":"k","n":5}`)
	}
	assert.Equal(t, []string{"3|21"}, QueryLines(t, db, `SELECT count(*), sum(value) FROM `+table+` WHERE "key" = 'k'`))
}

func testNativeCount(t *testing.T, db Database, table string) {
	r := Start(t, db, &sinks.CountBolt{Table: table, Key: "k", Increment: "n", Native: true})
	r.Store(`{"k":"a","n":2,"x":"p","y":"q"}`, `{"k":"a","n":3,"x":"p"}`)
	assert.Len(t, r.Send(`{"k":"a","n":-1,"x":"q"}`, `{"k":"a","n":"many"}`), 1)
	assert.ElementsMatch(t, []string{"a|p|5", "a|q|1"}, QueryLines(t, db, `SELECT "key", name, value FROM `+table))
}

func testCountNeedsTextKey(t *testing.T, db Database, table string) {
	db.Exec("CREATE TABLE " + table + ` ("key" bigint, name text, writer uuid, value bigint, PRIMARY KEY ("key", name, writer))`)
	assert.Contains(t, Start(t, db, sinks.Count(table, "k")).SendUntilOutage(`{"k":1}`), `column "key" of table `+table+" must be text")
}
