package pipeline

import (
	"context"
	"time"
)

// Stateful is a bolt with keyed state and timers, whose results stay exact through crashes.
//
// It gets its tuples in log order, whichever path they took, and calls for one key never overlap. A call's emissions,
// state and timers take effect only if it returns nil, and its emissions are sent only after a checkpoint has stored
// them. After a crash the calls since that checkpoint are repeated, so they must be deterministic.
type Stateful struct {
	// Key lists the fields that make the key. A tuple in which one is absent or null is a dead letter.
	// With none, all tuples share one key. Values with the same text, such as 42 and "42", are one key.
	Key []string
	// KeyOf, if set, computes a tuple's key instead. Key then only names the key's fields.
	KeyOf func(tuple *Tuple) ([]any, error)
	// Time, if set, returns a tuple's event time, which replaces its receive time. The watermark follows the latest
	// event time, but never passes the receive time. A tuple whose event time is over an hour after its receive time is
	// a dead letter.
	Time func(tuple *Tuple) (time.Time, error)
	// Shape describes every other setting that the saved state depends on, such as a window's size. The topology does
	// not start if Shape or Key differs from the one that saved the state.
	Shape string
	// Alike, if set, enables a combiner, for a bolt that ignores order and time. It appends to dst the tuple's key and
	// every other field that Tuple reads. Tuples with equal bytes may be combined into one call, with their number in
	// [Key.Count]. Alike must return false for a tuple on which that call could fail, so that each dead letter is one
	// tuple.
	Alike func(dst []byte, tuple *Tuple) ([]byte, bool)

	// Tuple handles a tuple, after the timers that are due at its time have fired.
	Tuple func(ctx context.Context, tuple *Tuple, key *Key, out *Output) error
	// Timer handles a timer. During the call the watermark is the timer's time, unless it was already later.
	Timer func(ctx context.Context, timer Timer, key *Key, out *Output) error
	// Changed, if set, is called before each checkpoint with the name of each state value that changed. It lets a bolt
	// emit a total once for each checkpoint instead of once for each tuple. It must not change state.
	Changed func(ctx context.Context, name string, key *Key, out *Output) error

	// MergeKeys, if set, is called once when state of storage format 1 is opened, for each key that has state in two
	// spellings, such as 42 and "42". It adds the values of from, whose names are given, to into. If it deletes them all,
	// the timers of from move to into. Otherwise from keeps its values and timers, and new tuples use into.
	MergeKeys func(from, into *Key, names []string) error
	// Merges says that readers add up the results of several writers, so that one key may be in several Kafka
	// partitions.
	Merges bool
	// Fence, if set, keeps a stale copy of this bolt from overwriting newer results in a store.
	Fence Fence
}

// Declare implements [Bolt].
func (s Stateful) Declare(d *Declaration) (Executor, error) { d.Output(); return s, nil }

// Fence stores a fencing token beside a stateful bolt's results. The token identifies the checkpoint that produced
// them. A bolt in a restored or copied data directory finds a later token than its own, and stops before it overwrites
// anything.
type Fence interface {
	// LoadToken returns the writer's token, or 0 if it has none.
	LoadToken(ctx context.Context, writer ID) (int64, error)
	// StoreToken raises the writer's token to token.
	StoreToken(ctx context.Context, writer ID, token int64) error
}
