package handlers

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"unicode/utf8"

	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// Query is the handler "query": it runs a query through a topology, and responds with the result. The query is the
// body's single JSON object or, for GET, the URL's parameters as strings.
type Query struct {
	_ pipeline.About `label:"Query" help:"Asks a topology, and replies with its result." out:"the query, which is not logged"`

	routes.QueryOptions
}

// Route implements [routes.Handler].
func (q Query) Route(method, path, stream string) (route *routes.Route, err error) {
	if method == http.MethodGet {
		route = routes.Get(path, func(_ context.Context, r *routes.Request[routes.NoBody]) (routes.Reply, error) {
			query, err := collectParameters(r)
			return routes.Accept(pipeline.From(stream).Emit(query)), err
		}).Emits(pipeline.Schema{Name: stream})
	} else if route, err = (JSON{}).Route(method, path, stream); err != nil {
		return nil, err
	}
	return route.Query(q.QueryOptions).Summary("Ask the topology that reads " + stream), nil
}

// collectParameters returns the path and query string parameters. A repeated parameter becomes a list.
func collectParameters(r *routes.Request[routes.NoBody]) (map[string]any, error) {
	all := map[string][]string{}
	maps.Copy(all, r.Query)
	for name, value := range r.Params() {
		all[name] = []string{value}
	}
	query := map[string]any{}
	for name, values := range all {
		if !utf8.ValidString(name) || slices.ContainsFunc(values, func(v string) bool { return !utf8.ValidString(v) }) {
			return nil, routes.Error(http.StatusBadRequest, "a parameter is not valid UTF-8")
		}
		if query[name] = values; len(values) == 1 {
			query[name] = values[0]
		}
	}
	return query, nil
}
