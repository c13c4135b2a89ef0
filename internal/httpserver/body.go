package httpserver

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/headgate/internal/problem"
	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/routes"
)

// readBody reads, authenticates and decompresses the body into x.body. It decompresses only after the whole body has
// arrived, so that a stalled client holds no decompressor and reserves only the bytes that it has sent.
func (x *exchange) readBody() (err error) {
	if x.request.ContentLength > x.bodyLimit {
		return x.newBodyTooLargeError()
	}
	if x.wire, err = x.readAll(x.wire[:0], x.request.Body); err != nil {
		if errors.Is(err, os.ErrDeadlineExceeded) && x.server.connections.wasEvicted(x.request) {
			return newProblem(http.StatusServiceUnavailable, "event not stored: the server is at its limit of connections")
		} else if errors.Is(err, os.ErrDeadlineExceeded) {
			return newProblem(http.StatusRequestTimeout, "the body did not arrive within the limit of %v", x.server.options.Limits.BodyTimeout)
		}
		return toReadError(err, "the body was cut short")
	}
	if x.auth.NeedsBody() {
		digest := func(signature []byte) requestmeta.Digest { return x.digestKey("signature", signature) }
		if err := x.auth.VerifyWireBody(x.wire, digest); err != nil {
			return err
		}
	}
	x.body = x.wire
	if codings := x.request.Header["Content-Encoding"]; len(codings) > 0 && len(x.wire) > 0 {
		x.body, err = x.decompress(strings.ToLower(strings.Join(codings, ", ")))
	}
	if err == nil {
		err = x.auth.VerifyBody(x.GetText)
	}
	return err
}

// readAll appends all of r to dst. It grows the buffer and reserves in-flight bytes as data arrives, and does not trust
// Content-Length for either.
func (x *exchange) readAll(dst []byte, r io.Reader) ([]byte, error) {
	for {
		if len(dst) == cap(dst) {
			size := max(2*len(dst), 1024)
			if contentLength := x.request.ContentLength; contentLength >= int64(len(dst)) && contentLength < int64(size) && len(dst) > 0 {
				size = int(contentLength) + 1 // one extra byte for the read that returns EOF
			}
			dst = append(make([]byte, 0, size), dst...)
		}
		n, err := r.Read(dst[len(dst):cap(dst)])
		if dst = dst[:len(dst)+n]; int64(len(dst)) > x.bodyLimit {
			return nil, x.newBodyTooLargeError()
		}
		if err := x.reserveBytes(n); err != nil {
			return nil, err
		}
		if err == io.EOF {
			return dst, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// reserveBytes counts n more bytes against Limits.InFlight until the request ends, and returns a 503 if the limit is
// exceeded. The only request in flight is exempt, because otherwise no retry of it could succeed.
func (x *exchange) reserveBytes(n int) error {
	limit := x.server.options.Limits.InFlight
	x.reservedBytes += int64(n)
	if all := x.server.inFlight.Add(int64(n)); n > 0 && all > limit && all > x.reservedBytes {
		return newProblem(http.StatusServiceUnavailable,
			"event not stored: the requests in flight are at their limit of %s", humanize.IBytes(uint64(limit)))
	}
	return nil
}

func (x *exchange) newBodyTooLargeError() error {
	return newProblem(http.StatusRequestEntityTooLarge,
		"the body is past the limit of %s; send it in parts", humanize.IBytes(uint64(x.bodyLimit)))
}

// toReadError converts a read error to a 400 that starts with description, unless err already wraps a Problem.
func toReadError(err error, description string) error {
	if p, ok := errors.AsType[*routes.Problem](err); ok {
		return p
	}
	return newProblem(http.StatusBadRequest, "%s: %s", description, problem.Truncate(err.Error()))
}

// GetText returns the body converted to UTF-8, or an error if the Content-Type does not allow JSON.
func (x *exchange) GetText() ([]byte, error) {
	charset, err := parseCharset(x.request.Header["Content-Type"])
	if err != nil {
		return nil, err
	}
	hasUTF16BOM := len(x.body) > 0 && x.body[0] >= 0xFE
	if charset == encoding.Nop && !hasUTF16BOM {
		return x.body, nil
	}
	text, err := x.readAll(nil, transform.NewReader(bytes.NewReader(x.body), unicode.BOMOverride(charset.NewDecoder())))
	if err != nil {
		return nil, toReadError(err, "the body is not valid in its charset")
	}
	// A decoder replaces invalid input with U+FFFD. Reject that character unless the client really sent it.
	sent := func(spelling string) bool { return bytes.Contains(x.body, []byte(spelling)) }
	if bytes.Contains(text, []byte("\uFFFD")) && !slices.ContainsFunc([]string{"\uFFFD", "\xFF\xFD", "\xFD\xFF"}, sent) {
		return nil, newProblem(http.StatusBadRequest, "the body is not valid in its charset")
	}
	return text, nil
}

// parseCharset returns the charset of contentType, or a 415 if the type cannot hold JSON. For UTF-8 it returns
// [encoding.Nop], because the JSON scanner validates UTF-8.
func parseCharset(contentType []string) (encoding.Encoding, error) {
	if len(contentType) == 0 || contentType[0] == "" || contentType[0] == "application/json" {
		return encoding.Nop, nil
	}
	first, _, _ := strings.Cut(contentType[0], ",") // some clients join duplicate headers with a comma
	kind, params, _ := mime.ParseMediaType(first)   // an unparsable type is "", which is rejected below
	if !strings.Contains(kind, "json") && !strings.HasPrefix(kind, "text/") &&
		kind != "application/x-www-form-urlencoded" && kind != "application/octet-stream" {
		return nil, newProblem(http.StatusUnsupportedMediaType,
			"this route takes JSON, not %q; send it as application/json", problem.Truncate(contentType[0]))
	}
	if params["charset"] == "" {
		return encoding.Nop, nil
	}
	charset, err := htmlindex.Get(params["charset"])
	if err != nil {
		return nil, newProblem(http.StatusUnsupportedMediaType, "the charset %q is not supported; send UTF-8", problem.Truncate(params["charset"]))
	}
	if charset == unicode.UTF8 {
		return encoding.Nop, nil
	}
	return charset, nil
}
