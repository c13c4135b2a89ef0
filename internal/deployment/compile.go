package deployment

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/headgate/internal/config"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
	"example.com/headgate/sinks"
)

// NewEnvironment returns the streams and resources that c's topologies may refer to.
func NewEnvironment(c *config.Config, stores map[string]sinks.Store) engine.Environment {
	resources := slices.Clone(c.Resources)
	for name, store := range stores {
		resources = append(resources, engine.NamedResource{Name: name, Value: store})
	}
	return engine.Environment{Streams: ListLogStreams(c), Queries: ListRouteStreams(c, true), Resources: resources, MemoryBudget: new(engine.MemoryBudget),
		DescribeReset: func(topology, bolt string) string { return "gateway reset " + topology + " " + bolt },
	}
}

// Compile compiles c's topologies, and returns the query topologies separately. It checks that every route's stream has
// a reader.
func Compile(c *config.Config, stores map[string]sinks.Store) (topologies []*engine.Topology, queryTopologies Queries, err error) {
	env := NewEnvironment(c, stores)
	var errs []error
	for _, q := range env.Queries {
		if HasStream(env.Streams, q.Name) {
			errs = append(errs, fmt.Errorf("stream %q belongs to a query route, so no other kind of route may emit on it", q.Name))
		}
	}
	queryTopologies = Queries{}
	for _, spec := range c.Topologies {
		switch t, err := engine.Compile(spec, env); {
		case err != nil:
			errs = append(errs, err)
		case t.Group() != nil && slices.ContainsFunc(topologies, func(other *engine.Topology) bool {
			return other.Group() != nil && other.Group().Name() == t.Group().Name()
		}):
			errs = append(errs, fmt.Errorf("topology %q would share %s with another; give each its own", spec.Name, t.Group().Name()))
		case !t.AnswersQueries():
			topologies = append(topologies, t)
		case queryTopologies[t.InputStreams()[0]] != nil:
			errs = append(errs, fmt.Errorf("topologies %q and %q both answer the queries on stream %q; keep one",
				queryTopologies[t.InputStreams()[0]].Spec().Name, spec.Name, t.InputStreams()[0]))
		default:
			queryTopologies[t.InputStreams()[0]] = t
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, nil, err
	}
	read := ListInputStreams(topologies)
	for _, r := range c.Routes {
		for _, s := range httpserver.GetStreams(r) {
			if !slices.Contains(read, s.Name) && queryTopologies[s.Name] == nil {
				errs = append(errs, fmt.Errorf("%s emits on stream %q, which nothing reads; add a topology with a bolt that has `from: %s`", r, s.Name, s.Name))
			}
		}
	}
	return topologies, queryTopologies, errors.Join(errs...)
}

// ListRouteStreams returns the streams that c's query routes declare if query is true, or else those of its other
// routes.
func ListRouteStreams(c *config.Config, query bool) (streams []pipeline.Schema) {
	for _, r := range c.Routes {
		for _, s := range httpserver.GetStreams(r) {
			switch i := slices.IndexFunc(streams, func(known pipeline.Schema) bool { return known.Name == s.Name }); {
			case httpserver.IsQuery(r) != query:
			case i < 0:
				streams = append(streams, s)
			case !slices.Equal(streams[i].Fields, s.Fields):
				streams[i] = pipeline.Schema{Name: s.Name} // the routes declare different fields
			}
		}
	}
	return streams
}

// HasStream reports whether one of streams is called name.
func HasStream(streams []pipeline.Schema, name string) bool {
	return slices.ContainsFunc(streams, func(s pipeline.Schema) bool { return s.Name == name })
}

// ListLogStreams returns the streams in the log. If some route declares no stream, they include every stream that a
// topology written in Go reads.
func ListLogStreams(c *config.Config) []pipeline.Schema {
	streams, queryTopologies := ListRouteStreams(c, false), ListRouteStreams(c, true)
	if slices.ContainsFunc(c.Routes, httpserver.MakesDeadLetters) {
		streams = append(streams, httpserver.Rejections.Describe())
	}
	undeclared := slices.ContainsFunc(c.Routes, func(r *routes.Route) bool { return len(httpserver.GetStreams(r)) == 0 && !httpserver.IsCall(r) })
	for _, spec := range c.Topologies {
		if undeclared && spec.Origin == "" {
			for _, s := range listExternalInputs(spec) {
				if !HasStream(streams, s.Name) && !HasStream(queryTopologies, s.Name) {
					streams = append(streams, s)
				}
			}
		}
	}
	return streams
}

// listExternalInputs returns the streams that spec reads and that none of its own bolts and spouts emits.
func listExternalInputs(spec pipeline.Spec) (streams []pipeline.Schema) {
	for _, b := range spec.Bolts {
		for _, in := range b.From {
			producer, _, _ := strings.Cut(in.Stream.Name, ".")
			if !slices.ContainsFunc(spec.Bolts, func(other pipeline.BoltSpec) bool { return other.Name == producer && other.Name != b.Name }) &&
				!slices.ContainsFunc(spec.Spouts, func(s pipeline.SpoutSpec) bool { return s.Name == producer }) {
				streams = append(streams, in.Stream)
			}
		}
	}
	return streams
}

// ListInputStreams returns the names of the log streams that topologies read.
func ListInputStreams(topologies []*engine.Topology) (names []string) {
	for _, t := range topologies {
		names = append(names, t.InputStreams()...)
	}
	return names
}

// FindTopology returns the one of topologies called name, or nil.
func FindTopology(topologies []*engine.Topology, name string) *engine.Topology {
	if i := slices.IndexFunc(topologies, func(t *engine.Topology) bool { return t.Spec().Name == name }); i >= 0 {
		return topologies[i]
	}
	return nil
}
