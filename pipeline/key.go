package pipeline

import (
	"time"

	"example.com/headgate/internal/handle"
)

// Key is the key that a [Stateful] bolt is processing, with its state and timers. It is valid during one call.
type Key struct{ keyHandle }

type keyHandle = handle.Handle[keyRuntime]

// keyRuntime is implemented by the engine.
type keyRuntime interface {
	Values() []any
	Count() int
	Time() time.Time
	Watermark() time.Time
	Writer() ID
	ChangeTimer(at time.Time, tag string, set bool)
	// GetState returns the named value as a Go value, as JSON or as both. Both are nil if it is absent.
	GetState(name string) (decoded any, encoded []byte)
	// CacheState saves later calls of GetState from decoding the named value again.
	CacheState(name string, decoded any)
	// SetState sets the named value until the watermark reaches expires, in microseconds. Two nils delete it.
	SetState(name string, decoded any, encoded []byte, expires int64)
}

func (k *Key) runtime() keyRuntime { return handle.Get(&k.keyHandle) }

// Values returns the key's values, with the types that [Tuple.Field] returns for JSON. They are spelled as in the current
// tuple, or in the tuple that set the timer or the changed value.
func (k *Key) Values() []any { return k.runtime().Values() }

// Count returns how many tuples were combined into the current call. It is 1 unless the bolt sets [Stateful.Alike].
func (k *Key) Count() int { return k.runtime().Count() }

// Time returns the time of the current tuple or timer.
func (k *Key) Time() time.Time { return k.runtime().Time() }

// Now returns the bolt's watermark: the latest time that the bolt has reached. It never decreases.
func (k *Key) Now() time.Time { return k.runtime().Watermark() }

// Writer returns a random id that is generated when the bolt's state is created, and saved with that state.
func (k *Key) Writer() ID { return k.runtime().Writer() }

// Timer is a callback that a key has scheduled. A key has at most one timer for each time and tag.
type Timer struct {
	At  time.Time
	Tag string
}

// SetTimer schedules the bolt's Timer function for this key, for when the watermark reaches at. A timer that is already
// due fires after the current call.
func (k *Key) SetTimer(at time.Time, tag string) { k.runtime().ChangeTimer(at, tag, true) }

// CancelTimer undoes [Key.SetTimer].
func (k *Key) CancelTimer(at time.Time, tag string) { k.runtime().ChangeTimer(at, tag, false) }
