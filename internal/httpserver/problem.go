package httpserver

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"example.com/headgate/routes"
)

// defaultRetryAfter is the default Retry-After of a 429 or 503, in seconds.
const defaultRetryAfter = "5"

func newProblem(status int, format string, args ...any) *routes.Problem {
	return &routes.Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// newFaultProblem returns a problem with the given status that lists faults.
func newFaultProblem(status int, faults ...routes.Fault) *routes.Problem {
	p, _ := errors.AsType[*routes.Problem](routes.Invalid(faults...))
	p.Status, p.Title = status, http.StatusText(status)
	return p
}

// attributeToItem returns a copy of the Problem in err with each fault's Item set to item, or err itself if it has no
// Problem. It copies because a handler may return the same error value for many items.
func attributeToItem(err error, item int) error {
	p, ok := errors.AsType[*routes.Problem](err)
	if !ok {
		return err
	}
	faults := append([]routes.Fault(nil), p.Faults...)
	if len(faults) == 0 {
		faults = []routes.Fault{{Cause: p.Detail}}
	}
	for i := range faults {
		faults[i].Item = item
	}
	return newFaultProblem(p.Status, faults...)
}

// writeProblem sends p as the response. A positive wait replaces the default Retry-After.
func writeProblem(w http.ResponseWriter, p *routes.Problem, wait time.Duration) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	} else if p.Status == http.StatusServiceUnavailable || p.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", defaultRetryAfter)
	}
	w.WriteHeader(p.Status)
	// The encoder appends a newline. It fails only if the client has disconnected.
	_ = json.MarshalEncode(jsontext.NewEncoder(w, jsontext.AllowInvalidUTF8(true)), p)
}

// formatFieldPath turns /lines/0/sku into lines[0].sku.
func formatFieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.ParseUint(token, 10, 32); err == nil && path.Len() > 0 {
			path.WriteString("[" + token + "]")
		} else {
			path.WriteString("." + token)
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}
