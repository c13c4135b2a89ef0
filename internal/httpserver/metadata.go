package httpserver

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"

	"example.com/headgate/internal/httpserver/auth"
)

// maxTraceState is the length of tracestate, in bytes, that the W3C standard requires to be propagated.
const maxTraceState = 512

// checkKeptHeader returns an error if the header with this canonical name must not be stored with entries.
func checkKeptHeader(name string) error {
	if !httpguts.ValidHeaderFieldName(name) || strings.Contains(name, ".") {
		return fmt.Errorf("%q is not the name of a header that can be kept", name)
	} else if auth.IsCredentialHeader(name) {
		return fmt.Errorf("the header %s holds a secret, and cannot be kept", name)
	}
	return nil
}

// encodeMeta returns the JSON object whose fields tuples read under "meta.", or nil if it would be empty.
func (x *exchange) encodeMeta() []byte {
	parent := getTraceParent(x.request)
	if parent == "" && x.auth.Caller.Name == "" && len(x.route.keptHeaders) == 0 {
		return nil
	}
	m := struct {
		Caller      string            `json:"caller,omitempty"`
		TraceParent string            `json:"traceparent,omitempty"`
		TraceState  string            `json:"tracestate,omitempty"`
		Headers     map[string]string `json:"headers,omitempty"`
	}{Caller: x.auth.Caller.Name, TraceParent: parent, Headers: map[string]string{}}
	if state := strings.Join(x.request.Header["Tracestate"], ","); parent != "" && len(state) <= maxTraceState {
		m.TraceState = state
	}
	for _, name := range x.route.keptHeaders {
		if value, sent := x.getHeader(name); sent {
			m.Headers[strings.ToLower(name)] = value
		}
	}
	encoded, _ := json.Marshal(m, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // marshaling strings cannot fail
	if len(encoded) == len("{}") {
		return nil
	}
	return encoded
}

// getHeader returns the comma-joined values of a request header, and whether the header was sent.
func (x *exchange) getHeader(name string) (value string, sent bool) {
	if strings.EqualFold(name, "Host") {
		return x.request.Host, true
	}
	values := x.request.Header.Values(name)
	return strings.ToValidUTF8(strings.Join(values, ", "), "\uFFFD"), len(values) > 0
}

var traceParentSyntax = regexp.MustCompile(`^[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-[\da-f]{2}$`)

// getTraceParent returns the W3C traceparent header, or "" if it is missing or invalid.
func getTraceParent(r *http.Request) string {
	values := r.Header["Traceparent"]
	if len(values) != 1 {
		return ""
	}
	parent := strings.ToLower(values[0])
	ids := traceParentSyntax.FindStringSubmatch(parent)
	if ids == nil || strings.HasPrefix(parent, "ff") || strings.Trim(ids[1], "0") == "" || strings.Trim(ids[2], "0") == "" {
		return ""
	}
	return parent
}
