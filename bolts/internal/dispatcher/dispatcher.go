// Package dispatcher schedules, retries and abandons calls to an external service, independently of the protocol. It
// keeps each key's calls in order, and distinguishes an outage from a poison call, which can never succeed.
package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"example.com/headgate/internal/retry"
)

const (
	// maxQueuedCalls is how many calls may be queued, in addition to those in flight, before Add blocks.
	maxQueuedCalls = 4096
	// probeDelay is how long a call may block its key with unclassified failures before a later call is tried.
	probeDelay = 10 * time.Second
	// outageRetryInterval is the interval between retries, across all calls, while the destination is down.
	outageRetryInterval = time.Second
	// stuckThreshold is how long after its first ambiguous failure a call is reported as stuck.
	stuckThreshold = 2 * time.Second
)

// Failure is an error after which a call is made again. Any other error ends the call.
type Failure struct {
	Cause error
	// Ambiguous means that this call's payload may be the cause. Otherwise the failure is an outage.
	Ambiguous bool
	// RetryAfter delays this call if the failure is ambiguous, and otherwise all calls.
	RetryAfter time.Duration
}

// Error returns the message of f.Cause.
func (f *Failure) Error() string { return f.Cause.Error() }

// Call is one request, which is retried until it succeeds or is abandoned.
type Call struct {
	// Key orders calls: calls with the same key run sequentially. Calls with an empty key are unordered.
	Key string
	// Send makes one attempt.
	Send func(ctx context.Context) error
	// Done gets the outcome, before the key's next call begins. It is not called once the context has ended.
	Done func(err error)
	// Stuck is called by [Dispatcher.ReportStuck], and never during or after Done. It must not block.
	Stuck func()

	history       retry.AttemptHistory
	nextAttemptAt time.Time
	done          bool
}

// Dispatcher makes calls until its context ends.
type Dispatcher struct {
	ctx             context.Context
	health          *Health
	log             *slog.Logger
	queueSlots      chan struct{}
	inFlightSlots   chan struct{}
	outageRetrySlot chan struct{}
	running         sync.WaitGroup

	mu             sync.Mutex
	queuedByKey    map[string][]*Call // for each key with an active call, the calls queued after that call
	lastWarning    time.Time
	ambiguousSince map[*Call]time.Time // the time of each unfinished call's first ambiguous failure
}

// New returns a dispatcher that makes at most inFlight concurrent attempts. Dispatchers for one destination share
// health.
func New(ctx context.Context, inFlight int, health *Health, log *slog.Logger) *Dispatcher {
	return &Dispatcher{
		ctx: ctx, health: health, log: log, queuedByKey: map[string][]*Call{}, ambiguousSince: map[*Call]time.Time{},
		queueSlots: make(chan struct{}, maxQueuedCalls+inFlight), inFlightSlots: make(chan struct{}, inFlight), outageRetrySlot: make(chan struct{}, 1),
	}
}

// Add queues call. It blocks while the queue is full.
func (d *Dispatcher) Add(call *Call) {
	if !d.acquireSlot(d.queueSlots) {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if waiting, busy := d.queuedByKey[call.Key]; busy {
		d.queuedByKey[call.Key] = append(waiting, call)
		return
	}
	if call.Key != "" {
		d.queuedByKey[call.Key] = nil
	}
	d.running.Go(func() {
		for ; call != nil && d.ctx.Err() == nil; call = d.popNextCall(call.Key) {
			d.deliver(call)
		}
	})
}

// ReportStuck calls Stuck on each call whose first ambiguous failure is at least stuckThreshold old, and on the calls
// queued after it with the same key.
func (d *Dispatcher) ReportStuck() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for call, since := range d.ambiguousSince {
		if time.Since(since) < stuckThreshold {
			continue
		}
		call.Stuck()
		for _, waiting := range d.queuedByKey[call.Key] {
			if !waiting.done {
				waiting.Stuck()
			}
		}
	}
}

// Wait blocks until no call is active.
func (d *Dispatcher) Wait() { d.running.Wait() }

func (d *Dispatcher) popNextCall(key string) *Call {
	d.mu.Lock()
	defer d.mu.Unlock()
	waiting := d.queuedByKey[key]
	if len(waiting) == 0 {
		delete(d.queuedByKey, key)
		return nil
	}
	call := waiting[0]
	waiting[0], d.queuedByKey[key] = nil, waiting[1:]
	return call
}

