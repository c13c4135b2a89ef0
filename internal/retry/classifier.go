package retry

// FailureClassifier tells a poison item, which always fails, from an outage, in which every item fails. It records the
// attempts and successes of all items that go to one service, so that a failure can be judged by the [Progress] that
// other items made meanwhile. The zero value is ready to use. It is not safe for concurrent use.
type FailureClassifier struct {
	attemptCount            uint64 // attempts are numbered from 1 in the order in which they start
	latestSuccessfulAttempt uint64
	successCount            int
}

// AttemptHistory is one item's record in a [FailureClassifier]. The zero value is an item with no attempts.
type AttemptHistory struct {
	// Failures counts the item's failed attempts, and AttributedFailures the ones that were not put down to an outage.
	Failures, AttributedFailures int

	firstAttempt, latestAttempt uint64
	// The classifier's counters at the item's first and latest failures.
	attemptCountAtLastFailure                             uint64
	successCountAtFirstFailure, successCountAtLastFailure int
}

// Progress describes the successes of other items, at the moment when one item fails.
type Progress struct {
	// OvertookFirstAttempt is true if an attempt that started after the item's first attempt has succeeded.
	OvertookFirstAttempt bool
	// OvertookPreviousFailure is true if an attempt that started after the item's previous failure has succeeded.
	OvertookPreviousFailure bool
	// The number of successes since the item's first and previous failures. Both are 0 at its first failure.
	SuccessesSinceFirstFailure, SuccessesSincePreviousFailure int
}

// AttemptCount returns how many attempts have started, over all items.
func (c *FailureClassifier) AttemptCount() uint64 { return c.attemptCount }

// RecordAttempt records that an attempt at item starts, and reports whether it is the item's first.
func (c *FailureClassifier) RecordAttempt(item *AttemptHistory) (isFirst bool) {
	c.attemptCount++
	item.latestAttempt = c.attemptCount
	if isFirst = item.firstAttempt == 0; isFirst {
		item.firstAttempt = c.attemptCount
	}
	return isFirst
}

// RecordSuccess records that the latest attempt at item succeeded.
func (c *FailureClassifier) RecordSuccess(item *AttemptHistory) {
	c.latestSuccessfulAttempt = max(c.latestSuccessfulAttempt, item.latestAttempt)
	c.successCount++
}

// RecordFailure records that the latest attempt at item failed. The failure is attributed to item if rulesOutOutage
// returns true for the other items' progress, and RecordFailure returns that result.
func (c *FailureClassifier) RecordFailure(item *AttemptHistory, rulesOutOutage func(others Progress) bool) bool {
	if item.Failures++; item.Failures == 1 {
		item.attemptCountAtLastFailure = c.attemptCount
		item.successCountAtFirstFailure, item.successCountAtLastFailure = c.successCount, c.successCount
	}
	isAttributed := rulesOutOutage(Progress{
		OvertookFirstAttempt:          c.latestSuccessfulAttempt > item.firstAttempt,
		OvertookPreviousFailure:       c.latestSuccessfulAttempt > item.attemptCountAtLastFailure,
		SuccessesSinceFirstFailure:    c.successCount - item.successCountAtFirstFailure,
		SuccessesSincePreviousFailure: c.successCount - item.successCountAtLastFailure,
	})
	item.attemptCountAtLastFailure, item.successCountAtLastFailure = c.attemptCount, c.successCount
	if isAttributed {
		item.AttributedFailures++
	}
	return isAttributed
}
