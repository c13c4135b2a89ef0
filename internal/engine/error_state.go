package engine

import (
	"log/slog"
	"sync/atomic"
	"time"
)

// errorState is a persistent error, such as an outage. It is logged when it starts, and then once a minute.
type errorState struct {
	logged atomic.Int64
	cause  atomic.Pointer[error]
}

func (t *errorState) report(logger *slog.Logger, message string, err error) {
	t.cause.Store(&err)
	if now := time.Now().Unix(); now-t.logged.Load() >= 60 {
		t.logged.Store(now)
		logger.Warn(message, "error", err)
	}
}

func (t *errorState) isActive() bool { return t.logged.Load() != 0 }

// clear ends the error, and reports whether it was active.
func (t *errorState) clear() bool { return t.logged.Swap(0) != 0 }