// deliver makes attempts until the call is done.
func (d *Dispatcher) deliver(call *Call) {
	lastClassifiedAt, probes := time.Now(), 0
	for retry.Sleep(d.ctx, time.Until(call.nextAttemptAt)) {
		attributed := call.history.AttributedFailures
		failure := d.attemptCall(call)
		switch {
		case failure == nil:
			return
		case !failure.Ambiguous || call.history.AttributedFailures > attributed:
			lastClassifiedAt = time.Now()
		case time.Since(lastClassifiedAt) >= probeDelay:
			// Probe immediately after a failure. An outage is unlikely to end between the two attempts, which would
			// reorder the calls.
			d.probe(call.Key, probes)
			probes++
		}
		d.throttleDuringOutage()
	}
}

// probe attempts the nth call queued for key, modulo the queue's length. A success shows that the destination works.
func (d *Dispatcher) probe(key string, n int) {
	d.mu.Lock()
	waiting := d.queuedByKey[key] // other goroutines only append to the slice
	d.mu.Unlock()
	if len(waiting) == 0 {
		return
	}
	if i := n % len(waiting); time.Now().After(waiting[i].nextAttemptAt) && d.attemptCall(waiting[i]) == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.queuedByKey[key] = slices.Delete(d.queuedByKey[key], i, i+1)
	}
}

// attemptCall sends once. It returns nil when no further attempt is to be made.
func (d *Dispatcher) attemptCall(call *Call) *Failure {
	if !d.acquireSlot(d.inFlightSlots) {
		return nil
	}
	for pause := d.health.getRemainingPause(); pause > 0 && retry.Sleep(d.ctx, pause); {
		pause = d.health.getRemainingPause()
	}
	failure, err := d.send(call)
	<-d.inFlightSlots
	if failure == nil && d.ctx.Err() == nil {
		d.markDone(call)
		call.Done(err)
	}
	return failure
}

func (d *Dispatcher) markDone(call *Call) {
	d.mu.Lock()
	defer d.mu.Unlock()
	<-d.queueSlots
	call.done = true
	delete(d.ambiguousSince, call)
}

func (d *Dispatcher) recordAmbiguousFailure(call *Call) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, exists := d.ambiguousSince[call]; !exists {
		d.ambiguousSince[call] = time.Now()
	}
}

// send makes one attempt and classifies the outcome. It returns a Failure to retry, or else the call's final error.
func (d *Dispatcher) send(call *Call) (*Failure, error) {
	d.health.recordAttempt(call)
	err := call.Send(d.ctx)
	if err == nil {
		d.health.recordSuccess(call)
	}
	failure, isRetryable := errors.AsType[*Failure](err)
	if !isRetryable || d.ctx.Err() != nil {
		return nil, err
	}
	isAttributed := d.health.recordFailure(call, failure)
	backoff := 20 * time.Millisecond << min(call.history.Failures, 6)
	if isAttributed {
		backoff = 20 * time.Millisecond << call.history.AttributedFailures
	}
	if call.history.AttributedFailures == maxAttributedFailures {
		return nil, fmt.Errorf("failed %d times while other calls succeeded, last with: %w", call.history.Failures, err)
	}
	if failure.Ambiguous {
		d.recordAmbiguousFailure(call)
	}
	call.nextAttemptAt = time.Now().Add(max(backoff, failure.RetryAfter))
	d.logFailure(err)
	return failure, nil
}

// throttleDuringOutage limits all retries to one per outageRetryInterval while the destination is down.
func (d *Dispatcher) throttleDuringOutage() {
	if recovered := d.health.getRecoverySignal(); recovered != nil && d.acquireSlot(d.outageRetrySlot) {
		retry.SleepOrWake(d.ctx, outageRetryInterval, recovered)
		<-d.outageRetrySlot
	}
}

// logFailure logs a failure at most once a minute.
func (d *Dispatcher) logFailure(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.lastWarning) >= time.Minute {
		d.lastWarning = time.Now()
		d.log.Warn("call failed and will be retried; no tuples are lost", "error", err)
	}
}

// acquireSlot blocks until the semaphore slots has capacity. It returns false if the context ends first.
func (d *Dispatcher) acquireSlot(slots chan struct{}) bool {
	select {
	case slots <- struct{}{}:
		return true
	case <-d.ctx.Done():
		return false
	}
}
