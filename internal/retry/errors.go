// Package retry decides whether a failed operation is tried again, and waits between attempts.
package retry

import (
	"errors"
	"fmt"
	"strings"
)

type outageError struct{ error }

func (e outageError) Unwrap() error { return e.error }

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Outage marks err as independent of the input, so that a retry without limit will succeed. It returns nil for nil.
func Outage(err error) error {
	if err == nil {
		return nil
	}
	return outageError{err}
}

// Permanent marks err as caused by the input, so that no retry can succeed. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsOutage reports whether err was marked by [Outage].
func IsOutage(err error) bool { return errors.As(err, &outageError{}) }

// IsPermanent reports whether err was marked by [Permanent].
func IsPermanent(err error) bool { return errors.As(err, &permanentError{}) }

// TruncateError returns err's message as valid UTF-8 of at most 8,000 characters, to store with a dead letter or a status.
func TruncateError(err error) string { return strings.ToValidUTF8(fmt.Sprintf("%.8000s", err), "?") }
