package httpserver

import (
	"net/http"

	"example.com/headgate/internal/httpserver/auth"
	"example.com/headgate/internal/problem"
)

// forwardingHeaders are the headers that show that a request came through a proxy or a tunnel.
var forwardingHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip", "Via"}

// checkAccess returns a 403 if the request's Origin is not allowed, or if the route is private and the request is not
// local. Listening on loopback is not enough: a web page can post to a loopback address, using DNS rebinding if
// necessary, and a reverse proxy can forward external requests to a loopback listener.
func (r *compiledRoute) checkAccess(reply http.Header, request *http.Request) error {
	if origin := request.Header["Origin"]; len(origin) > 0 {
		if err := r.allowOrigin(reply, origin[0]); err != nil {
			return err
		}
	}
	if r.public || r.hasAuth() {
		return nil
	}
	for _, name := range forwardingHeaders {
		if _, ok := request.Header[name]; ok {
			return newProblem(http.StatusForbidden, "this route is not public, and the request was forwarded (it has %s)", name)
		}
	}
	if !auth.IsLoopback(request.Host) {
		return newProblem(http.StatusForbidden, "this route is not public, and Host %q is not loopback", problem.Truncate(request.Host))
	}
	return nil
}
