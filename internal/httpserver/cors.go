package httpserver

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"example.com/headgate/internal/problem"
)

const exposedHeaders = "Headgate-Id, Headgate-Count, Headgate-Duplicates, Headgate-Rejected, Idempotent-Replayed, Retry-After"

// allowOrigin sets the CORS headers that let a page read the response, even an error. It returns a 403 if origin is not
// allowed.
func (r *compiledRoute) allowOrigin(reply http.Header, origin string) error {
	switch {
	case origin != "*" && slices.Contains(r.origins, origin):
		reply.Set("Access-Control-Allow-Origin", origin)
		reply.Set("Access-Control-Allow-Credentials", "true") // navigator.sendBeacon always sends credentials
	case slices.Contains(r.origins, "*"):
		reply.Set("Access-Control-Allow-Origin", "*")
	case len(r.origins) == 0:
		return newProblem(http.StatusForbidden, "this route takes no requests from web pages, and this one has Origin %q", problem.Truncate(origin))
	default:
		return newProblem(http.StatusForbidden, "this route's cors does not list the Origin %q", problem.Truncate(origin))
	}
	reply.Set("Access-Control-Expose-Headers", exposedHeaders)
	reply.Set("Vary", "Origin")
	return nil
}

// groupPreflightEndpoints groups the endpoints that allow CORS by path. It omits paths that have their own OPTIONS
// route.
func groupPreflightEndpoints(endpoints []endpoint) map[string][]*endpoint {
	byPattern := map[string][]*endpoint{}
	for i := range endpoints {
		if e := &endpoints[i]; len(e.route.origins) > 0 {
			byPattern[e.getAnonymousPath()] = append(byPattern[e.getAnonymousPath()], e)
		}
	}
	for _, e := range endpoints {
		if e.route.method == http.MethodOptions {
			delete(byPattern, e.getAnonymousPath())
		}
	}
	return byPattern
}

// newPreflightHandler returns the CORS preflight handler for endpoints that share a path. It does not authenticate,
// because browsers send no credentials in a preflight.
func (s *Server) newPreflightHandler(endpoints []*endpoint) echo.HandlerFunc {
	return func(c echo.Context) error {
		requestHeader, reply := c.Request().Header, c.Response().Header()
		i := slices.IndexFunc(endpoints, func(e *endpoint) bool { return e.route.method == requestHeader.Get("Access-Control-Request-Method") })
		route := endpoints[max(i, 0)].route
		if allowed := i >= 0 && route.allowOrigin(reply, requestHeader.Get("Origin")) == nil; !allowed {
			s.options.Observe(route.path, http.StatusForbidden, 0)
			writeProblem(c.Response(), newProblem(http.StatusForbidden, "cors does not allow this method from this Origin"), 0)
			return nil
		}
		reply.Set("Access-Control-Allow-Methods", route.method)
		reply["Access-Control-Allow-Headers"] = requestHeader["Access-Control-Request-Headers"]
		reply.Set("Access-Control-Max-Age", "7200")
		s.options.Observe(route.path, http.StatusNoContent, 0)
		return c.NoContent(http.StatusNoContent)
	}
}
