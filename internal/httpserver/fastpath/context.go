package fastpath

import (
	"context"
	"sync"
	"time"
)

// requestContext is a request's context, which is canceled when the client disconnects. It starts the goroutine that
// detects a disconnect only on the first call of Done or Err.
type requestContext struct {
	context.Context
	conn *conn

	once       sync.Once
	cancelable context.Context
	cancel     context.CancelFunc
	reading    sync.WaitGroup
}

func (w *requestContext) Done() <-chan struct{} { return w.startWatching().Done() }

func (w *requestContext) Err() error { return w.startWatching().Err() }

func (w *requestContext) startWatching() context.Context {
	w.once.Do(func() {
		w.cancelable, w.cancel = context.WithCancel(w.Context)
		_ = w.conn.SetReadDeadline(time.Time{}) // if this fails, so does the read
		w.reading.Go(func() {
			if len(w.conn.unread) < cap(w.conn.unread) && w.conn.readMore() != nil && w.conn.listener.closing.Err() == nil {
				w.cancel()
			}
		})
	})
	return w.cancelable
}

var canceledContext = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// finish cancels the context and stops its goroutine. Call it after the handler returns.
func (w *requestContext) finish() {
	if w.once.Do(func() { w.cancelable = canceledContext }); w.cancel != nil {
		w.cancel()
		_ = w.conn.SetReadDeadline(expiredDeadline) // if this fails, the read has failed too
		w.reading.Wait()
	}
}
