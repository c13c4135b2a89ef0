package httpserver

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"example.com/headgate/internal/httpserver/auth"
	"example.com/headgate/internal/httpserver/jsonscan"
	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// maxPooledBytes is the size of the largest request whose buffers are reused.
const maxPooledBytes = 128 << 10

// exchange is the state of one request and its response. Exchanges are pooled so that their buffers are reused.
type exchange struct {
	server *Server
	buffers

	route          *compiledRoute
	streams        []string // the allowed streams, if the route declares none
	request        *http.Request
	params         map[string]string
	body           []byte                        // decompressed
	reservedBytes  int64                         // this request's share of Server.inFlight
	reply          routes.Reply                  // from the last call of the handler
	handlerRequest routes.Request[routes.Object] // passed to a transcoder, or copied for a typed handler

	object     routes.Object // scratch space for newObject, which must not allocate
	auth       auth.Attempt
	retryAfter time.Duration // when a rate limit will admit the request
	bodyLimit  int64

	items         []itemState                   // filled only if the route has item options
	optionRequest routes.Request[routes.Object] // passed to the dedupe key and stream selection functions

	idempotencyKey    requestmeta.Digest // valid if hasIdempotencyKey
	hasIdempotencyKey bool
	fingerprint       [fingerprintBytes]byte
	claimedKeys       []requestmeta.Digest
	metadata          requestmeta.RequestMetadata

	firstID     pipeline.ID // the id of the first of the eventCount events
	eventCount  int
	isDuplicate bool // an earlier request already stored the events
}

type buffers struct {
	wire      []byte // the body as sent
	scanner   jsonscan.Scanner
	emissions []pipeline.Emission
	encoded   []byte    // the concatenated output of the transcoder
	payloads  []payload // one range of encoded for each item
}

func (x *exchange) reset() {
	x.server.inFlight.Add(-x.reservedBytes)
	if x.reservedBytes > maxPooledBytes {
		x.buffers = buffers{}
	}
	clear(x.emissions)
	x.emissions = x.emissions[:0]
	*x = exchange{server: x.server, buffers: x.buffers}
}

func (x *exchange) serve(w http.ResponseWriter, e *endpoint, pathValues []string) {
	if err := x.process(w, e, pathValues); err != nil {
		p := x.toProblem(err)
		if p.Status == http.StatusUnauthorized {
			w.Header()["Www-Authenticate"] = auth.ListChallenges(x.route.schemes)
		} else if p.Status == http.StatusServiceUnavailable && x.route.lenientStatusCodes {
			p = newProblem(http.StatusTooManyRequests, "%s", p.Detail)
		}
		x.server.options.Observe(x.route.path, p.Status, 0)
		writeProblem(w, p, x.retryAfter)
		return
	}

	status, stored := x.getStatus(), x.eventCount
	if x.isDuplicate {
		stored = 0
	}
	x.server.options.Observe(x.route.path, status, stored)
	header := w.Header()
	if len(x.reply.Body) > 0 {
		header.Set("Content-Type", "application/json")
	}
	for name, values := range x.reply.Header {
		header[http.CanonicalHeaderKey(name)] = values
	}
	values := []string{strconv.Itoa(x.eventCount), ""} // one allocation for both headers
	if !x.route.isCall() {
		header["Headgate-Count"] = values[:1:1]
	}
	if x.eventCount > 0 {
		values[1] = x.firstID.String()
		header["Headgate-Id"] = values[1:]
	}
	w.WriteHeader(status)
	if len(x.reply.Body) > 0 {
		_, _ = w.Write(x.reply.Body) // fails only if the client has disconnected
	}
}

func (x *exchange) getStatus() int { return cmp.Or(x.reply.Status, x.route.getDefaultStatus()) }

func (r *compiledRoute) getDefaultStatus() int {
	if r.reply.Status != 0 {
		return r.reply.Status
	}
	if r.method == http.MethodGet || r.method == http.MethodHead || !r.storesEvents() {
		return http.StatusOK
	}
	return http.StatusCreated
}

