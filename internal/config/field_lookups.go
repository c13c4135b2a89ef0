package config

import (
	"slices"

	"example.com/headgate/handlers"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/internal/value"
	"example.com/headgate/routes"
)

// emitsItemsUnchanged reports whether handler's tuples have no field that the route's JSON Schema has not validated.
// Redaction only removes fields or replaces their values.
func emitsItemsUnchanged(handler routes.Handler) bool {
	switch handler.(type) {
	case handlers.JSON, *handlers.JSON, handlers.Query, *handlers.Query:
		return true
	}
	return false
}

// addFieldLookups adds a resource, with the stream's name, for each stream that only routes in lookups emit on.
func (c *Config) addFieldLookups(lookups map[*routes.Route]value.FieldLookup) {
	byStream := map[string][]value.FieldLookup{}
	for _, r := range c.Routes {
		if r == nil {
			return
		}
		streams := httpserver.GetStreams(r)
		if len(streams) == 0 && !httpserver.IsCall(r) {
			return // the route may emit anything on any stream
		}
		for _, s := range streams {
			byStream[s.Name] = append(byStream[s.Name], lookups[r])
		}
	}
	for name, all := range byStream {
		if !slices.ContainsFunc(all, func(lookup value.FieldLookup) bool { return lookup == nil }) {
			c.Resources = append(c.Resources, engine.NamedResource{Name: name, Value: value.MergeLookups(all)})
		}
	}
}
