// Package handle lets the engine put its own objects behind the opaque types of package pipeline, such as Tuple and Task.
// Package pipeline then exports no constructor, and does not import the engine.
package handle

// Handle holds the implementation behind an opaque public type, which embeds it under an unexported name.
type Handle[T any] struct{ implementation T }

func (h *Handle[T]) pointer() *T { return &h.implementation }

// Get returns the implementation in h.
func Get[T any](h *Handle[T]) T { return h.implementation }

// Pointer returns the address of the implementation in opaque, which embeds a [Handle], so that it can be read or set.
func Pointer[T any](opaque interface{ pointer() *T }) *T { return opaque.pointer() }
