package httpcall

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"example.com/headgate/bolts/internal/dispatcher"
	"example.com/headgate/internal/resource"
)

const (
	defaultCallTimeout = 30 * time.Second
	maxResponseBytes   = 1 << 20
	maxRetryAfter      = time.Hour
)

// caller makes single calls to a destination. It uses no http.Client, which follows redirects and quotes URLs.
type caller struct {
	resource.Destination
	name       string
	signingKey []byte
	transport  *http.Transport
}

func newCaller(name string, d resource.Destination, proxy *url.URL, inFlight int) *caller {
	c := &caller{Destination: d, name: name, transport: &http.Transport{
		ForceAttemptHTTP2: true, MaxIdleConnsPerHost: inFlight, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 64 << 10,
		HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
	}}
	c.signingKey, _ = d.SigningKey() // Destination.Check has validated the secret
	c.Timeout = cmp.Or(d.Timeout, defaultCallTimeout)
	c.transport.TLSHandshakeTimeout = c.Timeout
	if !d.Direct {
		c.transport.Proxy = http.ProxyURL(proxy)
	}
	return c
}

// call sends one request, and returns at most maxResponseBytes+1 bytes of a 2xx response's body. A retryable error is a
// [*dispatcher.Failure].
func (c *caller) call(ctx context.Context, header http.Header, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	var connected atomic.Bool
	request, err := c.newRequest(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}), header, body)
	if err != nil {
		return nil, c.classifyTransportError(err, false)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, c.classifyTransportError(err, connected.Load())
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1))
	if response.StatusCode/100 != 2 {
		return nil, c.classifyStatus(response)
	} else if err != nil {
		return nil, c.classifyTransportError(err, true)
	}
	return reply, nil
}

func (c *caller) newRequest(ctx context.Context, header http.Header, body []byte) (*http.Request, error) {
	r, err := http.NewRequestWithContext(ctx, strings.ToUpper(cmp.Or(c.Method, http.MethodPost)), c.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("User-Agent", "Headgate")
	if user := r.URL.User; user != nil {
		password, _ := user.Password()
		r.SetBasicAuth(user.Username(), password)
	}
	for name, value := range c.Headers {
		r.Header.Set(name, strings.TrimSpace(value))
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	maps.Copy(r.Header, header)
	if len(c.signingKey) > 0 {
		id, now := header.Get("Idempotency-Key"), strconv.FormatInt(time.Now().Unix(), 10)
		mac := hmac.New(sha256.New, c.signingKey)
		fmt.Fprintf(mac, "%s.%s.%s", id, now, body)
		r.Header.Set("Webhook-Id", id)
		r.Header.Set("Webhook-Timestamp", now)
		r.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	return r, nil
}

// classifyStatus returns the error for a non-2xx response: an outage, an ambiguous failure or a permanent error. The
// response body is omitted because it may echo a secret.
func (c *caller) classifyStatus(response *http.Response) error {
	status := response.StatusCode
	failure := &dispatcher.Failure{
		Cause:      fmt.Errorf("destination %q answered %d %s", c.name, status, http.StatusText(status)),
		RetryAfter: parseRetryAfter(response.Header.Get("Retry-After")),
	}
	switch {
	case status < 400, slices.Contains([]int{401, 402, 405, 407, 408, 415, 421, 426, 429, 503, 511}, status):
	case status >= 500, slices.Contains([]int{403, 404, 409, 410, 423, 424, 425}, status):
		failure.Ambiguous = true
	default:
		return failure.Cause
	}
	return failure
}

// classifyTransportError returns the failure for a call that got no complete response. err is summarized, not quoted,
// because its text may contain the host name or response bytes.
func (c *caller) classifyTransportError(err error, connected bool) error {
	cause := "the connection broke, or the reply was not HTTP"
	if syscallErr, ok := errors.AsType[*os.SyscallError](err); ok {
		cause = syscallErr.Error()
	} else if _, ok := errors.AsType[*net.DNSError](err); ok {
		cause = "the host name was not found"
	} else if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		cause = fmt.Sprintf("no reply in %v", c.Timeout)
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		cause = "the server's certificate is expired, not trusted or for another host"
	} else if !connected {
		cause = "the TLS handshake failed, or the proxy refused"
	}
	return &dispatcher.Failure{Cause: fmt.Errorf("calling destination %q: %s", c.name, cause), Ambiguous: connected}
}

// parseRetryAfter converts a Retry-After header, in seconds or as a date, to a delay of at most maxRetryAfter.
func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second
	}
	date, _ := http.ParseTime(header) // an invalid date gives the zero time, and so no delay
	return min(max(time.Until(date), 0), maxRetryAfter)
}
