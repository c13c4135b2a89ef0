package retry

import (
	"context"
	"time"
)

// Backoff returns the delay after a failed attempt, counted from 0. It is 20 ms, and doubles up to 2 s so that the end
// of an outage is noticed soon.
func Backoff(attempt int) time.Duration {
	return min(20*time.Millisecond<<min(attempt, 7), 2*time.Second)
}

// Sleep waits for delay. It returns false, without waiting further, once ctx has ended.
func Sleep(ctx context.Context, delay time.Duration) bool { return SleepOrWake(ctx, delay, nil) }

// SleepOrWake waits for delay or for a receive on wake. It returns false, without waiting further, once ctx has ended.
func SleepOrWake(ctx context.Context, delay time.Duration, wake <-chan struct{}) bool {
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-wake:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
