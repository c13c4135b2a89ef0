package value_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

func TestAValueHasTheSameJSONAloneAsInAList(t *testing.T) {
	record := pipeline.Record{Names: []string{"a"}, Values: []any{1}}
	for _, v := range []any{nil, 0.1, 3.0, 1e21, 1e-7, math.NaN(), record, &record} {
		alone, aloneErr := value.AppendJSON([]byte("["), v)
		listed, listedErr := value.AppendJSON(nil, []any{v})
		if assert.Equal(t, listedErr == nil, aloneErr == nil, v) && aloneErr == nil {
			assert.Equal(t, string(listed), string(alone)+"]")
		}
	}
}

func TestAnObjectIsReadByPath(t *testing.T) {
	value, _ := pipeline.Object(`{"a":[{"b":7}]}`).Field("a.0.b")
	assert.Equal(t, int64(7), value)
	_, present := pipeline.Object(`{"a":null}`).Field("a.b")
	assert.False(t, present)
}

func FuzzAMemberIsFoundByItsNameWhateverThatHolds(f *testing.F) {
	for _, name := range []string{"a", "", "*", "a?", "#", "@this", "!true", "a|b", `a\b`, `"`, "{a}", "[a]", "é", " ", "0", ":a", "\n", "a*b"} {
		f.Add(name, "aab")
		f.Add("aab", name)
	}
	f.Fuzz(func(t *testing.T, name, other string) {
		object, err := value.AppendJSON(nil, pipeline.Record{Names: []string{other + "-", name}, Values: []any{[]any{name}, "found"}})
		if err != nil || strings.Contains(name+other, ".") || other+"-" == name {
			return
		}
		value, _ := pipeline.Object(object).Field(name)
		require.Equal(t, "found", value)
		_, present := pipeline.Object(object).Field(other)
		require.Equal(t, other == name, present)
	})
}
