package fastpath

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"runtime/debug"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	// maxRequestBytes is the fast path's limit on a request, including headers. For larger requests, net/http's
	// overhead is negligible.
	maxRequestBytes = 8 << 10
	// bodyTimeout is how long the fast path waits for a body after its headers, which many clients write separately.
	bodyTimeout = 50 * time.Millisecond
	// maxTrailingLineEndBytes is the number of CR or LF bytes that net/http tolerates after a POST body.
	maxTrailingLineEndBytes = 4
)

var expiredDeadline = time.Unix(1, 0)

// conn is a connection with a buffer of the bytes that have been read but not yet handled.
type conn struct {
	net.Conn
	listener *Listener
	unread   []byte

	// Reused by each request:
	requestReader bytes.Reader
	parser        *bufio.Reader
	response      responseBuffer
}

// Read returns the buffered bytes first, so that net/http sees the whole request after a hand-off.
func (c *conn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		c.unread = nil
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// CloseWrite lets net/http half-close the connection when it rejects a client that is still writing. A full close would
// send a TCP reset, which can discard the response.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *conn) serve() {
	l := c.listener
	stopInterrupting := context.AfterFunc(l.closing, func() { _ = c.SetReadDeadline(expiredDeadline) })
	defer context.AfterFunc(l.aborted, func() { _ = c.Close() })()
	needsServer := c.serveRequests()
	c.parser, c.response = nil, responseBuffer{}
	if stopInterrupting(); !needsServer || !l.handOff(c, nil) {
		_ = c.Close()
		l.server.ConnState(c, http.StateClosed)
	}
}

// serveRequests handles requests until the connection ends or a request is not eligible for the fast path. In the
// second case it returns true, and the request is still in c.unread.
func (c *conn) serveRequests() (needsServer bool) {
	server, address := c.listener.server, c.RemoteAddr().String()
	defer func() {
		if cause := recover(); cause != nil {
			server.ErrorLog.Printf("panic serving %s: %v\n%s", address, cause, debug.Stack())
		}
	}()
	c.unread, c.parser, c.response.header = make([]byte, 0, maxRequestBytes), bufio.NewReaderSize(nil, 512), http.Header{}
	for timeout, skippableBytes := server.ReadHeaderTimeout, 0; c.waitForBytes(1, timeout); timeout = server.IdleTimeout {
		if first := c.unread[0]; skippableBytes > 0 && (first == '\r' || first == '\n') {
			c.discard(1)
			skippableBytes--
			continue
		}
		request, size := c.parseNextRequest()
		if request == nil {
			return true
		}
		server.ConnState(c, http.StateActive)
		request.RemoteAddr = address
		ctx := &requestContext{Context: context.Background(), conn: c}
		server.Handler.ServeHTTP(&c.response, request.WithContext(ctx))
		ctx.finish()
		c.discard(size)
		skippableBytes = maxTrailingLineEndBytes
		_ = c.SetWriteDeadline(time.Now().Add(server.WriteTimeout)) // if this fails, so does the write
		if _, err := c.Write(c.response.finish(c.listener.closing.Err() != nil)); err != nil {
			return false
		}
		server.ConnState(c, http.StateIdle)
	}
	return false
}

func (c *conn) discard(n int) { c.unread = c.unread[:copy(c.unread, c.unread[n:])] }

// waitForBytes reads until c.unread has size bytes. It returns false on a timeout, a read error or shutdown.
func (c *conn) waitForBytes(size int, timeout time.Duration) bool {
	if len(c.unread) < size {
		_ = c.SetReadDeadline(time.Now().Add(timeout)) // if this fails, so does the read
	}
	for c.listener.closing.Err() == nil && len(c.unread) < size && c.readMore() == nil {
		continue
	}
	return len(c.unread) >= size && c.listener.closing.Err() == nil
}

func (c *conn) readMore() error {
	n, err := c.Conn.Read(c.unread[len(c.unread):cap(c.unread)])
	c.unread = c.unread[:len(c.unread)+n]
	return err
}

// parseNextRequest returns the buffered request and its size in bytes, or nil if net/http must handle it.
func (c *conn) parseNextRequest() (request *http.Request, size int) {
	c.requestReader.Reset(c.unread)
	c.parser.Reset(&c.requestReader)
	request, err := http.ReadRequest(c.parser)
	if err != nil || !isFastPathEligible(request) {
		return nil, 0
	}
	headerSize := len(c.unread) - c.requestReader.Len() - c.parser.Buffered()
	if size = headerSize + int(request.ContentLength); size >= maxRequestBytes || !c.waitForBytes(size, bodyTimeout) {
		return nil, 0
	}
	c.requestReader.Reset(c.unread[headerSize:size])
	request.Body = io.NopCloser(&c.requestReader)
	return request, size
}

// isFastPathEligible reports whether r is a small, valid HTTP/1.1 POST that net/http would pass unchanged to its
// handler.
func isFastPathEligible(r *http.Request) bool {
	for name := range r.Header {
		if name == "Expect" || !httpguts.ValidHeaderFieldName(name) {
			return false
		}
	}
	return r.Method == http.MethodPost && r.Proto == "HTTP/1.1" && !r.Close && r.TransferEncoding == nil &&
		r.ContentLength >= 0 && r.ContentLength < maxRequestBytes && r.URL.Host == "" && r.Host != "" && httpguts.ValidHostHeader(r.Host)
}
