package dryrun

import (
	"context"
	"slices"

	"example.com/headgate/bolts"
	"example.com/headgate/internal/catalog"
	"example.com/headgate/internal/engine"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// realStorePrefix is prepended to the resource name of each real store, so that only lookups in a live dry run find it.
const realStorePrefix = "\x00"

// stubSideEffects returns a copy of the topology in which scratch replaces every store, spouts emit nothing, and stubs
// replace the bolts with side effects. stubbed lists the names of those bolts.
func (t DryRun) stubSideEffects(scratch sinks.Store) (spec pipeline.Spec, env engine.Environment, stubbed []string) {
	spec, env = t.Spec, t.Env
	spec.Bolts, spec.Spouts, env.Resources = slices.Clone(spec.Bolts), slices.Clone(spec.Spouts), nil
	for _, r := range t.Env.Resources {
		if store, ok := r.Value.(sinks.Store); ok {
			r.Value, env.Resources = scratch, append(env.Resources, engine.NamedResource{Name: realStorePrefix + r.Name, Value: readOnlyStore{store}})
		}
		env.Resources = append(env.Resources, r)
	}
	for i := range spec.Spouts {
		spec.Spouts[i].Spout = idleSpout{spec.Spouts[i].Spout}
	}
	for i, b := range spec.Bolts {
		switch mode := getMode(b.Bolt); {
		case mode == modeRun:
			spec.Bolts[i].Bolt = adaptProperties(b.Bolt, t.Live)
		case mode == modeDiscard:
			spec.Bolts[i].Bolt, stubbed = passThroughStub{bolts.Discard{}}, append(stubbed, b.Name)
		case mode == modeStub, t.Live && !catalog.DescribeComponent(b.Bolt).Pure:
			spec.Bolts[i].Bolt, stubbed = passThroughStub{b.Bolt}, append(stubbed, b.Name)
		}
	}
	return spec, env, stubbed
}

// readOnlyStore rejects writes to a real store, in case a topology names one with realStorePrefix.
type readOnlyStore struct{ sinks.Store }

func (readOnlyStore) Create(context.Context, sinks.Definition) error { return sinks.ErrNoCreate }
func (readOnlyStore) AddColumns(context.Context, string, []pipeline.Field) error {
	return sinks.ErrNoCreate
}
func (readOnlyStore) Write(context.Context, *sinks.Table, []sinks.Row) error {
	return sinks.ErrNoCreate
}
func (readOnlyStore) Increment(context.Context, *sinks.Table, []sinks.Row) error {
	return sinks.ErrNoCreate
}

// passThroughStub declares the streams of inner, and re-emits each tuple instead of running inner.
type passThroughStub struct{ inner pipeline.Bolt }

func (s passThroughStub) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	_, err := s.inner.Declare(d)
	return pipeline.Open(func(task *pipeline.Task) (pipeline.Executor, error) {
		_, emits := task.Output("")
		return pipeline.Auto(func(_ context.Context, t *pipeline.Tuple, out *pipeline.Output) error {
			if emits {
				out.Emit(t)
			}
			return nil
		}), nil
	}), err
}

// idleSpout declares the streams of inner, and emits nothing.
type idleSpout struct{ inner pipeline.Spout }

func (s idleSpout) Declare(d *pipeline.Declaration) (pipeline.Feed, error) {
	_, err := s.inner.Declare(d)
	return func(context.Context, *pipeline.Feeder) error { return nil }, err
}
