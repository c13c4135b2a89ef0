package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/headgate/internal/retry"
)

// Outage marks err as one that every tuple would get, such as a store that is down. The engine retries the call without
// limit. Outage returns nil for nil.
func Outage(err error) error { return retry.Outage(err) }

// Permanent marks err as one that this tuple will always get. The tuple becomes a dead letter at once. Permanent returns
// nil for nil.
func Permanent(err error) error { return retry.Permanent(err) }

// IsOutage reports whether err was marked by [Outage].
func IsOutage(err error) bool { return retry.IsOutage(err) }

// IsPermanent reports whether err was marked by [Permanent].
func IsPermanent(err error) bool { return retry.IsPermanent(err) }

// Failures is the error of a [Batch] in which only some tuples failed. It maps a tuple's index in the batch to its
// error. The other tuples are acked.
type Failures map[int]error

// Err returns f, or nil if no tuple failed.
func (f Failures) Err() error {
	if len(f) == 0 {
		return nil
	}
	return f
}

func (f Failures) Error() string {
	if len(f) == 0 {
		return "no tuple failed"
	}
	first := slices.Min(slices.Collect(maps.Keys(f)))
	return fmt.Sprintf("%d tuples failed, the first with: %v", len(f), f[first])
}

// DeadLetter is a tuple that one bolt could not process.
type DeadLetter struct {
	Bolt   string
	Stream string
	// ID, Version and Payload are the tuple's id, write timestamp and JSON.
	ID      ID
	Version int64
	Payload []byte
	// EntryID, Seq, Received (in microseconds) and Meta describe the log entry that the tuple derives from.
	EntryID  ID
	Seq      uint64
	Received int64
	Meta     string
	Error    string
	Failed   time.Time
}