// process checks access, reads the body, calls the handler, and then runs the query or stores the emissions.
func (x *exchange) process(w http.ResponseWriter, e *endpoint, pathValues []string) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
		if len(x.claimedKeys) > 0 {
			x.server.options.Keys.Release(x.claimedKeys)
		}
	}()
	if x.params, err = e.parseParams(x.request.URL, pathValues); err != nil {
		return err
	}
	if err = x.route.checkAccess(w.Header(), x.request); err != nil {
		return err
	}
	if err = x.receiveBody(); err != nil {
		return err
	}
	if x.route.storesEvents() {
		if isDuplicate, err := x.findIdempotentResponse(); isDuplicate || err != nil {
			return err
		}
	}
	x.reply = x.route.reply
	switch err = x.route.handle(x); {
	case err == nil && x.route.isQuery():
		return x.runQuery()
	case err != nil || x.isRejectedByHandler() || x.route.isCall():
		return err
	}
	return x.store()
}

// receiveBody authenticates the caller, applies the quotas and reads the body. If authentication needs the body, the
// quotas are applied after it is read, so that unauthenticated requests do not consume them.
func (x *exchange) receiveBody() error {
	x.bodyLimit = cmp.Or(x.route.quota.Body, x.server.options.Limits.Body)
	if x.route.hasAuth() {
		x.auth.Request, x.auth.KeySets = x.request, &x.server.keySets
		if err := x.auth.Authenticate(x.route.schemes); err != nil {
			return err
		}
	}
	first, second := (*exchange).applyQuotas, (*exchange).readBody
	if x.auth.NeedsBody() {
		first, second = second, first
	}
	if err := first(x); err != nil {
		return err
	}
	return second(x)
}

// addReply validates the result of one handler call, appends its emissions, and makes it the response.
func (x *exchange) addReply(reply routes.Reply, err error) error {
	switch {
	case err != nil:
		return err
	case reply.Status != 0 && (reply.Status < 200 || reply.Status > 599):
		return fmt.Errorf("the handler replied with status %d", reply.Status)
	case len(x.emissions)+len(reply.Emissions) > x.server.options.Limits.Emissions:
		return x.newTooManyEventsError()
	}
	x.reply = x.route.withDefaults(reply)
	if x.isRejectedByHandler() {
		x.emissions = nil
		return nil
	}
	for _, emission := range reply.Emissions {
		if !x.isStreamAllowed(emission.Stream) {
			return fmt.Errorf("the handler emitted on the undeclared stream %q", emission.Stream)
		}
	}
	x.emissions = append(x.emissions, reply.Emissions...)
	return nil
}

// isRejectedByHandler reports whether the handler replied with a status of 400 or above.
func (x *exchange) isRejectedByHandler() bool { return x.reply.Status >= 400 }

func (x *exchange) newTooManyEventsError() error {
	return newProblem(http.StatusRequestEntityTooLarge,
		"the request is past the limit of %d events; send it in parts", x.server.options.Limits.Emissions)
}

func (x *exchange) isStreamAllowed(stream string) bool {
	if len(x.route.streams) == 0 {
		return slices.Contains(x.streams, stream)
	}
	return slices.ContainsFunc(x.route.streams, func(s pipeline.Schema) bool { return s.Name == stream })
}

// toProblem returns the Problem that err wraps. It logs any other error, and returns a generic 500.
func (x *exchange) toProblem(err error) *routes.Problem {
	if p, ok := errors.AsType[*routes.Problem](err); ok && p.Status >= 400 && p.Status <= 599 {
		return p
	}
	logger := x.server.options.Logger
	if parent := getTraceParent(x.request); parent != "" {
		logger = logger.With("traceparent", parent)
	}
	logger.Error("request failed", "route", x.route.String(), "error", err)
	return newProblem(http.StatusInternalServerError, "the request failed; the server's log has the cause")
}
