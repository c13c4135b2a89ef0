package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	misspelledFilter = "bolts:\n  big: {use: filter, from: in, with: {where: totl > 50}}\n"
	schemaRoute      = "routes:\n- {path: /in, handler: json, stream: in, schema: order.json}\n"
	openSchema       = `{"properties": {"id": {"type": "integer"}, "total": {"type": "number"}}}`
	closedSchema     = `{"properties": {"id": {"type": "integer"}, "total": {"type": "number"}}, "additionalProperties": false}`
)

func newGatewayWithSchema(t *testing.T, schema, topology string) *testGateway {
	s := newTestGateway(t, topology)
	s.writeFile("order.json", schema)
	s.writeFile("headgate.yaml", schemaRoute)
	return s
}

func TestFieldThatAClosedSchemaForbidsIsAnError(t *testing.T) {
	s := newGatewayWithSchema(t, closedSchema, misspelledFilter)
	const expected = `t.yaml:2: bolt "big": the JSON Schema of stream "in" allows no field "totl"; did you mean "total"?`
	assert.Contains(t, s.mustFail("check"), expected)
	assert.Contains(t, s.mustFail("run"), expected)
	s.writeFile("topologies/t.yaml", strings.Replace(misspelledFilter, "totl > 50", "Total > 50 and meta.stream != nil", 1))
	assert.Contains(t, s.mustRun("check"), "no mistakes")
}

func TestSchemaAppliesAfterBoltsThatPassTuplesThrough(t *testing.T) {
	s := newGatewayWithSchema(t, closedSchema, `bolts:
  once:  {use: dedupe, from: in, with: {key: id}}
  size:  {use: switch, from: once, with: {cases: {big: total > 50}}}
  wrong: {use: filter, from: size.big, with: {where: totl > 99}}
  taxed: {use: map, from: size, with: {set: {tax: total * 0.2}}}
  right: {use: filter, from: taxed, with: {where: tax > 1}}
`)
	output := s.mustFail("check")
	assert.Contains(t, output, `bolt "wrong": the JSON Schema of stream "size.big" allows no field "totl"; did you mean "total"?`)
	assert.NotContains(t, output, `"right"`)
}

func TestFieldThatAnOpenSchemaOmitsIsAWarning(t *testing.T) {
	output := newGatewayWithSchema(t, openSchema, misspelledFilter).mustRun("check")
	assert.Regexp(t, `warning: .*t.yaml:2: bolt "big": the JSON Schema of stream "in" lists no field "totl"; did you mean "total"\?`, output)
	assert.Contains(t, output, "1 warning in 1 routes")
}

func TestFieldThatAnotherRouteMaySendIsAccepted(t *testing.T) {
	s := newGatewayWithSchema(t, closedSchema, misspelledFilter)
	s.writeFile("other.json", strings.Replace(closedSchema, "total", "totl", 1))
	for _, routes := range []string{
		schemaRoute + "- {path: /other, handler: json, stream: in}\n",
		schemaRoute + "- {path: /other, handler: json, stream: in, with: {schema: other.json}}\n",
	} {
		s.writeFile("headgate.yaml", routes)
		assert.Contains(t, s.mustRun("check"), "no mistakes", routes)
	}
}

func TestSchemaDoesNotRestrictTheFieldsThatAHandlerAdds(t *testing.T) {
	s := newGatewayWithSchema(t, closedSchema, "bolts: {f: {use: filter, from: in, with: {where: body.total > 50}}}")
	s.writeFile("headgate.yaml", strings.Replace(schemaRoute, "json,", "webhook, public: true,", 1))
	assert.Contains(t, s.mustRun("check"), "no mistakes")
}

func TestSchemaDoesNotChangeTheTablesDefinition(t *testing.T) {
	s := newGatewayWithSchema(t, closedSchema, "bolts: {save: {use: write, from: in, with: {table: orders, key: id}}}")
	withSchema := s.mustRun("schema")
	s.writeFile("headgate.yaml", inRoute)
	assert.Equal(t, s.mustRun("schema"), withSchema)
}

func TestStatusShowsAMissingFieldUntilItAppears(t *testing.T) {
	s := newTestGateway(t, misspelledFilter)
	s.start()
	assert.NotContains(t, s.mustRun("status"), "totl")
	s.post(`{"total":70}`)
	s.waitForEmptyBacklog()
	assert.Contains(t, s.mustRun("status"), `t: bolt "big" reads "totl", which no recent tuple had; did you mean "total"?`)
	s.post(`{"totl":null}`)
	s.waitForEmptyBacklog()
	assert.NotContains(t, s.mustRun("status"), "totl")
}

func TestStatusEscapesASuggestedFieldName(t *testing.T) {
	s := newTestGateway(t, misspelledFilter)
	s.start()
	s.post(`{"totl\u001b\u202e":70}`)
	s.waitForEmptyBacklog()
	assert.Contains(t, s.mustRun("status"), `did you mean "totl\x1b\u202e"?`)
}

func TestAFileThatCannotBeParsedIsNotAlsoReportedAsEmpty(t *testing.T) {
	output := newTestGateway(t, "bolts:\n\tdrop: {use: discard, from: in}\n").mustFail("check")
	assert.Contains(t, output, "tab")
	assert.NotContains(t, output, "no bolts")
}
