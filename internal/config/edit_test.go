package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/headgate/internal/config"
	"example.com/headgate/internal/value"
)

const commented = `# Orders.
start: oldest

bolts:
  # The big ones.
  big: {use: filter, from: orders, with: {where: total > 100}} # ask first

  # All of them.
  save: &save
    use: write # for the shop
    from: big

  copy:
    <<: *save
    from: orders
`

func convertToJSON(t require.TestingT, text string) string {
	value, err := config.ConvertToJSON(config.File{Text: text})
	require.NoError(t, err)
	return string(value)
}

func TestAnEditKeepsCommentsBlankLinesAndLineEnds(t *testing.T) {
	for _, lineEnd := range []string{"\n", "\r\n"} {
		text := strings.ReplaceAll(commented, "\n", lineEnd)
		edited, err := config.Edit("\uFEFF"+text, []byte(strings.Replace(convertToJSON(t, text), "100", "5", 1)))
		require.NoError(t, err)
		assert.Equal(t, strings.Replace(text, "100", "5", 1), edited)
	}
}

func TestAnEditOfAnAnchorLeavesItsAliasesAsTheyWere(t *testing.T) {
	expected := strings.Replace(convertToJSON(t, commented), "write", "log", 1)
	edited, err := config.Edit(commented, []byte(expected))
	require.NoError(t, err)
	assert.Equal(t, expected, convertToJSON(t, edited))
	assert.Contains(t, edited, "use: log # for the shop")
}

func TestEditedYAMLMatchesModel(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"true", "1", "null", "a: b", "#", "<<", "*save", "", " x", "a\nb", "2026-01-02", "0x1F"}))
	v := rapid.OneOf(text.AsAny(), rapid.Int().AsAny(), rapid.Bool().AsAny(), rapid.SliceOf(text).AsAny(), rapid.MapOf(text, text).AsAny())
	keys := func(names ...string) *rapid.Generator[string] { return rapid.SampledFrom(names) }
	rapid.Check(t, func(t *rapid.T) {
		bolts := rapid.MapOf(keys("big", "save", "copy", "new"), rapid.MapOf(keys("use", "from", "with"), v)).Draw(t, "bolts")
		expected, err := value.AppendJSON(nil, map[string]any{"bolts": bolts})
		require.NoError(t, err)
		edited, err := config.Edit(keys(commented, "", "# Orders.").Draw(t, "text"), expected)
		require.NoError(t, err)
		require.Equal(t, string(expected), convertToJSON(t, edited))
	})
}
