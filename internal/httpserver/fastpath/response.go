package fastpath

import (
	"bytes"
	"cmp"
	"net/http"
	"strconv"
	"time"
)

// responseBuffer is an [http.ResponseWriter] that buffers the response until the handler returns.
type responseBuffer struct {
	header http.Header
	status int
	body   []byte
	wire   bytes.Buffer
}

// framingHeaders are written by finish, and ignored if the handler sets them.
var framingHeaders = map[string]bool{"Content-Length": true, "Transfer-Encoding": true, "Connection": true, "Date": true}

func (r *responseBuffer) Header() http.Header { return r.header }

func (r *responseBuffer) WriteHeader(status int) { r.status = cmp.Or(r.status, status) }

func (r *responseBuffer) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	r.body = append(r.body, p...)
	return len(p), nil
}

// finish returns the serialized response, and resets r for the next request.
func (r *responseBuffer) finish(closeConnection bool) []byte {
	r.WriteHeader(http.StatusOK)
	r.wire.Reset()
	b := strconv.AppendInt(append(r.wire.AvailableBuffer(), "HTTP/1.1 "...), int64(r.status), 10)
	b = append(append(b, ' '), http.StatusText(r.status)...)
	b = time.Now().UTC().AppendFormat(append(b, "\r\nDate: "...), http.TimeFormat)
	if r.status == http.StatusNoContent || r.status == http.StatusNotModified {
		r.body = nil
	} else {
		b = strconv.AppendInt(append(b, "\r\nContent-Length: "...), int64(len(r.body)), 10)
	}
	if closeConnection {
		b = append(b, "\r\nConnection: close"...)
	}
	r.wire.Write(append(b, "\r\n"...))
	_ = r.header.WriteSubset(&r.wire, framingHeaders) // writing to a bytes.Buffer cannot fail
	r.wire.WriteString("\r\n")
	r.wire.Write(r.body)
	wire := r.wire.Bytes()
	if clear(r.header); len(wire) > maxRequestBytes {
		r.wire = bytes.Buffer{}
	}
	r.status, r.body = 0, nil
	return wire
}
