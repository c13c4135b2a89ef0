package pipeline

import "context"

// Filter adds a bolt that passes on the values that keep accepts.
func Filter[T any](s *Spec, name string, in Stream[T], keep func(T) bool, options ...BoltOption) Stream[T] {
	return FlatMap(s, name, in, func(_ context.Context, value T, emit func(T)) error {
		if keep(value) {
			emit(value)
		}
		return nil
	}, options...)
}

// Map adds a bolt that emits one value for each that it gets.
func Map[In, Out any](s *Spec, name string, in Stream[In], f func(context.Context, In) (Out, error), options ...BoltOption) Stream[Out] {
	return FlatMap(s, name, in, func(ctx context.Context, value In, emit func(Out)) error {
		result, err := f(ctx, value)
		emit(result)
		return err
	}, options...)
}

// Each adds a bolt that calls f and emits nothing. After a crash, f may see a value again.
func Each[T any](s *Spec, name string, in Stream[T], f func(context.Context, T) error, options ...BoltOption) {
	FlatMap(s, name, in, func(ctx context.Context, value T, _ func(struct{})) error { return f(ctx, value) }, options...)
}

// FlatMap adds a bolt that emits any number of values for each that it gets.
func FlatMap[In, Out any](s *Spec, name string, in Stream[In], f func(ctx context.Context, value In, emit func(Out)) error, options ...BoltOption) Stream[Out] {
	return addTypedBolt[Out](s, name, in, options, Auto(func(ctx context.Context, tuple *Tuple, out *Output) error {
		value, err := Value[In](tuple)
		if err != nil {
			return err
		}
		return f(ctx, value, newEmitFunc[Out](out))
	}))
}

// Reduce adds a [Gather] bolt, which reduces all values that derive from one entry or one query to one value.
func Reduce[In, Out any](s *Spec, name string, in Stream[In], f func(context.Context, []In) (Out, error), options ...BoltOption) Stream[Out] {
	return addTypedBolt[Out](s, name, in, options, Gather(func(ctx context.Context, tuples []*Tuple, out *Output) (err error) {
		values := make([]In, len(tuples))
		for i, tuple := range tuples {
			if values[i], err = Value[In](tuple); err != nil {
				return err
			}
		}
		result, err := f(ctx, values)
		out.Emit(result)
		return err
	}))
}

// Fold adds a [Stateful] bolt that keeps one S for each value of the fields by which in is grouped, as in
// words.Fields("word"). The state starts as zero, and f changes it in place.
func Fold[In, S, Out any](s *Spec, name string, in Stream[In], f func(ctx context.Context, state *S, value In, emit func(Out)) error, options ...BoltOption) Stream[Out] {
	stored := NewState[S]("")
	return addTypedBolt[Out](s, name, in, options, Stateful{
		Key: in.grouping.Fields,
		Tuple: func(ctx context.Context, tuple *Tuple, key *Key, out *Output) error {
			value, err := Value[In](tuple)
			if err != nil {
				return err
			}
			state, _ := stored.Get(key)
			if err := f(ctx, &state, value, newEmitFunc[Out](out)); err != nil {
				return err
			}
			stored.Set(key, state)
			return nil
		},
	})
}

func newEmitFunc[T any](out *Output) func(T) { return func(value T) { out.Emit(value) } }

func addTypedBolt[Out any](s *Spec, name string, in BoltOption, options []BoltOption, executor Executor) Stream[Out] {
	s.Bolt(name, BoltFunc(func(d *Declaration) (Executor, error) {
		d.Emits(NewStream[Out](""))
		return executor, nil
	}), append([]BoltOption{in}, options...)...)
	return NewStream[Out](name)
}
