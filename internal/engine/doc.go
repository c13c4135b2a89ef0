// Package engine compiles and runs topologies: graph, tasks, acking, micro-batches and checkpoints.
//
// [Compile] checks a [pipeline.Spec] and builds its graph. [Topology.Run] feeds it from a [Source] and checkpoints it to a
// [state.Store]. The engine implements the opaque types of package pipeline, such as Tuple and Task, and knows nothing of
// HTTP, Badger, Kafka or the command line.
package engine
