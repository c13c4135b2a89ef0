// Package fastpath serves an [http.Server]'s small POST requests at about two thirds of net/http's cost.
//
// For each request, net/http starts a goroutine to detect disconnects, interrupts it, and copies the response headers.
// That costs as much as Headgate's own work for one event, and a fully buffered request needs none of it. A [Listener]
// serves each connection itself while its requests are fully buffered, and hands it to net/http at the first that is
// not. It uses net/http's parser and the server's handler, and leaves every malformed or slow request to net/http.
package fastpath

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// Listener is the listener to pass to [http.Server.Serve]. The server's ConnState hook sees StateNew a second time for
// a connection that is handed off.
type Listener struct {
	net.Listener
	server   *http.Server
	accepted chan acceptResult
	running  sync.WaitGroup

	// When closing is canceled, connections close between requests. When aborted is canceled, they close immediately.
	closing, aborted context.Context
	close, abort     context.CancelFunc
}

type acceptResult struct {
	conn net.Conn
	err  error
}

// Listen starts to accept from l. The server must have its header, idle and write timeouts, and a ConnState.
func Listen(l net.Listener, server *http.Server) *Listener {
	listener := &Listener{Listener: l, server: server, accepted: make(chan acceptResult)}
	listener.aborted, listener.abort = context.WithCancel(context.Background())
	listener.closing, listener.close = context.WithCancel(listener.aborted)
	listener.running.Go(func() {
		for listener.closing.Err() == nil {
			if raw, err := l.Accept(); err != nil {
				listener.handOff(nil, err) // net/http retries temporary errors
			} else {
				c := &conn{Conn: raw, listener: listener}
				server.ConnState(c, http.StateNew)
				listener.running.Go(c.serve)
			}
		}
	})
	return listener
}

// handOff passes c or err to net/http through Accept. It returns false if the listener closes first.
func (l *Listener) handOff(c net.Conn, err error) bool {
	select {
	case l.accepted <- acceptResult{c, err}:
		return true
	case <-l.closing.Done():
		return false
	}
}

// Accept returns the next connection that the fast path hands off.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case a := <-l.accepted:
		return a.conn, a.err
	case <-l.closing.Done():
		return nil, net.ErrClosed
	}
}

// Close stops accepting, and ends the connections that are idle.
func (l *Listener) Close() error {
	l.close()
	return l.Listener.Close()
}

// Wait blocks, after Close, until the requests in flight finish. If ctx ends first, it closes their connections.
func (l *Listener) Wait(ctx context.Context) error {
	defer l.abort()
	done := make(chan struct{})
	go func() { l.running.Wait(); close(done) }()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
