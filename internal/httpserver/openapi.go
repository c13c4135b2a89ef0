package httpserver

import (
	"cmp"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/headgate/internal/openapi"
	"example.com/headgate/internal/schemagen"
	"example.com/headgate/routes"
)

type node = openapi.Node

var nonAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]+`)

// errorResponses describes the error statuses that any route can return. Each becomes a shared OpenAPI response.
var errorResponses = map[int]string{
	http.StatusBadRequest:            "The body is empty, cut short, nested too deeply or not JSON.",
	http.StatusForbidden:             "The request came from a web page that cors does not list, or from afar to a route that is not public.",
	http.StatusNotFound:              "A parameter in the path is empty or unknown.",
	http.StatusConflict:              "An earlier request with this Idempotency-Key is still being stored.",
	http.StatusRequestTimeout:        "The body came too slowly.",
	http.StatusRequestEntityTooLarge: "The body has too many bytes or events.",
	http.StatusUnsupportedMediaType:  "The content type, charset or encoding is not supported.",
	http.StatusUnprocessableEntity:   "Some item is not valid, or the Idempotency-Key was used for another request. Nothing was stored.",
	http.StatusServiceUnavailable:    "The server cannot take events now. Try again after Retry-After.",
}

// OpenAPI describes the routes, from their own types, as an OpenAPI 3.1 document in YAML.
// The same routes always give the same bytes.
func OpenAPI(declared []*routes.Route) ([]byte, error) {
	endpoints, err := compileRoutes(declared)
	if err != nil {
		return nil, err
	}
	s := schemagen.NewRegistry()
	responses := newSharedResponses(s)
	paths := map[string]node{
		healthPath: describeProbe("Answers while the process is up"),
		readyPath:  describeProbe("Answers 200 while events are being accepted"),
	}
	components := node{"responses": responses, "parameters": sharedParameters}
	schemes := node{}
	for _, e := range endpoints {
		for _, scheme := range e.route.schemes {
			schemes[scheme.Name], components["securitySchemes"] = scheme.OpenAPI, schemes
		}
		if paths[e.path] == nil {
			paths[e.path] = node{}
		}
		paths[e.path][getOperationKey(e.route.method)] = e.describeOperation(s)
	}
	for _, group := range groupPreflightEndpoints(endpoints) {
		paths[group[0].path]["options"] = node{"summary": "The CORS preflight", "parameters": group[0].describePathParameters(), "responses": node{
			"204": node{"description": "The page may send."}, "403": newResponseRef(getResponseName(http.StatusForbidden)),
			"404": newResponseRef(getResponseName(http.StatusNotFound)),
		}}
	}
	components["schemas"] = s.Components()
	return openapi.Encode("Headgate", "A request is accepted or refused whole, and a 2xx means that its events are on disk.",
		paths, components)
}

// getOperationKey returns the OpenAPI key for method, which is an "x-" extension for a nonstandard method.
func getOperationKey(method string) string {
	key := strings.ToLower(method)
	if slices.Contains([]string{"get", "put", "post", "delete", "options", "head", "patch", "trace"}, key) {
		return key
	}
	return "x-" + key
}

func getResponseName(status int) string {
	return nonAlphanumeric.ReplaceAllString(http.StatusText(status), "")
}

func newResponseRef(name string) node { return node{"$ref": "#/components/responses/" + name} }

func newProblemResponse(s *schemagen.Registry, description string) node {
	return node{"description": description, "content": node{"application/problem+json": node{"schema": s.Generate(reflect.TypeFor[routes.Problem]())}}}
}

var sharedParameters = node{
	"IdempotencyKey": node{"name": "Idempotency-Key", "in": "header", "schema": node{"type": "string", "minLength": 1, "maxLength": maxKeyBytes},
		"description": "A repeat with the same key gets the first reply again, and stores nothing."},
	"TraceParent": node{"name": "traceparent", "in": "header", "schema": node{"type": "string"},
		"description": "W3C trace context, which follows the events into logs and HTTP calls. One that is not valid is ignored."},
}

func newStoredResponse() node {
	count := func(description string) node {
		return node{"description": description, "schema": node{"type": "integer"}}
	}
	return node{"description": "The events are on disk.", "headers": node{
		"Headgate-Id":         node{"description": "The first event's id, if there was one.", "schema": node{"type": "string", "format": "uuid"}},
		"Headgate-Count":      count("The number of events."),
		"Headgate-Duplicates": count("The number of items that were stored before, if any were."),
		"Headgate-Rejected":   count("The number of items that became dead letters, if any did."),
		"Idempotent-Replayed": node{"description": "This is the reply to an earlier request.", "schema": node{"type": "boolean"}},
	}}
}

// describeSuccess returns the OpenAPI response for a request that was stored.
func (r *compiledRoute) describeSuccess(s *schemagen.Registry) node {
	if !r.deadLetterInvalid && len(r.reply.Body) == 0 {
		return newResponseRef("Stored")
	}
	response, body := newStoredResponse(), node{}
	if r.deadLetterInvalid {
		body["schema"] = node{"properties": node{"rejected": s.Generate(reflect.TypeFor[[]routes.Fault]())}}
	}
	// A route with no default reply body returns a body only when it rejects an item.
	response["content"] = node{cmp.Or(r.reply.Header.Get("Content-Type"), "application/json"): body}
	return response
}

func (e *endpoint) describePathParameters() []node {
	parameters := []node{}
	for _, name := range e.paramNames {
		schema := node{"type": "string", "minLength": 1}
		if values := e.route.paramValues[name]; values != nil {
			schema["enum"] = values
		}
		parameters = append(parameters, node{"name": name, "in": "path", "required": true, "schema": schema})
	}
	return parameters
}

// describeItem describes one item: by the route's JSON Schema, or else by its type.
func (r *compiledRoute) describeItem(s *schemagen.Registry) any {
	if r.schema != nil {
		name := strings.Trim(nonAlphanumeric.ReplaceAllString(r.String(), "_"), "_")
		at := "#/components/schemas/" + name
		s.Components()[name] = relocateSchema(r.schema.document, at)
		return node{"type": "object", "$ref": at}
	}
	if item := s.Generate(r.bodyType); len(item) > 0 {
		return item
	}
	return node{"type": "object"}
}

func newSharedResponses(s *schemagen.Registry) node {
	responses := node{
		"Other":  newProblemResponse(s, "The handler refused the request, or failed."),
		"Stored": newStoredResponse(),
	}
	for status, description := range errorResponses {
		responses[getResponseName(status)] = newProblemResponse(s, description)
	}
	return responses
}

func describeProbe(summary string) node {
	return node{"get": node{"summary": summary, "responses": node{
		"200": node{"description": "Yes.", "content": node{"text/plain": node{"schema": node{"type": "string"}}}},
		"503": newResponseRef(getResponseName(http.StatusServiceUnavailable)),
	}}}
}

func (e *endpoint) describeOperation(s *schemagen.Registry) node {
	responses := node{strconv.Itoa(e.route.getDefaultStatus()): e.route.describeSuccess(s), "default": newResponseRef("Other")}
	for status := range errorResponses {
		responses[strconv.Itoa(status)] = newResponseRef(getResponseName(status))
	}
	if e.route.isQuery() {
		responses["200"] = node{"description": "The topology's result.", "content": node{"application/json": node{"schema": node{}}}}
		responses["504"] = newProblemResponse(s, "The query had no answer by its deadline.")
	}
	if e.route.isCall() {
		responses["200"] = node{"description": "The result.", "content": node{"application/json": node{"schema": s.Generate(e.route.resultType)}}}
		delete(responses, "409")
	}
	operation := node{"responses": responses}
	if e.route.summary != "" {
		operation["summary"] = e.route.summary
	}
	parameters := append(e.describePathParameters(), node{"$ref": "#/components/parameters/TraceParent"})
	if e.route.storesEvents() && !e.route.lenientStatusCodes {
		parameters = append(parameters, node{"$ref": "#/components/parameters/IdempotencyKey"})
	}
	operation["parameters"] = parameters
	var security []node
	for _, scheme := range e.route.schemes {
		security = append(security, node{scheme.Name: []string{}})
		operation["security"], responses["401"] = security, newProblemResponse(s, "The credentials are missing, wrong or expired.")
	}
	if e.route.lenientStatusCodes || e.route.quota.Rate > 0 || e.route.callerQuotas != nil {
		responses["429"] = newProblemResponse(s, "There are too many requests. Try again after Retry-After.")
	}

	switch t := e.route.bodyType; {
	case e.route.content != nil:
		content := node{}
		for _, kind := range slices.Sorted(maps.Keys(e.route.content)) {
			content[kind] = node{"schema": s.Generate(e.route.content[kind])}
		}
		operation["requestBody"] = node{"content": content}
	case e.route.isCall():
		operation["requestBody"] = node{"required": true, "content": node{"application/json": node{"schema": s.Generate(t)}}}
	case t == reflect.TypeFor[routes.NoBody]():
	case t == reflect.TypeFor[[]byte]():
		operation["requestBody"] = node{"content": node{"*/*": node{}}}
	default:
		item := e.route.describeItem(s)
		operation["requestBody"] = node{"required": true, "content": node{
			"application/json":     node{"schema": node{"oneOf": []any{item, node{"type": "array", "items": item}}}},
			"application/x-ndjson": node{"schema": item},
		}}
	}
	return operation
}
