package config_test

import (
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/httpserver"
)

func TestConsumerErrorsIncludeLine(t *testing.T) {
	for text, expectedMessage := range map[string]string{
		"c: {from: events}":            "consumer \"c\": `from` (the streams to read) and `token` are required",
		"c:":                           "consumer \"c\": `from` (the streams to read)",
		"c: {from: events, token: ''}": `consumer "c": auth: bearer: a secret is missing or empty`,
		"c: {from: events, tokn: x}":   `unknown key "tokn"; did you mean "token"?`,
		"c: {from: events, token: x, start: now}":   `start is oldest or end, not "now"`,
		"c: {from: events, token: x, timeout: 2d}":  `consumer "c": timeout must be from 100ms to 24h`,
		"c: {from: events, token: x, attempts: -1}": `consumer "c": attempts must be at least 1`,
		"a/b: {from: events, token: x}":             `consumer "a/b": the name is part of a URL path`,
		"events: {from: events, token: x}":          `consumer "events" has the name of a topology`,
	} {
		_, err := load(t, "consumers:\n  "+text, "")
		assert.ErrorContains(t, err, "headgate.yaml:2: "+expectedMessage)
	}
}

func TestAConsumerIsDescribedAndMayBeServedOnAnyAddress(t *testing.T) {
	c, err := load(t, "listen: 0.0.0.0:8080\nstock: {public: true}\nconsumers: {c: {from: events, token: hunter2}}", "")
	require.NoError(t, err)
	assert.NoError(t, c.CheckExposure())
	text, err := httpserver.OpenAPI(c.Routes)
	require.NoError(t, err)
	assert.NotContains(t, string(text), "hunter2")
	document, err := openapi3.NewLoader().LoadFromData(text)
	require.NoError(t, err)
	require.NoError(t, document.Validate(t.Context()))
	open := document.Paths.Value("/consumers/c/open").Post
	assert.Contains(t, (*open.Security)[0], "bearer")
	assert.Equal(t, []string{"client"}, open.RequestBody.Value.Content["application/json"].Schema.Value.Required)
	assert.Equal(t, []string{"entries"}, open.Responses.Status(200).Value.Content["application/json"].Schema.Value.Required)
}
