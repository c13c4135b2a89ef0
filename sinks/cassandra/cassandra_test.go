package cassandra_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/memlog"
	"example.com/headgate/internal/testserver"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/cassandra"
	"example.com/headgate/sinks/internal/contract"
)

// Guardrails do not apply to a superuser, so the store logs in with an ordinary role.
var sharedCassandra = testserver.SharedCassandra{Secure: true, Settings: `items_per_collection_fail_threshold: 100
columns_per_table_fail_threshold: 510
write_consistency_levels_disallowed: [ALL]
permissions_validity: 0ms
`}

var createRole sync.Once

// getLogin returns the options of a role that owns the keyspaces that it creates, and has no other permission.
func getLogin(t testing.TB) cassandra.Options {
	node := sharedCassandra.Node(t)
	createRole.Do(func() {
		require.NoError(t, node.Exec(t.Context(), "CREATE ROLE headgate WITH LOGIN = true AND PASSWORD = 'secret'"))
		require.NoError(t, node.Exec(t.Context(), "GRANT CREATE ON ALL KEYSPACES TO headgate"))
	})
	return cassandra.Options{User: "headgate", Password: "secret", TLS: node.Cluster().SslOpts.Config}
}

func TestMain(m *testing.M) {
	defer sharedCassandra.Close()
	m.Run()
}

func openDatabase(t testing.TB, keyspace string) contract.Database {
	node := sharedCassandra.Node(t)
	store, err := cassandra.Open(node.URL(keyspace), getLogin(t))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	contract.QueryRows(t, store, "SELECT now() FROM system.local") // the keyspace is there once this returns

	cluster := node.Cluster()
	cluster.Keyspace = strings.ToLower(keyspace)
	session, err := cluster.CreateSession()
	require.NoError(t, err)
	t.Cleanup(session.Close)
	return contract.Database{Store: store, Exec: func(statement string) {
		require.NoError(t, session.Query(statement).Exec())
	}}
}

func TestContract(t *testing.T) {
	contract.Run(t, func(t *testing.T) contract.Database { return openDatabase(t, "tests") })
}

func TestTheStockTableHasTheDesignedKeyAndTypes(t *testing.T) {
	db, table := openDatabase(t, "tests"), contract.NewTableName()
	contract.Start(t, db, contract.WriteActivities(table), contract.Activities).Store(`{"actor":"a","published":"2026-01-02T03:04:05Z"}`)
	assert.ElementsMatch(t, []string{
		"actor|text|partition_key|none", "published|timestamp|clustering|desc", "id|uuid|clustering|asc", "verb|text|regular|none",
		"object|text|regular|none", "target|text|regular|none", "received|timestamp|regular|none", "body|text|regular|none",
	}, contract.QueryLines(t, db, "SELECT column_name, type, kind, clustering_order FROM system_schema.columns "+
		"WHERE keyspace_name = 'tests' AND table_name = '"+table+"'"))
}

func TestNullLeavesNoTombstoneInARowThatIsWrittenOnce(t *testing.T) {
	db, table := openDatabase(t, "tests"), contract.NewTableName()
	fixture := contract.Start(t, db, contract.WriteActivities(table), contract.Activities)
	fixture.Store(`{"actor":"a","published":"2026-01-02T03:04:05Z","target":null}`)
	// A tombstone would hide this older value.
	db.Exec(fmt.Sprintf("UPDATE %s USING TIMESTAMP 1 SET target = 'older', object = 'older' "+
		"WHERE actor = 'a' AND published = '2026-01-02T03:04:05Z' AND id = %s", table, memlog.EntryID(1)))
	assert.Equal(t, []string{"older|older"}, contract.QueryLines(t, db, "SELECT target, object FROM "+table))
}

func TestNarrowTypesNeverWrap(t *testing.T) {
	db, table := openDatabase(t, "tests"), contract.NewTableName()
	db.Exec("CREATE TABLE " + table + " (a text, b int, t tinyint, s smallint, f float, v varint, c ascii, l list<int>, PRIMARY KEY ((a, b)))")
	dead := contract.Start(t, db, sinks.Write(table, "b", "a")).Send(
		`{"a":"x","b":2147483647,"t":-128,"s":32767,"f":0.1,"v":-18446744073709551616,"c":"ok"}`,
		`{"a":"x","b":2147483648}`, `{"a":"x","b":1,"t":128}`, `{"a":"x","b":1,"s":-32769}`, `{"a":"x","b":1,"f":1e39}`,
		`{"a":"x","b":1,"v":0.5}`, `{"a":"x","b":1,"c":"é"}`, `{"a":"x","b":1,"l":[2147483648]}`)
	assert.Len(t, dead, 7)
	assert.Equal(t, []string{"2147483647|-128|32767|0.1|-18446744073709551616|ok"}, contract.QueryLines(t, db, "SELECT b, t, s, f, v, c FROM "+table))
}

