package httpserver

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/headgate/internal/problem"
	"example.com/headgate/routes"
)

const (
	healthPath = "/healthz"
	readyPath  = "/readyz"
)

var (
	// formatSuffixes are the suffixes that a final ".{format}" matches.
	formatSuffixes = []string{".json", ".ndjson", ""}

	methodSyntax  = regexp.MustCompile(`^[A-Z][A-Z_-]*$`)
	literalSyntax = regexp.MustCompile(`^[\w.~@+=,$-]*$`)
	paramSyntax   = regexp.MustCompile(`\{(\w+)\}`)
)

// endpoint is one path of a route. A route whose path ends in ".{format}" may have several.
type endpoint struct {
	route           *compiledRoute
	path            string            // with {name} for each parameter
	paramNames      []string          // in order of appearance in path
	hasFormatSuffix bool              // the last parameter may end in one of formatSuffixes
	fixedParams     map[string]string // parameters with a constant value, such as format for /orders.json
}

// getAnonymousPath returns the path with each parameter replaced by {}, so that conflicting paths compare equal.
func (e *endpoint) getAnonymousPath() string { return paramSyntax.ReplaceAllString(e.path, "{}") }

// getRouterPattern returns the path in Echo's syntax, with :name for each parameter.
func (e *endpoint) getRouterPattern() string { return paramSyntax.ReplaceAllString(e.path, ":$1") }

// compileRoutes returns the endpoints of all declared routes. Its error lists every invalid or conflicting route.
func compileRoutes(declared []*routes.Route) ([]endpoint, error) {
	var all []endpoint
	var errs []error
	owners := map[string]string{"GET " + healthPath: "the health check", "GET " + readyPath: "the readiness check"}
	for _, r := range declared {
		endpoints, err := compileEndpoints(r)
		for _, e := range endpoints {
			shape := e.route.method + " " + e.getAnonymousPath()
			if other, ok := owners[shape]; ok {
				err = fmt.Errorf("%s already answers %s", other, e.path)
			}
			owners[shape] = "route " + r.String()
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("route %s: %w", r, err))
		}
		all = append(all, endpoints...)
	}
	return all, errors.Join(errs...)
}

// compileEndpoints compiles a route, checks its method and path, and returns its endpoints.
func compileEndpoints(declared *routes.Route) ([]endpoint, error) {
	r, err := compileRoute(declared)
	switch {
	case err != nil:
		return nil, err
	case r.checkOptions() != nil:
		return nil, r.checkOptions()
	case r.isQuery() && len(r.streams) == 0:
		return nil, errors.New("a query route must declare its stream, with Emits")
	case !methodSyntax.MatchString(r.method):
		return nil, errors.New("the method must be a word in capitals, such as POST")
	case !strings.HasPrefix(r.path, "/"):
		return nil, errors.New(`the path must start with "/"`)
	}
	base, formats := strings.CutSuffix(r.path, ".{format}")
	var names []string
	for segment := range strings.SplitSeq(base, "/") {
		if match := paramSyntax.FindStringSubmatch(segment); match != nil && match[0] == segment {
			if slices.Contains(names, match[1]) || formats && match[1] == "format" {
				return nil, fmt.Errorf("the path has %s twice", segment)
			}
			names = append(names, match[1])
		} else if !literalSyntax.MatchString(segment) {
			return nil, fmt.Errorf("%q is neither plain text nor a parameter such as {id}; only .{format}, at the end, may share a segment", segment)
		}
	}
	if !formats || strings.HasSuffix(base, "}") {
		return []endpoint{{route: r, path: base, paramNames: names, hasFormatSuffix: formats}}, nil
	}
	var endpoints []endpoint
	for _, suffix := range formatSuffixes {
		fixed := map[string]string{"format": getFormatName(suffix)}
		endpoints = append(endpoints, endpoint{route: r, path: base + suffix, paramNames: names, fixedParams: fixed})
	}
	return endpoints, nil
}

func getFormatName(suffix string) string {
	if suffix == "" {
		return "json"
	}
	return suffix[1:]
}

// parseParams unescapes and validates the values that the router matched in u, and returns them by parameter name.
func (e *endpoint) parseParams(u *url.URL, values []string) (map[string]string, error) {
	if len(e.paramNames) == 0 {
		return e.fixedParams, nil
	}
	params := map[string]string{}
	maps.Copy(params, e.fixedParams)
	for i, name := range e.paramNames {
		value := values[i]
		if e.hasFormatSuffix && i == len(e.paramNames)-1 {
			suffix := formatSuffixes[slices.IndexFunc(formatSuffixes, func(s string) bool { return strings.HasSuffix(value, s) })]
			value, params["format"] = strings.TrimSuffix(value, suffix), getFormatName(suffix)
		}
		if value == "" || strings.Contains(value, "/") { // Echo lets the last parameter match across slashes
			return nil, newNotFoundError(u)
		}
		var err error
		if u.RawPath != "" { // the router matches the escaped path only if RawPath is set
			value, err = url.PathUnescape(value)
		}
		if err != nil || !utf8.ValidString(value) {
			return nil, newProblem(http.StatusBadRequest, "{%s} in the path is not valid UTF-8", name)
		}
		if values := e.route.paramValues[name]; values != nil && !slices.Contains(values, value) {
			return nil, newNotFoundError(u)
		}
		params[name] = value
	}
	return params, nil
}

func newNotFoundError(u *url.URL) *routes.Problem {
	return newProblem(http.StatusNotFound, "no route answers %s", problem.Truncate(u.EscapedPath()))
}
