package engine

import (
	stdjson "encoding/json"
	"encoding/json/jsontext"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

type inner struct {
	Tags []string `json:"tags"`
}

type sample struct {
	inner
	Text   string         `json:"text"`
	Maybe  *string        `json:"maybe"`
	Int    int32          `json:"int"`
	Big    uint64         `json:"big"`
	Float  float64        `json:"float"`
	Exact  stdjson.Number `json:"exact"`
	Bytes  []byte         `json:"bytes"`
	ID     pipeline.ID    `json:"id"`
	At     time.Time      `json:"at,omitzero" default:"received"`
	Nested map[string]any `json:"nested"`
}

func newTestTuple[T any](c tupleContent) *trackedTuple {
	return &trackedTuple{tupleContent: c, stream: newStream(pipeline.NewStream[T]("s").Describe()), root: newUnanchoredRoot(pipeline.ID{}, 1e15)}
}

func TestAGoValueAndItsJSONHaveTheSameFields(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := sample{
			inner: inner{rapid.SliceOf(rapid.String()).Draw(t, "tags")}, Text: rapid.String().Draw(t, "text"),
			Maybe: rapid.Ptr(rapid.String(), true).Draw(t, "maybe"), Int: rapid.Int32().Draw(t, "int"),
			Big: rapid.Uint64().Draw(t, "big"), Float: rapid.Float64Range(-1e300, 1e300).Draw(t, "float"), Exact: "0.10000000000000000001",
			Bytes: rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"), ID: pipeline.ID{1}, Nested: map[string]any{"a": []any{stdjson.Number("1e400")}},
		}
		if rapid.Bool().Draw(t, "dated") {
			v.At = time.UnixMicro(rapid.Int64Range(0, 1e16).Draw(t, "at")).UTC()
		}
		encoded, err := value.AppendJSON(nil, v)
		require.NoError(t, err)
		typed, raw := newTestTuple[sample](tupleContent{value: v}), newTestTuple[sample](tupleContent{json: encoded})
		require.Equal(t, maps.Collect(typed.Fields()), maps.Collect(raw.Fields()))

		decoded, err := pipeline.Value[sample](raw.toPublic())
		require.NoError(t, err)
		if v.At.IsZero() {
			v.At = raw.Received()
		}
		require.Equal(t, v, decoded)
	})
}

func TestNumbersKeepTheirValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?(0|[1-9][0-9]{0,22})(\.[0-9]{1,22})?([eE][-+]?[0-9]{1,3})?`).Draw(t, "number")
		again, err := value.AppendJSON(nil, value.FromResult(value.Parse([]byte(text)), pipeline.Any))
		require.NoError(t, err)
		expected, _ := new(big.Rat).SetString(text)
		actual, _ := new(big.Rat).SetString(string(again))
		require.Zero(t, expected.Cmp(actual), "%s became %s", text, again)
	})
}

func TestFieldReadsPaths(t *testing.T) {
	tuple := newTestTuple[any](tupleContent{json: []byte(`{"a.b":1,"a":{"b":2,"c":[{"d":"x"}],"e":null},"\u0066":true}`)})
	for path, expected := range map[string]any{
		"a.b": int64(1), "a.c.0.d": "x", "a.c": jsontext.Value(`[{"d":"x"}]`), "a.e": nil, "f": true, "meta.stream": "s",
		"A.B": int64(2), "A.C.0.D": "x", "F": true,
	} {
		actual, present := tuple.Field(path)
		assert.True(t, present, path)
		assert.Equal(t, expected, actual, path)
	}
	for _, path := range []string{"b", "a.x", "f.x", "a.c.1", "B", ""} {
		_, present := tuple.Field(path)
		assert.False(t, present, path)
	}
}

func TestARenamedFieldDoesNotTurnIntoZero(t *testing.T) {
	_, err := pipeline.Value[inner](newTestTuple[inner](tupleContent{json: []byte(`{"labels":["a"]}`)}).toPublic())
	assert.True(t, pipeline.IsPermanent(err))
	assert.ErrorContains(t, err, "labels")
	assert.Equal(t, "tags", value.FieldsOf(reflect.TypeFor[sample]())[0].Name)
}

func TestEmissionPathsSortAsTheirIndexes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.SliceOfN(rapid.Uint32Range(0, 300), 0, 3)
		a, b := path.Draw(t, "a"), path.Draw(t, "b")
		placeOf := func(path []uint32) (p emissionPath) {
			for _, index := range path {
				p = p.appendIndex(index)
			}
			return p
		}
		require.Equal(t, slices.Compare(a, b) < 0, placeOf(a) < placeOf(b))
	})
}
