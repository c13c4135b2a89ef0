package contract

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

func testComputedColumns(t *testing.T, db Database, table string) {
	bolt := sinks.Write(table, "device", "shard", "n desc").Column("shard", "n % 2").Column("city", "upper(place.city)")
	bolt.Partition, bolt.Fields = 2, pipeline.Names{"n"}
	dead := Start(t, db, bolt).Send(`{"device":"a","n":1,"place":{"city":"oslo"}}`, `{"device":"a","n":3}`, `{"device":"a","n":2}`, `{"device":"a","n":"x"}`)
	require.Len(t, dead, 1)
	assert.Contains(t, dead[0], "`n % 2`")
	assert.Equal(t, []string{"3|null", "1|OSLO"}, QueryLines(t, db, "SELECT n, city FROM "+table+" WHERE device = 'a' AND shard = 1"))
}

func testWideRows(t *testing.T, db Database, table string) {
	db.Exec("CREATE TABLE " + table + " (id text, column1 text, value text, PRIMARY KEY (id, column1))")
	Start(t, db, &sinks.WriteBolt{Table: table, Key: pipeline.Names{"id"}, Wide: pipeline.Names{"column1", "value"}}).
		Store(`{"id":"a","x":1,"y; --":[2]}`, `{"id":"a","x":"new"}`)
	assert.ElementsMatch(t, []string{"a|x|new", "a|y; --|[2]"}, QueryLines(t, db, "SELECT id, column1, value FROM "+table))
}

func testMapper(t *testing.T, db Database, table string) {
	type event struct {
		Kind string
		N    int
	}
	dead := Start(t, db, sinks.Map(func(e event, _ *pipeline.Tuple) (sinks.Mapped, error) {
		if e.N < 0 {
			return sinks.Mapped{}, pipeline.Permanent(errors.New("below zero"))
		}
		return sinks.Mapped{Table: table + e.Kind, Key: []string{"n"}, Columns: map[string]any{"n": e.N, e.Kind: []int{e.N}}}, nil
	})).Send(`{"kind":"a","n":1}`, `{"kind":"b","n":2}`, `{"kind":"a","n":-1}`, `{"kind":"; DROP","n":3}`)
	require.Len(t, dead, 2)
	assert.Contains(t, dead[0], "below zero")
	assert.Contains(t, dead[1], "1 to 48 letters")
	assert.Equal(t, []string{"1|[1]", "2|[2]"}, append(QueryLines(t, db, "SELECT n, a FROM "+table+"a"), QueryLines(t, db, "SELECT n, b FROM "+table+"b")...))
}

// startRecording runs bolt on the stream "in". The returned function returns the JSON of the tuples emitted since its
// last call.
func startRecording(t *testing.T, db Database, bolt pipeline.Bolt) (*Fixture, func() []string) {
	var emitted []string
	spec := pipeline.Spec{Name: "test"}
	spec.Bolt("end", pipeline.Auto(func(_ context.Context, tuple *pipeline.Tuple, _ *pipeline.Output) error {
		text, err := tuple.JSON()
		emitted = append(emitted, string(text))
		return err
	}), spec.Bolt("first", bolt, AnyJSON))
	return StartSpec(t, db, spec), func() (all []string) { all, emitted = emitted, nil; return all }
}

func testPassThrough(t *testing.T, db Database, table string) {
	r, emitted := startRecording(t, db, &sinks.WriteBolt{Table: table, Key: pipeline.Names{"id"}, Add: pipeline.Pairs[any]{{Name: "saved", Value: true}}})
	assert.Len(t, r.Send(`{"id":1,"saved":0}`, `{"no":"key"}`, `{"id":2}`), 1)
	assert.Equal(t, []string{`{"id":1,"saved":true}`, `{"id":2,"saved":true}`}, emitted())
}

func testExpiry(t *testing.T, db Database, table string) {
	Start(t, db, sinks.Write(table, "id")).Store(`{"id":"for ever","n":1}`)
	age := time.Since(Epoch)
	Start(t, db, sinks.Write(table, "id").For(age+time.Hour)).Store(`{"id":"young","n":1}`)
	Start(t, db, sinks.Write(table, "id").For(age-time.Hour)).Store(`{"id":"old","n":1}`)

	r, emitted := startRecording(t, db, sinks.Lookup(table, "id").Rows())
	r.Store(`{"id":"for ever"}`, `{"id":"young"}`, `{"id":"old"}`)
	assert.Equal(t, []string{`{"id":"for ever","n":1}`, `{"id":"young","n":1}`}, emitted())
	assert.Eventually(t, func() bool { return len(QueryLines(t, db, "SELECT id FROM "+table)) == 2 }, timeout, 50*time.Millisecond)
}
