package main

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/headgate/headgatetest"
)

func TestBigOrdersAreSavedWithTheirTax(t *testing.T) {
	g := headgatetest.Start(t, newApp())

	reply := g.Post("/orders.json", `[{"id":"1","shop":"north","total":250}, {"id":"2","shop":"north","total":20}]`, "X-Shop", "north")

	assert.Equal(t, http.StatusCreated, reply.Status)
	assert.Equal(t, []Order{{"1", "north", 250}, {"2", "north", 20}}, headgatetest.Emitted(t, reply, orders))
	assert.Equal(t, []headgatetest.Row{{"id": "1", "tax": 50.0}}, g.Rows("SELECT id, tax FROM big_orders"))
	assert.Empty(t, g.DeadLetters())
}

func TestAnotherShopsOrderIsRefused(t *testing.T) {
	g := headgatetest.Start(t, newApp())

	reply := g.Post("/orders.json", `{"id":"1","shop":"north","total":250}`, "X-Shop", "south")

	assert.Equal(t, http.StatusForbidden, reply.Status)
	assert.Contains(t, reply.Body, "not your shop")
	assert.Empty(t, reply.Emissions)
}
