package consumers

import "example.com/headgate/internal/retry"

const (
	// stallingBytes is a quarter of how far the engine reads past an unacked entry before it stalls.
	stallingBytes = 8 << 20
	// entryOverhead is an upper bound on the bytes that the engine counts for an entry in addition to its payload.
	entryOverhead = 256
)

func (l *leaseTable) recordLease(e *entry) {
	if isFirst := l.classifier.RecordAttempt(&e.history); isFirst {
		e.ackedBytesAtFirstLease = l.ackedBytes
	}
}

func (l *leaseTable) recordAck(e *entry) {
	l.classifier.RecordSuccess(&e.history)
	l.ackedBytes += int64(len(e.Payload) + entryOverhead)
}

// recordFailure records that e failed, and reports whether the failure is attributed to e and not to an outage.
//
// That needs an ack of an entry that was leased after e, and acks while e was failing, so that an outage that begins
// while a slow client holds e costs e no attempts. The acks need not be recent if they are many, because an entry that
// blocks the cursor is eventually the only one left to lease.
func (l *leaseTable) recordFailure(e *entry) bool {
	return l.classifier.RecordFailure(&e.history, func(others retry.Progress) bool {
		unacked := len(l.entries)
		hasRecentAck := others.SuccessesSincePreviousFailure > 0
		// A few acks during an outage prove little while many entries are unacked.
		hasManyAcks := others.SuccessesSinceFirstFailure >= min(unacked, 16+unacked/8)
		isStallingCursor := l.ackedBytes-e.ackedBytesAtFirstLease >= stallingBytes
		return others.OvertookFirstAttempt && (hasRecentAck || hasManyAcks || isStallingCursor)
	})
}
