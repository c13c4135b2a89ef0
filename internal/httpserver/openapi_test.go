package httpserver_test

import (
	"encoding/json/v2"
	"net/http"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/handlers"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/routes"
)

func generateDocument(t *testing.T) []byte {
	document, err := httpserver.OpenAPI(append(handlers.Stock(),
		routes.Put("/shops/{shop}/invoices", emitBody[invoice]).Summary("File: an invoice"),
		routes.Get("/pixel", emitBody[routes.NoBody]),
		routes.Raw(http.MethodPost, "/blob", emitBody[[]byte]),
		routes.Raw("REPORT", "/blob", emitBody[[]byte]),
	))
	require.NoError(t, err)
	return document
}

func TestOpenAPIIsValidAndFollowsTheTypes(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromData(generateDocument(t))
	require.NoError(t, err)
	require.NoError(t, document.Validate(t.Context()))

	assert.ElementsMatch(t, []string{
		"/healthz", "/readyz", "/activity", "/activity.json", "/activity.ndjson", "/events/{name}", "/shops/{shop}/invoices", "/pixel", "/blob",
	}, document.Paths.InMatchingOrder())
	assert.Equal(t, "File: an invoice", document.Paths.Value("/shops/{shop}/invoices").Put.Summary)
	assert.Nil(t, document.Paths.Value("/pixel").Get.RequestBody)

	schemas := document.Components.Schemas
	assert.Equal(t, []string{"actor"}, schemas["Activity"].Value.Required)
	assert.Equal(t, []string{"at", "paid"}, schemas["Invoice"].Value.Required)
	for property, expected := range map[string]string{
		"by":     `{"type":"string","format":"email"}`,
		"paid":   `{"type":"boolean","description":"Whether it is settled."}`,
		"kind":   `{"type":"string","enum":["sale","refund"]}`,
		"lines":  `{"type":"array","maxItems":30,"items":{"$ref":"#/components/schemas/Line"}}`,
		"parent": `{"$ref":"#/components/schemas/Invoice"}`,
	} {
		actual, err := json.Marshal(schemas["Invoice"].Value.Properties[property])
		require.NoError(t, err)
		assert.JSONEq(t, expected, string(actual), property)
	}
}

func TestOpenAPIIsDeterministic(t *testing.T) {
	expected := string(generateDocument(t))
	for range 5 {
		require.Equal(t, expected, string(generateDocument(t)))
	}
}
