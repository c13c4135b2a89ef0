package httpserver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/handlers"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/internal/value"
)

func TestFieldIsForbiddenOnlyIfNoValidItemHasIt(t *testing.T) {
	const closedA, closedB = `{"properties":{"a":{}},"additionalProperties":false}`, `{"properties":{"b":{}},"additionalProperties":false}`
	const possible, unlisted, forbidden = value.Possible, value.Unlisted, value.Forbidden
	for _, c := range []struct {
		schema   string
		expected map[string]value.Presence
	}{
		{`{"type":"object"}`, map[string]value.Presence{"x": possible}},
		{`{"properties":{"a":{}},"required":["b"]}`, map[string]value.Presence{"a": possible, "b": possible, "x": unlisted}},
		{closedA, map[string]value.Presence{"A": possible, "a.x": possible, "x": forbidden, "x.a": forbidden}},
		{`{"properties":{"n":` + closedA + `,"p.q":{}},"additionalProperties":false}`, map[string]value.Presence{"N.a": possible, "n.x": forbidden, "p.q": possible}},
		{`{"properties":{"n":` + closedA + `}}`, map[string]value.Presence{"n.a": possible, "n.x": unlisted}},
		{`{"properties":{"n":{"items":` + closedA + `}}}`, map[string]value.Presence{"n.0": possible, "n.0.a": possible, "n.0.x": unlisted}},
		{`{"properties":{"a":{}},"additionalProperties":{"type":"string"}}`, map[string]value.Presence{"x": possible}},
		{`{"properties":{"a":{}},"patternProperties":{"^x_":{}},"additionalProperties":false}`, map[string]value.Presence{"x_1": possible, "X_1": unlisted}},
		{`{"oneOf":[` + closedA + `,` + closedB + `]}`, map[string]value.Presence{"a": possible, "b": possible, "x": forbidden}},
		{`{"anyOf":[` + closedA + `,{"required":["b"]}]}`, map[string]value.Presence{"x": unlisted}},
		{`{"if":{"required":["b"]},"then":` + closedB + `}`, map[string]value.Presence{"x": unlisted}},
		{`{"$ref":"#/$defs/a","$defs":{"a":` + closedA + `}}`, map[string]value.Presence{"a": possible, "x": forbidden}},
		{`{"allOf":[{"properties":{"a":{}}}],"unevaluatedProperties":false}`, map[string]value.Presence{"a": possible, "x": forbidden}},
		{`{"allOf":[{"properties":{"a":{}},"additionalProperties":true}],"unevaluatedProperties":false}`, map[string]value.Presence{"x": unlisted}},
		{`{"properties":{"next":{"$ref":"#"}},"additionalProperties":false}`, map[string]value.Presence{"next.next": possible, "next.next.x": forbidden}},
	} {
		route, err := handlers.JSON{}.Route("POST", "/in", "in")
		require.NoError(t, err)
		lookup := httpserver.NewFieldLookup(route.Schema(c.schema))
		require.NotNil(t, lookup, c.schema)
		for path, expected := range c.expected {
			actual, _ := lookup(path)
			assert.Equal(t, expected, actual, "%s in %s", path, c.schema)
		}
	}
}
