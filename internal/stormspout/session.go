package stormspout

import (
	"context"
	"slices"
	"sync"
	"time"

	"example.com/headgate/internal/consumers"
	"example.com/headgate/internal/retry"
)

const (
	retryInterval = 500 * time.Millisecond
	// errorReportInterval is the minimum interval between the errors reported to Storm, which stores each one.
	errorReportInterval = time.Minute
	// ackBatchDelay is how long acks are collected, so that several share one request.
	ackBatchDelay = 5 * time.Millisecond
	// finalFlushTimeout is the time allowed at shutdown for sending the queued acks.
	finalFlushTimeout = time.Second
	// finalWatchTimeout is how long the last watch request stays open before it is canceled.
	finalWatchTimeout = 250 * time.Millisecond
)

// gatewaySession runs the spout's background requests to the gateway: leasing entries, sending acks and fails, and the
// long poll by which the gateway detects a disconnect.
type gatewaySession struct {
	client  *client
	name    string
	stop    context.CancelFunc
	running sync.WaitGroup

	batchRequested chan struct{}
	batches        chan []consumers.Entry
	outcomeQueued  chan struct{}

	mu             sync.Mutex
	unsent         map[string][]string // entry ids by request name, "ack" or "fail"
	lastError      error
	lastReportTime time.Time
}

func startSession(c *client, name string, batch int) *gatewaySession {
	ctx, stop := context.WithCancel(context.Background())
	session := &gatewaySession{client: c, name: name, stop: stop, unsent: map[string][]string{},
		batchRequested: make(chan struct{}, 1), batches: make(chan []consumers.Entry), outcomeQueued: make(chan struct{}, 1)}
	session.startLoop(ctx, func() error { return session.leaseBatch(ctx, batch) })
	session.startLoop(ctx, func() error { return c.call(ctx, "watch", consumers.Watch{Client: name}, &struct{}{}) })
	session.startLoop(ctx, func() error {
		if waitForSignal(ctx, session.outcomeQueued) && retry.Sleep(ctx, ackBatchDelay) {
			return session.flush(ctx)
		}
		return nil
	})
	return session
}

// startLoop calls step repeatedly in a goroutine until ctx ends. After an error, it records it and waits retryInterval.
func (session *gatewaySession) startLoop(ctx context.Context, step func() error) {
	session.running.Go(func() {
		for ctx.Err() == nil {
			if err := step(); err != nil && ctx.Err() == nil {
				session.mu.Lock()
				session.lastError = err
				session.mu.Unlock()
				retry.Sleep(ctx, retryInterval)
			}
		}
	})
}

// close sends the queued acks and then disconnects, which releases the remaining leases. A lost ack only causes a
// redelivery.
func (session *gatewaySession) close() {
	ctx, cancel := context.WithTimeout(context.Background(), finalFlushTimeout)
	defer cancel()
	_ = session.flush(ctx)
	session.stop()
	session.running.Wait()
	_ = session.flush(ctx) // resend the requests that stop canceled

	// The gateway notices a disconnect only during a watch, and stop may have canceled one before it was sent.
	watchCtx, cancelWatch := context.WithTimeout(ctx, finalWatchTimeout)
	defer cancelWatch()
	_ = session.client.call(watchCtx, "watch", consumers.Watch{Client: session.name}, &struct{}{})
}

// leaseBatch waits until Storm requests tuples and then leases one batch, so a throttled or deactivated spout holds at
// most one.
func (session *gatewaySession) leaseBatch(ctx context.Context, maxEntries int) error {
	if !waitForSignal(ctx, session.batchRequested) {
		return nil
	}
	var batch consumers.Batch
	err := session.client.call(ctx, "open", consumers.Open{Client: session.name, Max: maxEntries, Wait: consumers.MaxWait.Seconds()}, &batch)
	if err != nil || len(batch.Entries) == 0 {
		return err
	}
	select {
	case session.batches <- batch.Entries:
	case <-time.After(time.Duration(batch.Timeout * float64(time.Second))): // the lease has expired
	case <-ctx.Done():
	}
	return nil
}

func (session *gatewaySession) waitForBatch(timeout time.Duration) []consumers.Entry {
	notify(session.batchRequested)
	select {
	case entries := <-session.batches:
		return entries
	case <-time.After(timeout):
		return nil
	}
}

func (session *gatewaySession) queueOutcome(request string, ids ...string) {
	session.mu.Lock()
	defer session.mu.Unlock()
	session.unsent[request] = append(session.unsent[request], ids...)
	notify(session.outcomeQueued)
}

// flush sends the queued acks and fails to the gateway, and requeues those that it could not send.
func (session *gatewaySession) flush(ctx context.Context) (err error) {
	session.mu.Lock()
	unsent := session.unsent
	session.unsent = map[string][]string{}
	session.mu.Unlock()
	for _, request := range []string{"ack", "fail"} {
		for ids := range slices.Chunk(unsent[request], consumers.MaxBatch) {
			var arguments any = consumers.Ack{IDs: ids}
			if request == "fail" {
				arguments = consumers.Fail{Client: session.name, IDs: ids, Error: "a bolt of Storm failed its tuple, or it timed out there"}
			}
			if err == nil {
				err = session.client.call(ctx, request, arguments, &consumers.Settled{})
			}
			if err != nil {
				session.queueOutcome(request, ids...)
			}
		}
	}
	return err
}

// takeError clears and returns the last error. It returns nil if it returned an error within errorReportInterval.
func (session *gatewaySession) takeError() (err error) {
	session.mu.Lock()
	defer session.mu.Unlock()
	if err, session.lastError = session.lastError, nil; err == nil || time.Since(session.lastReportTime) < errorReportInterval {
		return nil
	}
	session.lastReportTime = time.Now()
	return err
}

func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// waitForSignal reports whether c delivered a value before ctx ended.
func waitForSignal[T any](ctx context.Context, c <-chan T) bool {
	select {
	case <-c:
		return true
	case <-ctx.Done():
		return false
	}
}
