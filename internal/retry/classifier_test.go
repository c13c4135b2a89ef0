package retry

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProgressCountsOnlyAttemptsThatStartedLater(t *testing.T) {
	var classifier FailureClassifier
	var earlier, failing, concurrent, later AttemptHistory
	fail := func(attribute bool) (progress Progress) {
		classifier.RecordFailure(&failing, func(others Progress) bool { progress = others; return attribute })
		classifier.RecordAttempt(&failing)
		return progress
	}
	classifier.RecordAttempt(&earlier)
	classifier.RecordAttempt(&failing)
	classifier.RecordAttempt(&concurrent)
	classifier.RecordSuccess(&earlier)
	assert.Equal(t, Progress{}, fail(false))

	classifier.RecordSuccess(&concurrent)
	assert.Equal(t, Progress{OvertookFirstAttempt: true, SuccessesSinceFirstFailure: 1, SuccessesSincePreviousFailure: 1}, fail(false))

	classifier.RecordAttempt(&later)
	classifier.RecordSuccess(&later)
	assert.Equal(t, Progress{
		OvertookFirstAttempt: true, OvertookPreviousFailure: true, SuccessesSinceFirstFailure: 2, SuccessesSincePreviousFailure: 1,
	}, fail(true))
	assert.Equal(t, []int{3, 1}, []int{failing.Failures, failing.AttributedFailures})
}
