package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/headgate/internal/config"
)

func assertYAMLError(t *testing.T, text string, expectedParts ...string) {
	t.Helper()
	for _, variant := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		_, err := config.ConvertToJSON(config.File{Path: "t.yaml", Text: variant})
		for _, expected := range expectedParts {
			assert.ErrorContains(t, err, expected, "%q", variant)
		}
	}
}

func TestTabInIndentationIsNamedOnItsLine(t *testing.T) {
	for text, line := range map[string]string{
		"bolts:\n\tdrop: {}\n":                         "line 2:",
		"bolts:\n  drop:\n  \tuse: discard\n":          "line 3:",
		"bolts:\n  drop:\n    use: log\n\n\tfrom: e\n": "line 5:",
		"a: \"x\ty\"\nroutes:\n  - path: /a\n\tb: c\n": "line 4:",
	} {
		assertYAMLError(t, text, "t.yaml: "+line, "has a tab", "indent with spaces")
	}
}

func TestNoBreakSpaceIsNamedOnItsLine(t *testing.T) {
	for text, line := range map[string]string{
		"bolts:\n__drop: {}\n":                      "line 2:",
		"bolts:\n  drop:\n  __use: discard\n":       "line 3:",
		"bolts:\n__a: 1\n  b: 2\n":                  "line 2:",
		"a:\n  use:_log\n  from: e\n":               "line 2:",
		"a:\n  from: e\n  use:_log\n":               "line 3:",
		"a: 1\nwith:\n  table:_orders\n":            "line 3:",
		"a: 1\nb: {use: log,_from: e}\n":            "line 2:",
		"a: 1\nb: {use:_log}\n":                     "line 2:",
		"a: 1\ntable_: orders\n":                    "line 2:",
		"a: 1\ntable: orders_\n":                    "line 2:",
		"a: 1\ntable: orders_# comment\n":           "line 2:",
		"note: 'a_b'\nroutes:\n  -_path: /orders\n": "line 3:",
		"a: 1\n_\nb: 2\n":                           "line 2:",
	} {
		assertYAMLError(t, strings.ReplaceAll(text, "_", "\u00A0"), "t.yaml: "+line, "a no-break space (U+00A0)")
	}
	assertYAMLError(t, "a: 1\n\u200Bb: 2\n", "line 2:", "an invisible character (U+200B)")
}

func TestExpressionThatNeedsQuotesIsNamedOnItsLine(t *testing.T) {
	const inFlow, inBlock = "a: 1\nwith: {first: 1,\n  é: 2, x: %s, last: 2}\nz: 1\n", "a: 1\nwith:\n  x: %s # comment\nz: 1\n"
	for layout, sources := range map[string][]string{
		inFlow: {
			"round(total, 2)", "max(a, b, c)", "a ? b : c", "items[0]", "a in [1, 2]", `name == "a, b"`, "!paid",
		},
		inBlock:                                 {"!paid", "! paid", "!paid && total > 1", "!(a > b)", "a ? b : c", `a ? "x" : "y"`, `"a" == b`, `'a' + b`, `name == "a: b"`},
		"a: 1\nb: 2\nc: {x: %[1]s, y: %[1]s}\n": {"a[0]", "round(a, 2)"},
		"a: 1\nb: 2\nvalues: [id, %s]\n":        {"a[0]", "round(a, 2)"},
	} {
		for _, source := range sources {
			text := strings.NewReplacer("%s", source, "%[1]s", source).Replace(layout)
			assertYAMLError(t, text, "t.yaml: line 3: the expression `"+source+"` needs quotes")
		}
	}
	assertYAMLError(t, "x: a ? 'b' : c", `write 'a ? ''b'' : c'`)
}

func TestOtherSyntaxErrorsAreNotBlamedOnQuotesOrSpaces(t *testing.T) {
	for _, text := range []string{
		"a: {use: log from: e}\n", "a: {use: log, from: e\nb: 1\n", "a: [1, 2\n", "a: b: c\n", "a:\n    b: x > 1\n  c: 2\n", "a: 'x\u00A0y'\nb: [\n",
	} {
		_, err := config.ConvertToJSON(config.File{Path: "t.yaml", Text: text})
		if assert.Error(t, err, "%q", text) {
			assert.NotRegexp(t, "quotes|tab|no-break", err.Error(), "%q", text)
		}
	}
}

func TestValidYAMLWithSuspectCharactersKeepsItsContent(t *testing.T) {
	for text, expected := range map[string]string{
		"a: 10\u00A0km":              `{"a":"10\u00A0km"}`,
		"'\u00A0a': \"b\u00A0\"":     `{"\u00A0a":"b\u00A0"}`,
		"a: |\n  \u00A0b\n  \tc\n":   `{"a":"\u00A0b\n\tc\n"}`,
		"a:\tb # \u00A0":             `{"a":"b"}`,
		"{a: discount ?? 0}":         `{"a":"discount ?? 0"}`,
		"a: round(total, 2)":         `{"a":"round(total, 2)"}`,
		"{a: '!paid', b: !!str 1}":   `{"a":"!paid","b":"1"}`,
		"{a: it's (open, b: null}":   `{"a":"it's (open","b":null}`,
		"{a: count(), b: x != 1, c}": `{"a":"count()","b":"x != 1","c":null}`,
	} {
		actual, err := config.ConvertToJSON(config.File{Path: "t.yaml", Text: text})
		if assert.NoError(t, err, "%q", text) {
			assert.JSONEq(t, expected, string(actual))
		}
	}
}
