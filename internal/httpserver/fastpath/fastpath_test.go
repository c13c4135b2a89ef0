package fastpath

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// echoRequest responds with a description of the request, and with the status in its Status header.
func echoRequest(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "text/plain")
	w.Header().Set("Said", "a\r\nForged: b")
	if status, err := strconv.Atoi(r.Header.Get("Status")); err == nil && status >= 200 && status < 600 {
		w.WriteHeader(status)
	}
	fmt.Fprintf(w, "%s %q %q %q %d %q %v", r.Method, r.Host, r.URL, r.Header, r.ContentLength, body, err != nil)
}

type testServer struct {
	*http.Server
	address       string
	listener      *Listener
	fastPathCount atomic.Int64 // requests that the fast path served
}

func startServer(t testing.TB, useFastPath bool, handler http.HandlerFunc) *testServer {
	s := new(testServer)
	s.Server = &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, isFastPath := w.(*responseBuffer); isFastPath {
				s.fastPathCount.Add(1)
			}
			handler(w, r)
		}),
		ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute, WriteTimeout: time.Minute,
		ConnState: func(net.Conn, http.ConnState) {}, ErrorLog: log.New(io.Discard, "", 0),
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	if s.address = l.Addr().String(); useFastPath {
		s.listener = Listen(l, s.Server)
		l = s.listener
	}
	go func() { _ = s.Serve(l) }()
	t.Cleanup(func() { s.Close() })
	return s
}

func (s *testServer) send(t testing.TB, text string) *net.TCPConn {
	c, err := net.Dial("tcp", s.address)
	require.NoError(t, err)
	t.Cleanup(func() { c.Close() })
	require.NoError(t, c.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(c, text)
	require.NoError(t, err)
	return c.(*net.TCPConn)
}

// readResponses returns each response, without its framing headers, until the connection closes.
func readResponses(c net.Conn) (all []string) {
	for r := bufio.NewReader(c); ; {
		reply, err := http.ReadResponse(r, nil)
		if err != nil {
			return all
		}
		body, _ := io.ReadAll(reply.Body)
		reply.Body.Close()
		for name := range framingHeaders {
			reply.Header.Del(name)
		}
		if len(body) == 0 {
			reply.Header.Del("Content-Type")
		}
		all = append(all, fmt.Sprintf("%d %v %s", reply.StatusCode, reply.Header, body))
	}
}

func formatPost(headers, body string) string {
	return fmt.Sprintf("POST /a?b=c HTTP/1.1\r\nHost: here\r\n%sContent-Length: %d\r\n\r\n%s", headers, len(body), body)
}

var requestSequences = []struct {
	text          string
	fastPathCount int64
}{
	{formatPost("", "one") + formatPost("X: y\r\nx: z\r\n", "") + formatPost("Status: 204\r\n", "three") + formatPost("Status: 418\r\n", "4"), 4},
	{strings.ReplaceAll(formatPost("", "bare line feeds")+formatPost("", "again"), "\r", ""), 2},
	{formatPost("", "a") + "GET / HTTP/1.1\r\nHost: here\r\n\r\n" + formatPost("", "b"), 1},
	{formatPost("", "a") + "\r\n" + formatPost("", "after a spare line"), 2},
	{formatPost("", "a") + formatPost("", strings.Repeat("large", maxRequestBytes)) + formatPost("", "b"), 1},
	{strings.Repeat(formatPost("", strings.Repeat("x", 1000)), 7), 7},
	{formatPost("Transfer-Encoding: chunked\r\n", "1\r\na\r\n0\r\n\r\n") + formatPost("", "b"), 0},
	{formatPost("Content-Length: 2\r\n", "differs"), 0},
	{formatPost("Connection: close\r\n", "a") + formatPost("", "never"), 0},
	{formatPost("Expect: 100-continue\r\n", "a"), 0},
	{formatPost("Bad Name: x\r\n", "a"), 0},
	{formatPost("Host: twice\r\n", "a"), 0},
	{formatPost("X: \x00\r\n", "a"), 0},
	{"POST / HTTP/1.1\r\nContent-Length: 0\r\n\r\n", 0},
	{"POST http://other/ HTTP/1.1\r\nContent-Length: 0\r\n\r\n", 0},
	{"POST / HTTP/1.0\r\nHost: here\r\n\r\n", 0},
	{"POST / HTTP/1.1\r\nHost: here\r\nContent-Length: 9\r\n\r\ncut", 0},
	{"POST / HTTP/1.1\r\nHost: he", 0},
}

func exchangeRequests(t testing.TB, s *testServer, text string) []string {
	c := s.send(t, text)
	defer c.Close()
	_ = c.CloseWrite() // the server may have closed the connection already
	return readResponses(c)
}

func TestOnlyEligibleRequestsUseFastPath(t *testing.T) {
	s := startServer(t, true, echoRequest)
	for _, c := range requestSequences {
		exchangeRequests(t, s, c.text)
		assert.Equal(t, c.fastPathCount, s.fastPathCount.Swap(0), "%.200q", c.text)
	}
}

func FuzzResponsesMatchNetHTTP(f *testing.F) {
	for _, c := range requestSequences {
		f.Add(c.text)
	}
	with, without := startServer(f, true, echoRequest), startServer(f, false, echoRequest)
	f.Fuzz(func(t *testing.T, text string) {
		if !strings.Contains(text, "HEAD") { // a HEAD response cannot be parsed without its request
			// net/http rejects a few trailing bytes on a newly handed-off connection, but ignores them after its own
			// requests.
			malformed := func(reply string) bool { return strings.HasSuffix(reply, "400 Bad Request") }
			assert.Equal(t, slices.DeleteFunc(exchangeRequests(t, without, text), malformed), slices.DeleteFunc(exchangeRequests(t, with, text), malformed))
		}
	})
}

func TestContextIsCanceledByDisconnectNotByPipelining(t *testing.T) {
	asked, ended := make(chan context.Context), make(chan struct{})
	s := startServer(t, true, func(w http.ResponseWriter, r *http.Request) {
		_ = r.Context().Done()
		asked <- r.Context()
		<-ended
		echoRequest(w, r)
	})
	c := s.send(t, formatPost("", "first"))
	first := <-asked
	_, err := io.WriteString(c, formatPost("", "second"))
	require.NoError(t, err)
	require.NoError(t, first.Err())
	ended <- struct{}{}
	second := <-asked
	require.Error(t, first.Err())
	require.NoError(t, c.CloseWrite())
	<-second.Done()
	ended <- struct{}{}
	assert.Contains(t, readResponses(c)[1], `"second"`)
}

func TestShutdownCompletesRequestsAndClosesIdleConnections(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	s := startServer(t, true, func(w http.ResponseWriter, r *http.Request) {
		_ = r.Context().Done()
		arrived <- struct{}{}
		<-release
		fmt.Fprint(w, r.Context().Err())
	})
	idle, busy := s.send(t, ""), s.send(t, formatPost("", "a"))
	<-arrived
	require.NoError(t, s.listener.Close())
	assert.Empty(t, readResponses(idle))
	close(release)
	require.NoError(t, s.listener.Wait(t.Context()))
	assert.Equal(t, []string{"200 map[] <nil>"}, readResponses(busy))
}

func TestPanicClosesOnlyItsConnection(t *testing.T) {
	s := startServer(t, true, func(_ http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			panic("no body")
		}
	})
	assert.Empty(t, exchangeRequests(t, s, formatPost("", "")))
	assert.Len(t, exchangeRequests(t, s, formatPost("", "a")), 1)
}
