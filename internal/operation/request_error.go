package operation

import "fmt"

// RequestError means that an operator's request is invalid or cannot be applied now. The admin API answers it with 400.
type RequestError struct{ Err error }

func (e RequestError) Error() string { return e.Err.Error() }
func (e RequestError) Unwrap() error { return e.Err }

// Reject returns a [RequestError] with a message formatted as by [fmt.Errorf].
func Reject(format string, args ...any) error { return RequestError{fmt.Errorf(format, args...)} }
