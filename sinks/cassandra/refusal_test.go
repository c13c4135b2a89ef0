package cassandra_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/cassandra"
	"example.com/headgate/sinks/internal/contract"
)

func TestAZeroVectorInAnIndexedColumnIsOneDeadLetter(t *testing.T) {
	db, table := openDatabase(t, "tests"), contract.NewTableName()
	db.Exec("CREATE TABLE " + table + " (id text PRIMARY KEY, v vector<float, 2>)")
	db.Exec("CREATE INDEX ON " + table + " (v) USING 'sai'")
	dead := contract.Start(t, db, sinks.Write(table, "id")).Send(`{"id":"a","v":[1,2]}`, `{"id":"b","v":[0,0]}`, `{"id":"c","v":[2,1]}`)
	require.Len(t, dead, 1)
	assert.Contains(t, dead[0], "refused the row")
	assert.ElementsMatch(t, []string{"a", "c"}, contract.QueryLines(t, db, "SELECT id FROM "+table))
}

func TestACollectionOverAGuardrailIsOneDeadLetter(t *testing.T) {
	db := openDatabase(t, "tests")
	large := `{"p":"k","id":"large","l":[1` + strings.Repeat(",1", 100) + `]}`
	for _, key := range []string{"(p, id)", "((p, id))"} {
		table := contract.NewTableName()
		db.Exec("CREATE TABLE " + table + " (p text, id text, l list<int>, PRIMARY KEY " + key + ")")
		statement := &cassandra.CQL{Statement: "INSERT INTO " + table + " (p, id, l) VALUES (?, ?, ?)", Args: []string{"p", "id", "l"}, Repeats: true}
		for _, bolt := range []pipeline.Bolt{sinks.Write(table, "p", "id"), statement} {
			fixture := contract.Start(t, db, bolt)
			assert.Len(t, fixture.Send(`{"p":"k","id":"a","l":[1]}`, large, `{"p":"k","id":"b","l":[1]}`), 1)
			dead := fixture.Send(large)
			require.Len(t, dead, 1, "with no other row")
			assert.Contains(t, dead[0], "items_per_collection")
			assert.ElementsMatch(t, []string{"a", "b"}, contract.QueryLines(t, db, "SELECT id FROM "+table))
		}
	}
}

func TestARefusedColumnIsOneDeadLetter(t *testing.T) {
	db, table := openDatabase(t, "tests"), contract.NewTableName()
	contract.Start(t, db, sinks.Write(table, "id")).Store(`{"id":"a","dropped":1}`)
	db.Exec("ALTER TABLE " + table + " DROP dropped")
	fixture := contract.Start(t, db, sinks.Write(table, "id"))
	dead := fixture.Send(`{"id":"b","dropped":true}`, `{"id":"c","added":1}`)
	require.Len(t, dead, 1)
	assert.Contains(t, dead[0], "previously dropped column")

	var columns []string
	for i := range 508 {
		columns = append(columns, fmt.Sprintf("c%d__text text", i))
	}
	db.Exec("ALTER TABLE " + table + " ADD (" + strings.Join(columns, ", ") + ")")
	dead = fixture.Send(`{"id":"d","extra":1}`, `{"id":"e","added":2}`)
	require.Len(t, dead, 1)
	assert.Contains(t, dead[0], "columns_per_table")
	assert.ElementsMatch(t, []string{"a|null", "c|1", "e|2"}, contract.QueryLines(t, db, "SELECT id, added FROM "+table))
}

func TestARefusalOfEveryWriteIsAnOutage(t *testing.T) {
	db, options := openDatabase(t, "tests"), getLogin(t)
	options.Consistency = "all" // a guardrail refuses it, with the same code as for an invalid row
	store, err := cassandra.Open(sharedCassandra.Node(t).URL("tests"), options)
	require.NoError(t, err)
	defer store.Close()
	for _, key := range []string{"(p, id)", "((p, id))"} {
		table := contract.NewTableName()
		db.Exec("CREATE TABLE " + table + " (p text, id text, n int, PRIMARY KEY " + key + ")")
		contract.QueryRows(t, store, "SELECT now() FROM system.local")
		assert.Contains(t, contract.Start(t, store, sinks.Write(table, "p", "id")).SendUntilOutage(`{"p":"k","id":"a","n":1}`), "write_consistency_levels")
	}
}

func TestATTLPastTheServersLimitIsRefusedBeforeAnyRow(t *testing.T) {
	const ttl = 19 * 365 * 24 * time.Hour
	db, table := openDatabase(t, "tests"), contract.NewTableName()
	checker := db.Store.(sinks.TTLChecker)
	checkRefusal := func() {
		err := checker.CheckTTL(t.Context(), table, ttl)
		assert.ErrorContains(t, err, "2038-01-19")
		assert.True(t, pipeline.IsPermanent(err))
		assert.NoError(t, checker.CheckTTL(t.Context(), table, time.Hour))
	}
	checkRefusal()
	db.Exec("CREATE TABLE " + table + " (id text PRIMARY KEY, n int)")
	checkRefusal()
	assert.Contains(t, contract.Start(t, db, sinks.Write(table, "id").For(ttl)).SendUntilOutage(`{"id":"a"}`), "2038-01-19")
}

func TestAValueOfAnotherTypeIsInTheSiblingColumn(t *testing.T) {
	db, table := openDatabase(t, "tests"), contract.NewTableName()
	contract.Start(t, db, sinks.Write(table, "id")).Store(`{"id":1,"zip":90210}`, `{"id":2,"zip":"02134"}`, `{"id":"x","zip":1}`)
	assert.ElementsMatch(t, []string{"null|90210|null", "null|null|02134", "x|1|null"}, contract.QueryLines(t, db, "SELECT id__text, zip, zip__text FROM "+table))
}
