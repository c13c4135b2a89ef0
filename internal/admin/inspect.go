package admin

import (
	"context"
	"maps"
	"slices"

	"example.com/headgate/internal/catalog"
	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/resource"
	"example.com/headgate/internal/retry"
	"example.com/headgate/pipeline"
)

// Overview describes the deployed topologies and resources, with counters since the deploy.
type Overview struct {
	Topologies   []TopologyView `json:"topologies"`
	Streams      []StreamView   `json:"streams" doc:"Those of the routes."`
	Stores       []string       `json:"stores"`
	Destinations []string       `json:"destinations"`
	Programs     []string       `json:"programs"`
	Clusters     []string       `json:"clusters" doc:"Those of Kafka."`
	Writable     bool           `json:"writable" doc:"Topology files can be written."`
}

// TopologyView is a topology's graph.
type TopologyView struct {
	Name     string     `json:"name"`
	File     string     `json:"file,omitempty" doc:"Absent for one from Go, and for a consumer."`
	Consumer bool       `json:"consumer,omitzero" doc:"It is a consumer of headgate.yaml."`
	Query    bool       `json:"query,omitzero" doc:"It answers queries, and has no cursor."`
	Bolts    []BoltView `json:"bolts" doc:"Its spouts, and then its bolts in graph order."`
}

// BoltView is a bolt or a spout.
type BoltView struct {
	Name          string                `json:"name"`
	Use           string                `json:"use,omitempty"`
	Spout         bool                  `json:"spout,omitzero"`
	Stateful      bool                  `json:"stateful,omitzero"`
	Parallelism   int                   `json:"parallelism"`
	Inputs        []InputView           `json:"inputs"`
	Outputs       []StreamView          `json:"outputs"`
	Executed      uint64                `json:"executed"`
	Emitted       uint64                `json:"emitted"`
	Failed        uint64                `json:"failed" doc:"Failed attempts, in outages too."`
	Dead          uint64                `json:"dead"`
	Busy          float64               `json:"busy_seconds" doc:"The time that its tasks have spent on tuples."`
	Queued        float64               `json:"queued" doc:"How full its fullest queue is. At 1 those before it wait."`
	Error         string                `json:"error,omitempty" doc:"Its last."`
	MissingFields []engine.MissingField `json:"missing_fields,omitempty" doc:"The fields that it reads and that no recent tuple had."`
}

// InputView is an edge of the graph.
type InputView struct {
	Stream   string   `json:"stream"`
	Grouping string   `json:"grouping"`
	Fields   []string `json:"fields,omitempty"`
}

// StreamView is a stream, with its fields if they are known.
type StreamView struct {
	Name   string      `json:"name"`
	Fields []FieldView `json:"fields"`
}

// FieldView is a field of a stream.
type FieldView struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// inspectDeployment is safe to call at any time, and blocks no topology.
func inspectDeployment(_ context.Context, g *gateway.Gateway, _ struct{}) (Overview, error) {
	d := g.Deployment()
	o := Overview{Streams: newStreamViews(slices.Concat(deployment.ListLogStreams(d.Config), deployment.ListRouteStreams(d.Config, true))), Stores: slices.Sorted(maps.Keys(d.Stores))}
	o.Writable = isWritable(d.Config.TopologyDir())
	for _, t := range d.ListTopologies() {
		name := t.Spec().Name
		o.Topologies = append(o.Topologies, TopologyView{name, d.Config.Files[name].Path, slices.Contains(d.Config.Consumers, name), t.AnswersQueries(), newBoltViews(t)})
	}
	for _, r := range d.Config.Resources {
		switch r.Value.(type) {
		case resource.Destination:
			o.Destinations = append(o.Destinations, r.Name)
		case resource.Program:
			o.Programs = append(o.Programs, r.Name)
		case *resource.Cluster:
			o.Clusters = append(o.Clusters, r.Name)
		}
	}
	return o, nil
}

func newBoltViews(t *engine.Topology) (views []BoltView) {
	status := t.Status()
	for i, b := range slices.Concat(status.Spouts, status.Bolts) {
		v := BoltView{
			Name: b.Name, Use: b.Use, Spout: i < len(status.Spouts), Stateful: b.Stateful, Parallelism: b.Parallelism, Outputs: newStreamViews(b.Outputs),
			Executed: b.Executed, Emitted: b.Emitted, Failed: b.Failed, Dead: b.Dead, Busy: b.Busy.Seconds(), Queued: b.Queued, MissingFields: b.MissingFields,
		}
		for _, in := range b.Inputs {
			v.Inputs = append(v.Inputs, InputView{in.Stream.Name, string(in.Grouping.Kind), in.Grouping.Fields})
		}
		if b.LastError != nil {
			v.Error = retry.TruncateError(b.LastError)
		}
		views = append(views, v)
	}
	return views
}

func newStreamViews(streams []pipeline.Schema) (views []StreamView) {
	for _, s := range streams {
		v := StreamView{Name: s.Name}
		for _, f := range s.Fields {
			v.Fields = append(v.Fields, FieldView{f.Name, f.Type.String()})
		}
		views = append(views, v)
	}
	return views
}

// listComponents returns the component catalog.
func listComponents(_ context.Context, g *gateway.Gateway, _ struct{}) ([]catalog.SetDescription, error) {
	return catalog.Describe(g.Deployment().Config.App().Sets), nil
}
