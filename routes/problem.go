package routes

import (
	"net/http"
	"strconv"
	"strings"

	"example.com/headgate/internal/problem"
)

// Problem is an error response, sent as an RFC 9457 problem document.
type Problem struct {
	Title  string  `json:"title" validate:"required" doc:"The name of the status."`
	Status int     `json:"status" validate:"required"`
	Detail string  `json:"detail" validate:"required" doc:"What was wrong."`
	Faults []Fault `json:"errors,omitempty" doc:"The first 20 faults in the body."`
}

// Fault is one validation error in a request body.
type Fault struct {
	Item  int    `json:"item,omitzero" doc:"The item's place in the body, from 1."`
	Field string `json:"field,omitzero" doc:"The path to the field, such as lines[0].sku."`
	Cause string `json:"cause" validate:"required"`
}

// Error returns an error with which a handler rejects the whole request. The client gets status, which must be from 400
// to 599, and message. A handler's error that does not wrap a [Problem] is logged, and the client gets a generic 500.
func Error(status int, message string) error {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: message}
}

// Invalid returns an error with which a handler rejects the whole request with 422. The server sets each fault's Item.
func Invalid(faults ...Fault) error {
	listed := make([]Fault, min(len(faults), problem.MaxFaults))
	lines := make([]string, len(listed))
	for i := range listed {
		listed[i] = Fault{faults[i].Item, problem.Truncate(faults[i].Field), problem.Truncate(faults[i].Cause)}
		lines[i] = listed[i].String()
	}
	const status = http.StatusUnprocessableEntity
	return &Problem{Title: http.StatusText(status), Status: status, Detail: strings.Join(lines, "; "), Faults: listed}
}

// Error returns the detail.
func (p *Problem) Error() string { return p.Detail }

// String returns the fault as it reads in a problem's detail.
func (f Fault) String() string {
	text := f.Cause
	if f.Field != "" {
		text = f.Field + ": " + text
	}
	if f.Item > 0 {
		text = "item " + strconv.Itoa(f.Item) + ": " + text
	}
	return text
}
