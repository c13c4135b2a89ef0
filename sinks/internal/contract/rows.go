package contract

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

func testAbsentAndNull(t *testing.T, db Database, table string) {
	fixture := Start(t, db, sinks.Write(table, "id"))
	fixture.Store(`{"id":1,"a":"old","b":"old","c":"old"}`)
	fixture.Store(`{"id":1,"a":"new","b":null}`)
	assert.Equal(t, []string{"new|null|old"}, QueryLines(t, db, "SELECT a, b, c FROM "+table))
}

func testReplay(t *testing.T, db Database, table string) {
	log := []string{`{"id":1,"a":"old","b":"old"}`, `{"id":2,"a":"only"}`, `{"id":1,"a":"new","b":null}`}
	Start(t, db, sinks.Write(table, "id")).Store(log...)
	replayed := Start(t, db, sinks.Write(table, "id"))
	for _, payload := range log {
		replayed.Store(payload)
		assert.ElementsMatch(t, []string{"1|new|null", "2|only|null"}, QueryLines(t, db, "SELECT id, a, b FROM "+table))
	}
}

func testAnyOrder(t *testing.T, db Database, name string) {
	columns := []pipeline.Field{{Name: "k"}, {Name: "a"}, {Name: "b"}, {Name: "c"}}
	for i := range columns {
		columns[i].Type = pipeline.Int
	}
	require.NoError(t, db.Create(t.Context(), sinks.Definition{Name: name, Key: []sinks.KeyColumn{{Name: "k"}}, Columns: columns}))
	checkMergeInAnyOrder(t, db, name)
}

func testAnyOrderInUserTable(t *testing.T, db Database, name string) {
	db.Exec("CREATE TABLE " + name + " (k bigint PRIMARY KEY, a bigint, b bigint, c bigint)")
	checkMergeInAnyOrder(t, db, name)
}

func checkMergeInAnyOrder(t *testing.T, db Database, name string) {
	table, err := db.Describe(t.Context(), name)
	require.NoError(t, err)

	var key int64
	rapid.Check(t, func(rt *rapid.T) {
		key++
		expected := []any{key, nil, nil, nil}
		rows := make([]sinks.Row, rapid.IntRange(1, 6).Draw(rt, "rows"))
		for i := range rows {
			rows[i] = sinks.Row{Version: int64(i + 1), Cells: make([]any, len(expected))}
			rows[i].Cells[0], _ = table.Columns[0].Convert(key)
			for c := 1; c < len(expected); c++ {
				switch rapid.SampledFrom([]string{"set", "absent", "null"}).Draw(rt, "cell") {
				case "set":
					expected[c] = int64(100 - i) // decreasing, so that a store that keeps the greater value fails
					rows[i].Cells[c], _ = table.Columns[c].Convert(expected[c])
				case "null":
					expected[c], rows[i].Cells[c] = nil, sinks.Null{}
				}
			}
		}
		rows = append(rows, rapid.SliceOfN(rapid.SampledFrom(rows), 0, 3).Draw(rt, "replayed")...)
		rows = rapid.Permutation(rows).Draw(rt, "order")
		for batch := range slices.Chunk(rows, rapid.IntRange(1, 9).Draw(rt, "batch size")) {
			require.NoError(rt, db.Write(t.Context(), table, batch))
		}
		require.Equal(rt, [][]any{expected}, QueryRows(t, db, fmt.Sprintf("SELECT k, a, b, c FROM %s WHERE k = %d", name, key)))
	})
}

// StartSplit runs bolt on each element of an entry that is a list.
func StartSplit(t *testing.T, store sinks.Store, bolt pipeline.Bolt) *Fixture {
	spec := pipeline.Spec{Name: "test"}
	items := pipeline.FlatMap(&spec, "split", pipeline.NewStream[[]jsontext.Value]("in"),
		func(_ context.Context, list []jsontext.Value, emit func(jsontext.Value)) error {
			for _, item := range list {
				emit(item)
			}
			return nil
		})
	spec.Bolt("save", bolt, items, pipeline.Parallelism(3))
	return StartSpec(t, store, spec)
}

