package headgate_test

import (
	"context"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate"
	"example.com/headgate/headgatetest"
	"example.com/headgate/internal/cli"
	"example.com/headgate/internal/handle"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
	"example.com/headgate/sinks"
)

func TestTheGeneratedFilesAreCurrent(t *testing.T) {
	for path, command := range map[string]string{
		"api/openapi.yaml": "openapi", "api/admin.yaml": "openapi --api admin",
		"api/topology.schema.json": "components --format schema", "docs/components.md": "components --format markdown",
	} {
		var expected strings.Builder
		require.Zero(t, cli.Main(t.Context(), *handle.Pointer(headgate.New()), strings.Fields(command), nil, &expected, t.Output()))
		actual, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, expected.String(), strings.ReplaceAll(string(actual), "\r\n", "\n"), "%s is stale: run `make openapi`", path)
	}
}

func TestARouteNeedNotDeclareAStreamThatAGoTopologyReads(t *testing.T) {
	type order struct {
		ID    string  `json:"id" validate:"required"`
		Shop  string  `json:"shop" validate:"required"`
		Total float64 `json:"total" validate:"gte=0"`
	}
	orders, unread := pipeline.NewStream[order]("orders"), pipeline.NewStream[order]("unread")
	app := headgate.New()
	app.Route(routes.Post("/orders.{format}", func(_ context.Context, r *routes.Request[order]) (routes.Reply, error) {
		if r.Body.Shop == "lost" {
			return routes.Accept(unread.Emit(r.Body)), nil
		}
		return routes.Accept(orders.Emit(r.Body)), nil
	}))
	topology := app.Topology("orders")
	big := pipeline.Filter(topology, "big", orders, func(o order) bool { return o.Total > 100 })
	topology.Bolt("save", sinks.Write("big_orders", "shop", "id"), big.Shuffle())
	g := headgatetest.Start(t, app)

	reply := g.Post("/orders.json", `[{"id":"1","shop":"north","total":250}, {"id":"2","shop":"north","total":20}]`)
	assert.Equal(t, http.StatusCreated, reply.Status)
	assert.Equal(t, []headgatetest.Row{{"id": "1", "total": 250.0}}, g.Rows("SELECT id, total FROM big_orders"))

	reply = g.Post("/orders.json", `{"id":"3","shop":"lost"}`)
	assert.Equal(t, http.StatusInternalServerError, reply.Status)
	assert.Empty(t, reply.Emissions)
}
