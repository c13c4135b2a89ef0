package pipeline

import "time"

// Spec is a topology as plain data. Go code and YAML files both produce one.
type Spec struct {
	Name  string
	Bolts []BoltSpec
	// StartOldest makes a new topology begin at the oldest retained entry instead of the log's end.
	StartOldest bool
	// Spouts are the topology's own sources, in addition to the routes' streams.
	Spouts []SpoutSpec
	// Timeout is how long a bolt may hold a tuple without acking it: 30 seconds by default.
	Timeout time.Duration
	// MaxPending limits the entries in flight, by default to 16,384. In a query topology it limits the queries, by
	// default to 256.
	MaxPending int
	// Origin is the file and line that declared the topology, for error messages.
	Origin string
}

// BoltSpec is one bolt and its wiring.
type BoltSpec struct {
	Name string
	Bolt Bolt
	From []Input
	// Parallelism is the number of tasks: by default 1, at most 1,024.
	Parallelism int
	// Fields, if given, are the fields of the bolt's own stream, in order.
	Fields []string
	// Origin is the file and line that declared the bolt, for error messages. Use is the component's name in the
	// catalog.
	Origin, Use string
}

// Input subscribes a bolt to a stream.
type Input struct {
	Stream   Schema
	Grouping Grouping
}

// BoltOption is a [Stream] for a bolt to read, or its [Parallelism].
type BoltOption interface {
	apply(b *BoltSpec)
}

// Parallelism is the number of tasks that run a bolt.
type Parallelism int

func (p Parallelism) apply(b *BoltSpec) { b.Parallelism = int(p) }

// Bolt adds a bolt, and returns its own stream.
func (s *Spec) Bolt(name string, bolt Bolt, options ...BoltOption) Stream[any] {
	b := BoltSpec{Name: name, Bolt: bolt}
	for _, o := range options {
		o.apply(&b)
	}
	s.Bolts = append(s.Bolts, b)
	return From(name)
}