func testLastTupleWins(t *testing.T, db Database, table string) {
	StartSplit(t, db, sinks.Write(table, "id")).Store(`[{"id":"1","a":"z","b":"z"}, {"id":"2","a":"other"}, {"id":1,"a":"a"}]`)
	assert.ElementsMatch(t, []string{"1|a|null", "2|other|null"}, QueryLines(t, db, "SELECT id, a, b FROM "+table))
}

func testSharedStore(t *testing.T, db Database, table string) {
	own := NewTableName()
	var fixtures []*Fixture
	for _, name := range []string{table, table, table, own} {
		fixtures = append(fixtures, Start(t, db, sinks.Write(name, "shop", "id"), AnyJSON, pipeline.Parallelism(2)))
	}
	for id := range 500 {
		for shop, fixture := range fixtures {
			fixture.Append(fmt.Sprintf(`{"shop":%d,"id":%d,"both":1,"only%d":1}`, shop, id, shop))
		}
	}
	for _, fixture := range fixtures {
		fixture.Store()
	}
	assert.Equal(t, []string{"1500|500|500|500"}, QueryLines(t, db, "SELECT count(both), count(only0), count(only1), count(only2) FROM "+table))
	assert.Equal(t, []string{"500"}, QueryLines(t, db, "SELECT count(only3) FROM "+own))
}

func testQueryIsReadOnly(t *testing.T, db Database, table string) {
	Start(t, db, sinks.Write(table, "id")).Store(`{"id":1}`)
	for _, statement := range []string{
		"INSERT INTO %s (id) VALUES (2)", "DROP TABLE %s", "/* SELECT */ DELETE FROM %s WHERE id = 1",
		"-- SELECT\nDELETE FROM %s WHERE id = 1", "SELECT * FROM %[1]s; DROP TABLE %[1]s", "PRAGMA query_only = 0; DROP TABLE %s",
	} {
		assert.Error(t, db.Query(t.Context(), fmt.Sprintf(statement, table), func([]string, []any) error { return nil }), statement)
	}
	assert.Equal(t, []string{"1"}, QueryLines(t, db, " -- all\n/* of them */ select id from "+table+";"))
}

func testQueryStreams(t *testing.T, db Database, table string) {
	fixture := Start(t, db, sinks.Write(table, "shop", "id"))
	for id := range 1200 {
		fixture.Append(fmt.Sprintf(`{"shop":"s","id":%d}`, id))
	}
	fixture.Store()
	assert.Len(t, QueryRows(t, db, "SELECT id FROM "+table), 1200)

	errStop, calls := errors.New("enough"), 0
	err := db.Query(t.Context(), "SELECT id, shop AS place FROM "+table, func(columns []string, _ []any) error {
		calls++
		assert.Equal(t, []string{"id", "place"}, columns)
		return errStop
	})
	assert.ErrorIs(t, err, errStop)
	assert.Equal(t, 1, calls)
}

// Benchmark writes activities of actors distinct actors through the stock bolt, and reports rows per second.
func Benchmark(b *testing.B, store sinks.Store, actors int) {
	fixture := Start(b, store, WriteActivities(NewTableName()), Activities)
	payloads := make([]string, b.N+1)
	for i := range payloads {
		actor := i * 7919 % actors
		payloads[i] = fmt.Sprintf(`{"actor":"user-%d","verb":"like","object":"post-%d","published":"2026-01-02T03:04:05Z","body":`+
			`{"actor":"user-%[1]d","verb":"like","object":"post-%[2]d","published":"2026-01-02T03:04:05Z","context":`+
			`{"page":"/home/feed","agent":"Mozilla/5.0 (X11; Linux x86_64)","session":"3f2a9c1e7b5d4f60","locale":"en-GB"}}}`, actor, i)
	}
	fixture.Store(payloads[0])
	b.ReportAllocs()
	b.ResetTimer()
	fixture.Store(payloads[1:]...)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}