func TestARowPastCassandrasLimitsIsOneDeadLetter(t *testing.T) {
	db, table := openDatabase(t, "tests"), contract.NewTableName()
	db.Exec("CREATE TABLE " + table + " (p text, a text, b text, s text, indexed text, PRIMARY KEY (p, a, b))")
	db.Exec("CREATE INDEX ON " + table + " (indexed)")
	long := func(n int) string { return strings.Repeat("x", n) }

	dead := contract.Start(t, db, sinks.Write(table, "p", "a", "b")).Send(
		`{"p":"k","a":"first","b":""}`,
		`{"p":"`+long(65536)+`","a":"","b":""}`,
		`{"p":"k","a":"`+long(40000)+`","b":"`+long(40000)+`"}`,
		`{"p":"k","a":"indexed","b":"","indexed":"`+long(70000)+`"}`,
		`{"p":"k","a":"huge","b":"","s":"`+long(16<<20)+`"}`,
		`{"p":"k","a":"large","b":"","s":"`+long(9<<20)+`"}`)

	require.Len(t, dead, 4)
	assert.Contains(t, dead[0], `key column "p" has 65536 bytes`)
	assert.Contains(t, dead[1], "refused the row")
	assert.Contains(t, dead[2], "refused the row")
	assert.Contains(t, dead[3], "the row has 16777221 bytes")
	assert.Equal(t, []string{"first", "large"}, contract.QueryLines(t, db, "SELECT a FROM "+table))
}

func TestQueryReadsEveryTypeAndNull(t *testing.T) {
	db, table := openDatabase(t, "tests"), contract.NewTableName()
	db.Exec("CREATE TYPE " + table + "_place (city text, zip int)")
	db.Exec("CREATE TABLE " + table + ` (k int PRIMARY KEY, pair tuple<int, text>, l list<frozen<tuple<int, text>>>, s set<decimal>,
		m map<int, frozen<list<text>>>, u ` + table + `_place, d date, c time, span duration, ip inet, id timeuuid)`)
	db.Exec("INSERT INTO " + table + ` (k, pair, l, s, m, u, d, c, span, ip) VALUES (1, (1, null), [(2, 'b')], {1.50},
		{3: ['c']}, {city: 'Oslo'}, '2026-01-02', '03:04:05.5', 1mo2d3s, '::1')`)
	db.Exec("INSERT INTO " + table + " (k) VALUES (2)")

	query := "SELECT pair, l, s, m, u, d, c, span, ip, id FROM " + table + " WHERE k = "
	assert.Equal(t, [][]any{{
		[]any{int64(1), nil}, []any{[]any{int64(2), "b"}}, []any{json.Number("1.50")}, map[string]any{"3": []any{"c"}},
		map[string]any{"city": "Oslo", "zip": nil}, "2026-01-02", "03:04:05.5", "1mo2d3000000000ns", "::1", nil,
	}}, contract.QueryRows(t, db, query+"1"))
	assert.Equal(t, [][]any{make([]any, 10)}, contract.QueryRows(t, db, query+"2"))
	assert.Contains(t, contract.QueryLines(t, db, "DESCRIBE TABLE "+table)[0], "CREATE TABLE")
}

func TestADroppedKeyspaceIsCreatedAgain(t *testing.T) {
	db := openDatabase(t, "Dropped")
	fixture := contract.Start(t, db, sinks.Write("t", "id"))
	fixture.Store(`{"id":1}`)
	db.Exec("DROP KEYSPACE dropped")
	fixture.Store(`{"id":2}`)
	assert.Equal(t, []string{"2"}, contract.QueryLines(t, db, "SELECT id FROM t"))
}

func TestAReaderCreatesNoKeyspace(t *testing.T) {
	options := getLogin(t)
	options.NoCreate = true
	reader, err := cassandra.Open(sharedCassandra.Node(t).URL("typo"), options)
	require.NoError(t, err)
	defer reader.Close()
	assert.ErrorContains(t, reader.Query(t.Context(), "SELECT * FROM t", nil), "no such keyspace: typo")
}

func TestNoKeyspaceIsGuessedForSeveralNodes(t *testing.T) {
	db := openDatabase(t, "tests")
	// A node lists its peers in this table. The row has too little in it for the driver to dial.
	db.Exec("INSERT INTO system.peers (peer) VALUES ('127.0.0.2')")
	defer db.Exec("DELETE FROM system.peers WHERE peer = '127.0.0.2'")

	store, err := cassandra.Open(sharedCassandra.Node(t).URL("unmade"), getLogin(t))
	require.NoError(t, err)
	defer store.Close()
	assert.ErrorContains(t, store.Query(t.Context(), "SELECT * FROM t", nil), "the cluster has 2 nodes, so create it or")
}

func TestAnUnresponsiveServerBlocksNothing(t *testing.T) {
	unresponsive, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer unresponsive.Close()
	store, err := cassandra.Open("cassandra://"+unresponsive.Addr().String()+"/tests", cassandra.Options{})
	require.NoError(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	assert.ErrorContains(t, store.Query(ctx, "SELECT * FROM t", nil), "no connection to Cassandra at "+unresponsive.Addr().String())
	assert.Contains(t, contract.Start(t, store, sinks.Write("t", "id")).SendUntilOutage(`{"id":1}`), "no connection")
	require.NoError(t, store.Close())
	assert.ErrorContains(t, store.Query(t.Context(), "SELECT * FROM t", nil), "closed")
}

func BenchmarkWrite(b *testing.B) {
	b.Run("1000 partitions", func(b *testing.B) { contract.Benchmark(b, openDatabase(b, "bench"), 1000) })
	b.Run("every partition distinct", func(b *testing.B) { contract.Benchmark(b, openDatabase(b, "bench"), 1<<31-1) })
}
