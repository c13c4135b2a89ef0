package httpserver

import (
	"container/list"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// minEvictionAge is how long a connection must have been in one state before it may be evicted for a new connection.
const minEvictionAge = time.Second

const tooManyConnectionsResponse = "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: " + defaultRetryAfter +
	"\r\nContent-Type: application/problem+json\r\n\r\n" +
	`{"title":"Service Unavailable","status":503,"detail":"event not stored: the server is at its limit of connections"}` + "\n"

// connectionTracker enforces Limits.Connections. At the limit it evicts the connection that has been in one state
// longest, so that idle, stalled and slow clients cannot lock out others.
type connectionTracker struct {
	mu               sync.Mutex
	elements         map[net.Conn]*list.Element
	evictedAddresses map[string]bool // remote addresses of connections that are evicted but still open
	byAge            list.List       // of *connectionState, oldest first, without evicted connections
}

// connectionState records when a connection last became new, active or idle.
type connectionState struct {
	conn  net.Conn
	since time.Time
}

// track records a connection's change of state. It returns false for a new connection that must be rejected.
func (c *connectionTracker) track(conn net.Conn, state http.ConnState, limit int) bool {
	now := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e := c.elements[conn]; {
	case state == http.StateNew && e == nil:
		if !c.evictIfFull(now, limit) {
			return false
		}
		c.elements[conn] = c.byAge.PushBack(&connectionState{conn, now})
	case e == nil: // the connection was rejected when it was new
	case state == http.StateClosed || state == http.StateHijacked:
		c.byAge.Remove(e)
		delete(c.elements, conn)
		if len(c.evictedAddresses) > 0 {
			delete(c.evictedAddresses, conn.RemoteAddr().String())
		}
	default:
		e.Value.(*connectionState).since = now
		if c.byAge.MoveToBack(e); c.byAge.Back() != e { // the connection was evicted, but has since made progress
			c.elements[conn] = c.byAge.PushBack(e.Value)
		}
	}
	return true
}

// evictIfFull reports whether a new connection may be admitted. At the limit it evicts the oldest connection by
// expiring its read deadline, so a request that has been read completely still gets its response.
func (c *connectionTracker) evictIfFull(now time.Time, limit int) bool {
	if c.byAge.Len() < limit && len(c.elements) <= limit+limit/8 {
		return true
	}
	oldest := c.byAge.Front()
	if len(c.elements) > limit+limit/8 || now.Sub(oldest.Value.(*connectionState).since) < minEvictionAge {
		return false
	}
	conn := c.byAge.Remove(oldest).(*connectionState).conn
	c.evictedAddresses[conn.RemoteAddr().String()] = true
	_ = conn.SetReadDeadline(now) // fails only if the connection is already closed
	return true
}

func (c *connectionTracker) wasEvicted(r *http.Request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.evictedAddresses[r.RemoteAddr]
}

func (s *Server) onConnectionState(conn net.Conn, state http.ConnState) {
	if !s.connections.track(conn, state, s.options.Limits.Connections) {
		if _, secure := conn.(*tls.Conn); !secure { // writing to a TLS connection would block on the handshake
			_, _ = io.WriteString(conn, tooManyConnectionsResponse) // a new socket's buffer is empty, so this cannot block
		}
		_ = conn.Close()
		s.options.Observe("", http.StatusServiceUnavailable, 0)
	}
}
