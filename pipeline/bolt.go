package pipeline

import "context"

// Bolt is a step in a topology. A reusable one is a struct whose exported fields are its properties:
// their json tags name them under `with:` in YAML, and validate tags check them.
type Bolt interface {
	// Declare checks the bolt against its inputs, declares its outputs, and returns the executor that its tasks run. It
	// must have no other side effect, because a topology may be checked and never run.
	Declare(d *Declaration) (Executor, error)
}

// Executor is an [Auto], a [Batch], a [Gather], a [Manual], a [Stateful] or an [Open]. The tasks of a bolt share it, so
// it must be safe for concurrent use; Open gives each task its own. Each is also a [Bolt] that declares no fields.
type Executor interface {
	isExecutor()
}

// Auto handles one tuple. When it returns nil, its emissions are sent and the tuple is acked.
type Auto func(ctx context.Context, tuple *Tuple, out *Output) error

// Batch is an [Auto] for all queued tuples at once. It may return [Failures]. After any other error except an [Outage],
// the engine bisects the batch and calls it again, so that only the tuples that cause the error fail.
type Batch func(ctx context.Context, tuples []*Tuple, out *Output) error

// Gather handles all tuples that derive from one entry or one query, once the rest of their tuple tree is acked. The
// tuples succeed or fail together. A fields grouping splits them among the tasks. For a query that produced no tuples,
// it is called with none. Inside an [Open] it needs [Declaration.Gather].
type Gather func(ctx context.Context, tuples []*Tuple, out *Output) error

// Manual takes one tuple. After it returns nil, it must call [Task.Ack] or [Task.Fail] within the timeout.
type Manual func(ctx context.Context, tuple *Tuple, task *Task) error

// Open runs once for each task, before its first tuple. After an error the topology restarts, with backoff.
type Open func(task *Task) (Executor, error)

func (Auto) isExecutor()     {}
func (Batch) isExecutor()    {}
func (Gather) isExecutor()   {}
func (Manual) isExecutor()   {}
func (Open) isExecutor()     {}
func (Stateful) isExecutor() {}

// Declare implements [Bolt].
func (f Auto) Declare(d *Declaration) (Executor, error) { d.Output(); return f, nil }

// Declare implements [Bolt].
func (f Batch) Declare(d *Declaration) (Executor, error) { d.Output(); return f, nil }

// Declare implements [Bolt].
func (f Gather) Declare(d *Declaration) (Executor, error) { d.Output(); return f, nil }

// Declare implements [Bolt].
func (f Manual) Declare(d *Declaration) (Executor, error) { d.Output(); return f, nil }

// Declare implements [Bolt].
func (f Open) Declare(d *Declaration) (Executor, error) { d.Output(); return f, nil }

// BoltFunc is a function as a [Bolt].
type BoltFunc func(d *Declaration) (Executor, error)

// Declare calls f.
func (f BoltFunc) Declare(d *Declaration) (Executor, error) { return f(d) }
