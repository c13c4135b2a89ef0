package pipeline

import (
	"fmt"
	"iter"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/suggest"
	"example.com/headgate/internal/value"
)

// Declaration is the argument of Declare. It gives a bolt or spout its inputs, and records its outputs and options.
type Declaration struct {
	// Inputs are the streams that the bolt reads.
	Inputs []Schema

	declarationHandle
}

type declarationHandle = handle.Handle[declarationRuntime]

// declarationRuntime is implemented by the engine.
type declarationRuntime interface {
	Name() string
	Topology() string
	Grouping(input int) Grouping
	Resources() iter.Seq2[string, any]
	AddOutput(schema Schema)
	AddNextBolt(name string, next Bolt)
	AddNeed(need any)
	EnableGather()
	DisableTimeout()
	SetReplayRole(role Role)
	SetBatchSize(size int)
}

func (d *Declaration) runtime() declarationRuntime { return handle.Get(&d.declarationHandle) }

// Resource returns the T, such as a store, that the configuration declares under name.
func Resource[T any](d *Declaration, name string) (T, error) {
	var candidates []string
	for declaredName, resource := range d.runtime().Resources() {
		if found, ok := resource.(T); ok && declaredName == name {
			return found, nil
		} else if ok {
			candidates = append(candidates, declaredName)
		}
	}
	var zero T
	kind := strings.ToLower(value.Indirect(reflect.TypeFor[T]()).Name())
	return zero, fmt.Errorf("headgate.yaml declares no %s named %q%s", kind, name, suggest.Among(name, candidates))
}

// Proxy returns the HTTP proxy that headgate.yaml sets for every component, or nil.
func (d *Declaration) Proxy() *url.URL {
	proxy, _ := Resource[*url.URL](d, "proxy") // the proxy is optional
	return proxy
}

// Name returns the bolt's name in its topology.
func (d *Declaration) Name() string { return d.runtime().Name() }

// Topology returns the name of the bolt's topology.
func (d *Declaration) Topology() string { return d.runtime().Topology() }

// Grouping returns how the tuples of Inputs[input] are distributed over the bolt's tasks.
func (d *Declaration) Grouping(input int) Grouping { return d.runtime().Grouping(input) }

// Output declares the bolt's own stream, which has the bolt's name. With no fields, its tuples may have any.
func (d *Declaration) Output(fields ...Field) { d.Emits(Schema{Fields: fields}) }

// Emits declares further streams, which other bolts read as "bolt.stream". A stream with no name is the bolt's own.
func (d *Declaration) Emits(streams ...Describer) {
	for _, s := range streams {
		d.runtime().AddOutput(s.Describe())
	}
}

// Fields returns the fields of the inputs, or nil if the inputs differ or declare none.
func (d *Declaration) Fields() []Field {
	for _, input := range d.Inputs {
		if !slices.Equal(input.Fields, d.Inputs[0].Fields) {
			return nil
		}
	}
	return d.Inputs[0].Fields
}

// CheckField returns the type of a path for [Tuple.Field], or an error if no input can have that field.
func (d *Declaration) CheckField(path string) (Type, error) {
	return value.CheckField(d.Inputs, path)
}

// Gather makes the bolt receive all tuples that derive from one entry together. They wait until the rest of their tuple
// tree is acked, and then reach one task in order, in one batch.
func (d *Declaration) Gather() { d.runtime().EnableGather() }

// Then adds a second bolt, "bolt.name", that is the only reader of this bolt's own stream. It lets one component have two steps.
func (d *Declaration) Then(name string, next Bolt) { d.runtime().AddNextBolt(name, next) }

// Needs records an external resource that the bolt requires, such as a table for `gateway schema` to print.
func (d *Declaration) Needs(need any) { d.runtime().AddNeed(need) }

// OnReplay sets whether `gateway replay` runs the bolt.
func (d *Declaration) OnReplay(role Role) { d.runtime().SetReplayRole(role) }

// Untimed exempts the bolt from the topology's timeout. The bolt must then set timeouts on its own calls.
func (d *Declaration) Untimed() { d.runtime().DisableTimeout() }

// BatchSize sets the maximum number of tuples in a [Batch], by default 1,024. One gathered entry may exceed it.
func (d *Declaration) BatchSize(size int) { d.runtime().SetBatchSize(size) }

// Role says whether `gateway replay` runs a bolt again on entries that it has already processed.
type Role uint8

// The roles. A stateful bolt never runs in a replay, which would count its tuples twice.
const (
	// Carry, the default, runs only if a downstream bolt needs its output.
	Carry Role = iota
	// Rewrite is a bolt whose writes are idempotent. A stateful bolt with this role emits all its state again instead.
	Rewrite
	// Call is a bolt that calls an external service. It runs only with --http.
	Call
	// Never is a bolt whose effect would be doubled.
	Never
)
