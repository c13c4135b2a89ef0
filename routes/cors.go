package routes

import (
	"fmt"
	"net/url"
	"strings"
)

// CORS allows requests from web pages of these origins, such as https://shop.example. "*" allows any origin.
func (r *Route) CORS(origins ...string) *Route {
	for _, origin := range origins {
		origin = strings.ToLower(strings.TrimSuffix(strings.TrimSpace(origin), "/"))
		u, err := url.Parse(origin)
		if origin != "*" && (err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*")) {
			r.addError(fmt.Errorf(`cors: %q is neither an origin, such as https://shop.example, nor "*"`, origin))
		} else if port := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]; port != "" {
			origin = strings.TrimSuffix(origin, port) // browsers omit the default port
		}
		r.spec().Origins = append(r.spec().Origins, origin)
	}
	return r
}
