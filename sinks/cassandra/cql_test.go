package cassandra_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/engine"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/cassandra"
	"example.com/headgate/sinks/internal/contract"
)

func cql(statement string, args ...string) *cassandra.CQL {
	return &cassandra.CQL{Statement: statement, Args: args}
}

func TestCQLBindsItsValuesAndAReplayUndoesNothing(t *testing.T) {
	db, table := openDatabase(t, "tests"), contract.NewTableName()
	db.Exec("CREATE TABLE " + table + ` (id text, n int, tags set<text>, "What?" text, p tuple<int, int>, PRIMARY KEY (id, n))`)
	update := cql("-- tag it?\nUPDATE "+table+` SET tags = tags + ?, "What?" = ?, p = ? WHERE id = ? AND n = ? /* now() */`, "[tag]", "what", "[n, 2]", "id", "n")
	first := `{"id":"a","n":1,"tag":"'; DROP","what":"old"}`
	dead := contract.Start(t, db, update).Send(first, `{"id":"a","n":1,"tag":"b","what":"new"}`, `{"id":"a","n":1,"tag":"c"}`,
		`{"id":"a","n":2,"tag":"d"}`, `{"n":1,"tag":"e"}`, `{"id":"a","tag":"f"}`, `{"id":"a","n":1}`)
	assert.Len(t, dead, 3)
	contract.Start(t, db, update).Store(first)
	assert.Equal(t, []any{[]any{"'; DROP", "b", "c"}, "new", []any{int64(1), int64(2)}}, contract.QueryRows(t, db, `SELECT tags, "What?", p FROM `+table)[0])

	// The second row came from the fourth entry, so only a later one deletes it.
	remove := contract.Start(t, db, cql("DELETE FROM "+table+" WHERE id = 'a' AND n = ?", "n"))
	remove.Store(`{"n":2}`)
	assert.Len(t, contract.QueryRows(t, db, "SELECT n FROM "+table), 2)
	remove.Store(`{"n":2}`, `{"n":2}`, `{"n":2}`, `{"n":2}`)
	assert.Len(t, contract.QueryRows(t, db, "SELECT n FROM "+table), 1)
}

func TestAStatementThatAReplayWouldRepeatIsRefusedUnlessMarked(t *testing.T) {
	for statement, expectedError := range map[string]string{
		"UPDATE t SET n = n + 1 WHERE k = ?":         "twice",
		"UPDATE t SET l = l + [?] WHERE k = 1":       "twice",
		"INSERT INTO t (k, id) VALUES (?, now())":    "twice",
		"INSERT INTO t (k) VALUES (?) IF NOT EXISTS": "twice",
		"DROP TABLE t": "one INSERT, UPDATE or DELETE",
		"DELETE FROM t WHERE k = ?; DROP TABLE t": "one INSERT, UPDATE or DELETE",
		"UPDATE t SET n = ? WHERE k = ?":          "2 markers, and args has 1",
	} {
		spec := pipeline.Spec{Name: "test"}
		spec.Bolt("run", cql(statement, "k"), contract.AnyJSON)
		_, err := engine.Compile(spec, engine.Environment{
			Streams: []pipeline.Schema{contract.AnyJSON.Describe()}, Resources: []engine.NamedResource{{Name: "default", Value: new(cassandra.Store)}},
		})
		assert.ErrorContains(t, err, expectedError, statement)
	}

	db, counters, lists := openDatabase(t, "tests"), contract.NewTableName(), contract.NewTableName()
	db.Exec("CREATE TABLE " + counters + " (k int PRIMARY KEY, n counter)")
	db.Exec("CREATE TABLE " + lists + " (k int PRIMARY KEY, n list<int>)")
	for table, c := range map[string]struct {
		arg, expectedError string
		expected           any
	}{counters: {"k", "the counter columns", int64(6)}, lists: {"[k]", `the list "n"`, []any{int64(3), int64(3)}}} {
		bolt := cql("UPDATE "+table+" SET n = n + ? WHERE k = ?", c.arg, "k")
		assert.Contains(t, contract.Start(t, db, bolt).SendUntilOutage(`{"k":3}`), c.expectedError)
		contract.Start(t, db, &cassandra.CQL{Statement: bolt.Statement, Args: bolt.Args, Repeats: true}).Store(`{"k":3}`, `{"k":3}`)
		assert.Equal(t, [][]any{{c.expected}}, contract.QueryRows(t, db, "SELECT n FROM "+table))
	}
}

func TestACounterTableTakesOnlyANativeCount(t *testing.T) {
	db, table := openDatabase(t, "tests"), contract.NewTableName()
	db.Exec("CREATE TABLE " + table + " (page int PRIMARY KEY, views counter, likes counter)")
	assert.Contains(t, contract.Start(t, db, sinks.Count(table, "page")).SendUntilOutage(`{"page":1}`), "native: true")
	dead := contract.Start(t, db, &sinks.CountBolt{Table: table, Key: "page", Native: true}).
		Send(`{"page":1,"a":"views"}`, `{"page":1,"a":"Views","b":"likes"}`, `{"page":1,"a":"likes","b":"shares"}`, `{"page":2,"a":"views"}`)
	require.Len(t, dead, 1)
	assert.Contains(t, dead[0], `no counter column "shares"`)
	assert.ElementsMatch(t, []string{"1|2|1", "2|1|null"}, contract.QueryLines(t, db, "SELECT page, views, likes FROM "+table))
}
