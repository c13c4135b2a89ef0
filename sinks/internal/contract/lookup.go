package contract

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

func testLookupByKey(t *testing.T, db Database, table string) {
	db.Exec("CREATE TABLE " + table + " (shop text, id int, city text, size int, PRIMARY KEY (shop, id))")
	db.Exec("INSERT INTO " + table + " (shop, id, city) VALUES ('it''s', 1, 'Oslo')")
	const hit, miss = `{"s":"it's","id":"1","city":"?"}`, `{"s":"' OR 1=1","id":1}`
	const invalid, absent = `{"s":"a","id":"one"}`, `{"s":"a"}`
	const merged = `{"s":"it's","id":"1","city":"Oslo","size":null}`
	for choice, expected := range map[string][]string{"": {merged, invalid, absent, miss}, "drop": {merged}, "dead_letter": {merged}} {
		r, emitted := startRecording(t, db, &sinks.LookupBolt{Table: table, Key: pipeline.Names{"id", "shop"}, Columns: map[string]string{"shop": "s"}, Miss: choice})
		dead := r.Send(hit, invalid, absent, miss)
		assert.Equal(t, expected, emitted())
		assert.Len(t, dead, map[bool]int{false: 0, true: 3}[choice == "dead_letter"])
	}
	assert.Contains(t, Start(t, db, sinks.Lookup(table, "id")).SendUntilOutage(hit), "has the key (shop, id)")
	assert.Contains(t, Start(t, db, sinks.Lookup(table+"_none", "id")).SendUntilOutage(hit), "no such table")
}

func testLookupByPartition(t *testing.T, db Database, table string) {
	var rows, expected []string
	for n := 1200; n > 0; n-- { // more than a page
		rows, expected = append(rows, fmt.Sprintf(`{"k":"a","n":%d,"other":1}`, n)), append(expected, fmt.Sprintf(`{"k":"a","n":%d}`, n))
	}
	Start(t, db, sinks.Write(table, "k", "n desc")).Store(rows...)
	for limit, bolt := range map[int]sinks.LookupBolt{1200: {Each: true}, 3: {Each: true, Limit: 3}, 1: {Miss: "drop"}} {
		bolt.Table, bolt.Key, bolt.Select = table, pipeline.Names{"k"}, pipeline.Names{"n"}
		r, emitted := startRecording(t, db, &bolt)
		r.Store(`{"k":"a"}`, `{"k":"b"}`)
		assert.Equal(t, expected[:limit], emitted())
	}
}

func testLookupLimit(t *testing.T, db Database, table string) {
	fixture := Start(t, db, sinks.Write(table, "k", "n"))
	for n := range 36 {
		fixture.Append(fmt.Sprintf(`{"k":"large","n":%d,"text":%q}`, n, strings.Repeat("x", 1<<20)))
	}
	fixture.Store(`{"k":"small","n":1,"text":""}`)
	r, emitted := startRecording(t, db, sinks.Lookup(table, "k").Rows())
	dead := r.Send(`{"k":"small"}`, `{"k":"large"}`, `{"k":"small"}`)
	require.Len(t, dead, 1)
	assert.Contains(t, dead[0], "limit of 32 MiB")
	assert.Len(t, emitted(), 2)
}

func testLookupCache(t *testing.T, db Database, table string) {
	write := Start(t, db, sinks.Write(table, "k"))
	cached, fromCache := startRecording(t, db, &sinks.LookupBolt{Table: table, Key: pipeline.Names{"k"}, Cache: time.Hour})
	uncached, fromStore := startRecording(t, db, sinks.Lookup(table, "k"))
	for n := range 2 {
		write.Store(fmt.Sprintf(`{"k":"a","n":%d}`, n))
		cached.Store(`{"k":"a"}`)
		uncached.Store(`{"k":"a"}`)
	}
	assert.Equal(t, []string{`{"k":"a","n":0}`, `{"k":"a","n":0}`}, fromCache())
	assert.Equal(t, []string{`{"k":"a","n":0}`, `{"k":"a","n":1}`}, fromStore())
}
