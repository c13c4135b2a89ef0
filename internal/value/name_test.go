package value_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/headgate/internal/value"
)

func TestANameFindsTheSameFieldInJSONAndInAMap(t *testing.T) {
	names := rapid.StringOfN(rapid.RuneFrom([]rune(`aAbBéÉ_"`)), 1, 2, -1)
	rapid.Check(t, func(t *rapid.T) {
		object := map[string]any{}
		for _, name := range rapid.SliceOf(names).Draw(t, "members") {
			object[name] = name
		}
		name := names.Draw(t, "name")
		expected := object[name]
		for _, candidate := range slices.Sorted(maps.Keys(object)) {
			if expected == nil && strings.EqualFold(candidate, name) {
				expected = candidate
			}
		}
		require.Equal(t, expected, value.FindInMap(object, name))
		actual, _ := value.Object(value.MustEncode(map[string]any{"Outer": object})).Field("outer." + name)
		require.Equal(t, expected, actual)
	})
}
