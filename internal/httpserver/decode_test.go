package httpserver_test

import (
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/httpserver"
	"example.com/headgate/routes"
)

type line struct {
	SKU   string `json:"sku" validate:"required,max=4"`
	Count int8   `json:"count" validate:"required,lte=9"`
}

type audited struct {
	By string `json:"by,omitzero" validate:"omitempty,email"`
}

type invoice struct {
	audited
	Paid   bool           `json:"paid" validate:"required" doc:"Whether it is settled."`
	Kind   string         `json:"kind,omitzero" validate:"omitempty,oneof=sale refund"`
	At     routes.Time    `json:"at" validate:"required"`
	Due    *routes.Time   `json:"due,omitzero" validate:"omitnil,gtfield=At"`
	Lines  []line         `json:"lines,omitzero" validate:"max=30"`
	Parent *invoice       `json:"parent,omitzero"`
	Extra  map[string]any `json:"extra,omitzero"`
}

func TestInvalidItemReportsAllFaults(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, routes.Post("/i", emitBody[invoice]))
	const good = `"paid":true,"at":1772600767`
	for body, expected := range map[string][]string{
		`{}`:                                 {"paid: is required", "at: is required"},
		`{"paid":null,"at":null}`:            {"paid: is required", "at: is required"},
		`{` + good + `,"PAID":false}`:        {"PAID: is given twice, in different spellings"},
		`{` + good + `,"by":"x","kind":"y"}`: {"by: must pass the rule email", "kind: must be one of: sale refund"},
		`{` + good + `,"due":1772600000}`:    {"due: must pass the rule gtfield=At"},
		`{` + good + `,"parent":{"at":1}}`:   {"parent.paid: is required"},
		`{"Paid":"yes","kind":7,"by":"x","at":"2026-03-04"}`: {
			"Paid: must be true or false, not text", "kind: must be text, not a number",
			`at: "2026-03-04" has no time zone; add Z or an offset such as +02:00`, "by: must pass the rule email",
		},
		`{` + good + `,"lines":[{"sku":"a","count":10},{"sku":"abcde"}]}`: {
			"lines[1].count: is required", "lines[0].count: must be at most 9", "lines[1].sku: must have at most 4 characters",
		},
		`{` + good + `,"lines":[{"sku":"a","count":1.5}]}`: {"lines[0].count: must be a whole number, not 1.5"},
		`{` + good + `,"lines":[{"sku":"a","count":300}]}`: {"lines[0].count: 300 is out of range"},
	} {
		assert.Equal(t, "item 1: "+strings.Join(expected, "; item 1: "), requireProblem(t, g.post("/i", body), 422).Detail)
	}
	assert.Empty(t, g.stored)
}

func TestNoHandlerRunsUntilEveryItemIsValidAndFaultsAreBounded(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, routes.Post("/o", func(context.Context, *routes.Request[order]) (routes.Reply, error) {
		t.Error("the handler ran")
		return routes.Accept(), nil
	}))
	p := requireProblem(t, g.post("/o", `{"id":"1"}`+strings.Repeat(`{"total":-1}`, 1000)), 422)
	assert.Len(t, p.Faults, 20)
	assert.Equal(t, []routes.Fault{{Item: 2, Field: "id", Cause: "is required"}, {Item: 2, Field: "total", Cause: "must be at least 0"}}, p.Faults[:2])
}

func TestRequiredAcceptsAZeroThatWasSent(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, routes.Post("/i", emitBody[invoice]))
	reply := g.post("/i", `{"PAID":false,"at":1772600767,"lines":[{"sku":"a","count":0}]}`)
	require.Equal(t, http.StatusCreated, reply.Code, reply.Body.String())
	assert.Equal(t, []string{`orders {"paid":false,"at":"2026-03-04T05:06:07Z","lines":[{"sku":"a","count":0}]}`}, g.stored)
}

func TestFreeFormNumbersAreKeptExactly(t *testing.T) {
	const body = `{"a":[18446744073709551615,{"b":19.990000000000000001},"x",null]}`
	g := newTestServer(t, httpserver.Options{}, routes.Put("/x", emitBody[map[string]any]), routes.Patch("/x", emitBody[jsontext.Value]), routes.Delete("/x", emitBody[any]))
	for _, method := range []string{http.MethodPut, http.MethodPatch, http.MethodDelete} {
		g.send(method, "/x", strings.NewReader(body))
	}
	assert.Equal(t, []string{"orders " + body, "orders " + body, "orders " + body}, g.stored)
}

func TestANumberFieldKeepsEveryDigit(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, routes.Post("/x", emitBody[struct{ N json.Number }]))
	g.post("/x", `{"n":19.990000000000000001}`)
	assert.Equal(t, []string{`orders {"N":19.990000000000000001}`}, g.stored)
	assert.Equal(t, "item 1: n: must be a number", requireProblem(t, g.post("/x", `{"n":true}`), 422).Detail)
}

func TestARoutesZoneReadsLocalTimes(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, routes.Post("/i", emitBody[invoice]).Zone(time.FixedZone("", 2*3600)))
	g.post("/i", `{"paid":true,"at":"2026-03-04 07:06:07","due":"2026-03-05"}`)
	assert.Equal(t, []string{`orders {"paid":true,"at":"2026-03-04T05:06:07Z","due":"2026-03-04T22:00:00Z"}`}, g.stored)
}

func TestInvalidTypeOrRuleFailsAtStartup(t *testing.T) {
	type misspelt struct {
		A string `validate:"requierd"`
	}
	type sizedBool struct {
		A *bool `validate:"omitempty,min=1"`
	}
	type sizedAny struct {
		A any `validate:"min=1"`
	}
	type badBound struct {
		A []int `validate:"dive,max=many"`
	}
	for expectedMessage, route := range map[string]*routes.Route{
		"not a struct or a map":      routes.Post("/x", emitBody[[]order]),
		"decoded into chan int":      routes.Post("/x", emitBody[struct{ A []chan int }]),
		"decoded into time.Duration": routes.Post("/x", emitBody[struct{ A time.Duration }]),
		`rule "requierd"`:            routes.Post("/x", emitBody[struct{ Inner *misspelt }]),
		`rule "min=1": Bad field`:    routes.Post("/x", emitBody[sizedBool]),
		"a field of a known type":    routes.Post("/x", emitBody[sizedAny]),
		`rule "max=many"`:            routes.Post("/x", emitBody[badBound]),
	} {
		_, err := httpserver.NewServer([]*routes.Route{route}, httpserver.Options{Appender: &testServer{}})
		assert.ErrorContains(t, err, expectedMessage)
		assert.ErrorContains(t, err, "route POST /x: ")
	}
}

func TestRulesAcrossFieldsAndMapKeysWork(t *testing.T) {
	type payment struct {
		Kind string         `json:"kind"`
		Card string         `json:"card" validate:"required_if=Kind card"`
		Tags map[string]int `json:"tags" validate:"dive,keys,alpha,endkeys,gt=0"`
	}
	g := newTestServer(t, httpserver.Options{}, routes.Post("/p", emitBody[*payment]))
	assert.Equal(t, "item 1: card: is required; item 1: tags[a]: must be more than 0",
		requireProblem(t, g.post("/p", `{"kind":"card","tags":{"a":0}}`), 422).Detail)
}
