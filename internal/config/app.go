package config

import (
	"maps"

	"example.com/headgate/internal/catalog"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// App holds the routes, topologies and components that a program declares in Go.
type App struct {
	Routes     []*routes.Route
	Topologies []*pipeline.Spec
	// Sets has the components that YAML may name. If two have the same name, the later one is used.
	Sets []catalog.Set
}

func (a App) handlers() map[string]routes.Handler {
	return mergeSets(a, func(s catalog.Set) map[string]routes.Handler { return s.Handlers })
}

func (a App) spouts() map[string]pipeline.Spout {
	return mergeSets(a, func(s catalog.Set) map[string]pipeline.Spout { return s.Spouts })
}

func (a App) bolts() map[string]pipeline.Bolt {
	return mergeSets(a, func(s catalog.Set) map[string]pipeline.Bolt { return s.Bolts })
}

func mergeSets[T any](a App, getComponents func(catalog.Set) map[string]T) map[string]T {
	all := map[string]T{}
	for _, s := range a.Sets {
		maps.Copy(all, getComponents(s))
	}
	return all
}
