package dispatcher

import (
	"sync"
	"time"

	"example.com/headgate/internal/retry"
)

const (
	maxAttributedFailures = 5 // a call is abandoned after this many failures are attributed to it
	outageThreshold       = 8 // the destination counts as down after this many consecutive failures
)

// Health tracks whether one destination works, from the outcomes of all calls to it. The zero value is ready to use.
type Health struct {
	mu         sync.Mutex
	classifier retry.FailureClassifier
	// These three describe the failures since the last success.
	consecutiveFailures int
	firstFailedCall     *Call
	severalCallsFailed  bool

	recovered   chan struct{} // closed by the first success after an outage
	pausedUntil time.Time     // set by the RetryAfter of an outage
}

func (h *Health) recordAttempt(call *Call) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.classifier.RecordAttempt(&call.history)
}

func (h *Health) recordSuccess(call *Call) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.consecutiveFailures >= outageThreshold {
		close(h.recovered)
	}
	h.classifier.RecordSuccess(&call.history)
	h.firstFailedCall, h.severalCallsFailed, h.consecutiveFailures = nil, false, 0
}

// recordFailure records a failed attempt, and reports whether the failure is attributed to call and not to an outage.
//
// Only an ambiguous failure is attributed, and only while the destination is known to work: an attempt that started
// after call's previous failure has succeeded, or call already has an attributed failure and no other call has failed
// since the last success. While nothing succeeds, no call gets its first attributed failure.
func (h *Health) recordFailure(call *Call, failure *Failure) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.consecutiveFailures++; h.consecutiveFailures == outageThreshold {
		h.recovered = make(chan struct{})
	}
	if h.firstFailedCall == nil {
		h.firstFailedCall = call
	}
	h.severalCallsFailed = h.severalCallsFailed || h.firstFailedCall != call
	if until := time.Now().Add(failure.RetryAfter); !failure.Ambiguous && until.After(h.pausedUntil) {
		h.pausedUntil = until
	}
	isAttributed := h.classifier.RecordFailure(&call.history, func(others retry.Progress) bool {
		return failure.Ambiguous && (others.OvertookPreviousFailure || call.history.AttributedFailures > 0 && !h.severalCallsFailed)
	})
	if isAttributed && call.history.AttributedFailures == maxAttributedFailures && !h.severalCallsFailed {
		h.firstFailedCall = nil // call is abandoned, so its failures must not make the next poison call look like an outage
	}
	return isAttributed
}

// getRecoverySignal returns nil while the destination works, and otherwise a channel that the next success closes.
func (h *Health) getRecoverySignal() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.consecutiveFailures < outageThreshold {
		return nil
	}
	return h.recovered
}

// getRemainingPause returns how much of the destination's Retry-After delay remains. It is negative if none does.
func (h *Health) getRemainingPause() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Until(h.pausedUntil)
}
