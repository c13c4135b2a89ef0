package engine

import (
	"iter"
	"strings"

	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// boltDeclaration implements [pipeline.Declaration] for one node.
type boltDeclaration struct {
	public    pipeline.Declaration
	topology  string
	node      *node
	resources []NamedResource
	nextBolt  *pipeline.BoltSpec
}

func (c *compiler) newDeclaration(n *node) *boltDeclaration {
	d := &boltDeclaration{topology: c.spec.Name, node: n, resources: c.env.Resources}
	*handle.Pointer(&d.public) = d
	return d
}

// NamedResource is a value that the configuration offers to bolts by name, such as a store.
type NamedResource struct {
	Name  string
	Value any
}

func (d *boltDeclaration) Name() string                         { return d.node.Name }
func (d *boltDeclaration) Topology() string                     { return d.topology }
func (d *boltDeclaration) Grouping(input int) pipeline.Grouping { return d.node.From[input].Grouping }
func (d *boltDeclaration) AddNeed(need any)                     { d.node.needs = append(d.node.needs, need) }
func (d *boltDeclaration) EnableGather()                        { d.node.gathers = true }
func (d *boltDeclaration) DisableTimeout()                      { d.node.timeoutDisabled = true }
func (d *boltDeclaration) SetReplayRole(role pipeline.Role)     { d.node.role = role }
func (d *boltDeclaration) SetBatchSize(size int)                { d.node.batchSize = max(size, 1) }

func (d *boltDeclaration) Resources() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, r := range d.resources {
			if !yield(r.Name, r.Value) {
				return
			}
		}
	}
}

func (d *boltDeclaration) AddOutput(schema pipeline.Schema) {
	localName := schema.Name
	schema.Name = strings.TrimSuffix(d.node.Name+"."+localName, ".")
	d.node.outputs[localName] = newStream(value.WithRecorder(schema, nil)) // schema may be a copy of an input
}

func (d *boltDeclaration) AddNextBolt(name string, next pipeline.Bolt) {
	d.nextBolt = &pipeline.BoltSpec{Name: d.node.Name + "." + name, Use: name, Bolt: next}
}
