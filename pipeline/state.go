package pipeline

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"example.com/headgate/internal/value"
)

// State names one value of type T that each key may have. The value is saved as JSON, and each Get and Set copies it,
// so store a large collection as many values, with [State.At].
type State[T any] struct {
	name   string
	expiry time.Duration
	flat   bool
}

// NewState returns the state called name. Each state of one bolt needs a different name.
func NewState[T any](name string) State[T] {
	return State[T]{name: name, flat: isFlat(reflect.TypeFor[T]())}
}

// At returns a separate state, whose name is that of s followed by suffix.
func (s State[T]) At(suffix string) State[T] {
	s.name += suffix
	return s
}

// Expire returns s with a time to live: a value expires once the watermark has advanced by d since its last Set.
func (s State[T]) Expire(d time.Duration) State[T] {
	s.expiry = d
	return s
}

// Get returns the key's value, or zero and false. If the saved JSON does not decode as a T, the tuple becomes a dead
// letter.
func (s State[T]) Get(k *Key) (current T, present bool) {
	decoded, encoded := k.runtime().GetState(s.name)
	if cached, ok := decoded.(T); ok {
		return cached, true
	} else if decoded == nil && encoded == nil {
		return current, false
	} else if encoded == nil {
		encoded = value.MustEncode(decoded)
	}
	if err := value.DecodeStrict(encoded, &current); err != nil {
		panic(Permanent(fmt.Errorf("the saved state %q is not a %T: %w", s.name, current, err)))
	}
	if s.flat {
		k.runtime().CacheState(s.name, current)
	}
	return current, true
}

// Set changes the key's value, if the call succeeds.
func (s State[T]) Set(k *Key, value T) {
	expires := int64(math.MaxInt64)
	if s.expiry > 0 {
		expires = k.Now().UnixMicro() + s.expiry.Microseconds()
	}
	s.set(k, value, expires)
}

// SetUntil is Set for a value that expires when the watermark reaches expiry.
func (s State[T]) SetUntil(k *Key, value T, expiry time.Time) { s.set(k, value, expiry.UnixMicro()) }

func (s State[T]) set(k *Key, next T, expires int64) {
	if s.flat {
		k.runtime().SetState(s.name, next, nil, expires)
	} else {
		k.runtime().SetState(s.name, nil, value.MustEncode(next), expires)
	}
}

// Delete removes the key's value, if the call succeeds.
func (s State[T]) Delete(k *Key) { k.runtime().SetState(s.name, nil, nil, 0) }

// isFlat reports whether t is made only of booleans and integers, so that assignment copies it and encoding cannot
// fail. Such a value is encoded once for each checkpoint instead of once for each Set.
func isFlat(t reflect.Type) bool {
	if value.HasMarshaler(t) {
		return false
	}
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if !f.IsExported() || f.Tag.Get("json") == "-" || !isFlat(f.Type) {
				return false
			}
		}
		return true
	}
	return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Uint64
}
