package httpserver

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/httpserver/auth"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// compiledRoute is a [routes.Route] in the form that the request path uses. It does not change once it is compiled.
type compiledRoute struct {
	method, path string
	summary      string
	streams      []pipeline.Schema
	zone         *time.Location
	query        *routes.QueryOptions
	paramValues  map[string][]string

	// Access control and quotas.
	public       bool
	schemes      []auth.Scheme
	origins      []string
	quota        routes.Quota
	callerQuotas map[string]routes.Quota

	// Options that apply to each item.
	schema            *itemSchema
	redactor          *redactor
	dedupeKey         func(*routes.Request[routes.Object]) ([]byte, error)
	dedupeIsJSON      bool
	dedupePath        string // the path of the dedupe key, if the key is a plain field
	dedupePeriod      time.Duration
	selectStream      func(*routes.Request[routes.Object]) (string, error)
	deadLetterInvalid bool

	// Options that apply to the whole request.
	idempotencyPeriod  time.Duration
	keptHeaders        []string
	reply              routes.Reply
	lenientStatusCodes bool

	// The types that OpenAPI describes.
	bodyType   reflect.Type
	resultType reflect.Type            // set only for a route from NewCallRoute
	content    map[string]reflect.Type // set only with unwrapper

	handle        func(*exchange) error // turns the body into emissions and a reply
	hasJSONItems  bool                  // the body consists of JSON items
	transcoder    routes.Transcoder
	unwrapper     routes.Unwrapper
	newRequest    func(template *routes.Request[routes.Object]) (request, body any)
	callHandler   func(ctx context.Context, request any) (routes.Reply, error)
	decodeOptions json.Options
	validator     *bodyValidator
}

// compileRoute builds the authentication schemes, validators and redactor of declared. Its error lists each invalid option.
func compileRoute(declared *routes.Route) (*compiledRoute, error) {
	spec := handle.Pointer(declared)
	r := &compiledRoute{
		method: spec.Method, path: spec.Path, summary: spec.Summary, streams: spec.Streams,
		public: spec.Public, zone: spec.Zone, query: spec.Query, paramValues: spec.ParamValues,
		origins: spec.Origins, quota: spec.Quota, callerQuotas: spec.CallerQuotas, dedupeKey: spec.DedupeKey, dedupeIsJSON: spec.DedupeIsJSON,
		dedupePath: spec.DedupePath, dedupePeriod: spec.DedupePeriod, selectStream: spec.SelectStream, deadLetterInvalid: spec.DeadLetterInvalid,
		idempotencyPeriod: spec.IdempotencyPeriod, keptHeaders: spec.KeptHeaders, reply: spec.DefaultReply, lenientStatusCodes: spec.LenientStatusCodes,
		bodyType: spec.BodyType, resultType: spec.ResultType, content: spec.Content, transcoder: spec.Transcoder,
		unwrapper: spec.Unwrapper, newRequest: spec.NewRequest, callHandler: spec.CallHandler,
	}
	errs := []error{r.selectHandleFunc(spec.RawBody), spec.Err}
	var err error
	if spec.Auth != nil {
		r.schemes, err = auth.NewSchemes(*spec.Auth)
		errs = append(errs, err)
	}
	if spec.JSONSchema != nil {
		r.schema, err = compileSchema(*spec.JSONSchema)
		errs = append(errs, err)
	}
	for _, redaction := range spec.Redactions {
		r.redactor = cmp.Or(r.redactor, new(redactor))
		errs = append(errs, r.redactor.addRules(redaction))
	}
	for _, name := range r.keptHeaders {
		errs = append(errs, checkKeptHeader(name))
	}
	if r.isQuery() && (r.query.Timeout < 0 || r.query.Timeout > replyTimeout) {
		errs = append(errs, fmt.Errorf("a query's timeout is at most %v", replyTimeout))
	}
	return r, errors.Join(errs...)
}

// selectHandleFunc sets r.handle for the route's kind of handler and, if the body is decoded, compiles its validation rules.
func (r *compiledRoute) selectHandleFunc(rawBody bool) (err error) {
	switch {
	case r.newRequest == nil:
		r.handle, r.hasJSONItems = (*exchange).handleTranscoded, true
		return nil
	case r.isCall():
		r.handle = (*exchange).handleCall
	case rawBody || r.bodyType == reflect.TypeFor[routes.NoBody]():
		r.handle = (*exchange).handleUndecoded
		return nil
	default:
		r.handle, r.hasJSONItems = (*exchange).handleTyped, true
	}
	r.decodeOptions = newDecodeOptions(r.zone)
	r.validator, err = newBodyValidator(r.bodyType)
	return err
}

func (r *compiledRoute) hasAuth() bool { return len(r.schemes) > 0 }
func (r *compiledRoute) isQuery() bool { return r.query != nil }
func (r *compiledRoute) isCall() bool  { return r.resultType != nil }

// storesEvents reports whether the route's requests go to the log.
func (r *compiledRoute) storesEvents() bool { return !r.isQuery() && !r.isCall() }

func (r *compiledRoute) hasScheme(name string) bool {
	return slices.ContainsFunc(r.schemes, func(s auth.Scheme) bool { return s.Name == name })
}

func (r *compiledRoute) withDefaults(reply routes.Reply) routes.Reply {
	if reply.Status = cmp.Or(reply.Status, r.reply.Status); reply.Header == nil {
		reply.Header = r.reply.Header
	}
	if reply.Body == nil && reply.Status < 400 {
		reply.Body = r.reply.Body
	}
	return reply
}

// String returns the method and the path, as in "POST /orders".
func (r *compiledRoute) String() string { return r.method + " " + r.path }
