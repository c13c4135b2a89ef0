package admin

import (
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"example.com/headgate/internal/console"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/value"
	"example.com/headgate/routes"
)

const (
	maxBodyBytes = 1 << 20
	// streamType is the Accept header with which a client gets progress lines before the result.
	streamType = "application/x-ndjson"
)

// streamLine is one line of a streamed reply.
type streamLine[Out any] struct {
	Progress *[2]uint64      `json:"progress,omitzero"` // done, total
	Result   *Out            `json:"result,omitzero"`
	Problem  *routes.Problem `json:"problem,omitzero"`
}

// NewServer returns the server for the admin port, which listens on address. It writes that address and the token to
// the data directory dir, for clients.
func NewServer(g *gateway.Gateway, dir string, address net.Addr) (*http.Server, error) {
	token, err := writeEndpointFiles(dir, address)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", NewMetricsHandler(g))
	mux.Handle("GET /", console.Handler())
	for _, o := range operations {
		name, _, _, _ := o.describe()
		mux.HandleFunc("POST /api/"+name, func(w http.ResponseWriter, r *http.Request) {
			if p := authorize(r, token); p != nil {
				writeResponse(w, p.Status, p)
			} else {
				serveOperation(g, o, w, r)
			}
		})
	}
	return &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}, err
}

// authorize checks the bearer token. It also rejects any Host name but localhost, which prevents DNS rebinding.
func authorize(r *http.Request, token string) *routes.Problem {
	host := (&url.URL{Host: r.Host}).Hostname()
	if _, err := netip.ParseAddr(host); err != nil && !strings.EqualFold(host, "localhost") {
		return newProblem(http.StatusForbidden, "the admin API answers only to localhost or an IP address")
	}
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
		return newProblem(http.StatusUnauthorized, "send the data directory's admin.token as a bearer token")
	}
	return nil
}

func serveOperation(g *gateway.Gateway, o anyOperation, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		writeResponse(w, http.StatusBadRequest, newProblem(http.StatusBadRequest, err.Error()))
		return
	}
	if r.Header.Get("Accept") == streamType {
		streamOperation(r.Context(), g, o, body, w)
	} else if result, err := o.do(r.Context(), g, body); err != nil {
		p := toProblem(err)
		writeResponse(w, p.Status, p)
	} else {
		writeResponse(w, http.StatusOK, result)
	}
}

func streamOperation(ctx context.Context, g *gateway.Gateway, o anyOperation, body []byte, w http.ResponseWriter) {
	w.Header().Set("Content-Type", streamType)
	result, err := o.do(operation.WithProgress(ctx, func(done, total uint64) {
		writeJSONLine(w, streamLine[any]{Progress: &[2]uint64{done, total}})
		_ = http.NewResponseController(w).Flush() // it fails only when the client has gone
	}), g, body)
	if err != nil {
		writeJSONLine(w, streamLine[any]{Problem: toProblem(err)})
	} else {
		writeJSONLine(w, streamLine[any]{Result: &result})
	}
}

func newProblem(status int, detail string) *routes.Problem {
	return &routes.Problem{Title: http.StatusText(status), Status: status, Detail: strings.ToValidUTF8(detail, "?")}
}

func toProblem(err error) *routes.Problem {
	if errors.As(err, new(operation.RequestError)) {
		return newProblem(http.StatusBadRequest, err.Error())
	}
	return newProblem(http.StatusInternalServerError, err.Error())
}

func writeResponse(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", map[bool]string{true: "application/json", false: "application/problem+json"}[status == http.StatusOK])
	w.WriteHeader(status)
	writeJSONLine(w, value)
}

func writeJSONLine(w io.Writer, v any) {
	encoded, err := value.AppendJSON(nil, v)
	if err != nil {
		panic(err) // net/http logs the panic and aborts the response
	}
	_, _ = w.Write(append(encoded, '\n')) // it fails only when the client has gone
}
