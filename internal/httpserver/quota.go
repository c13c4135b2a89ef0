package httpserver

import (
	"cmp"
	"math"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"example.com/headgate/routes"
)

const (
	// maxLimiters is the capacity of the LRU cache of rate limiters. An evicted caller restarts with a full token
	// bucket.
	maxLimiters = 100_000
)

// limiterKey identifies a rate limiter. Limiters belong to the server, so a reload resets only those whose quota
// changed.
type limiterKey struct {
	route, caller string
	quota         routes.Quota
}

// applyQuotas applies the authenticated caller's body limit and rate limit, and then the route's rate limit.
func (x *exchange) applyQuotas() error {
	if quotas := x.route.callerQuotas; quotas != nil {
		callerQuota, defaultQuota := quotas[x.auth.Caller.Name], quotas[routes.EachCaller]
		if callerQuota.Rate == 0 {
			callerQuota.Rate, callerQuota.Burst = defaultQuota.Rate, defaultQuota.Burst
		}
		if x.bodyLimit = cmp.Or(callerQuota.Body, defaultQuota.Body, x.bodyLimit); int64(len(x.body)) > x.bodyLimit {
			return x.newBodyTooLargeError()
		}
		caller := x.auth.Caller.Scheme + " " + x.auth.Caller.Name
		if x.auth.Caller.Name == "" {
			address := x.server.GetClientAddress(x.request)
			network, _ := address.Prefix(min(address.BitLen(), 64)) // one IPv6 host has a whole /64
			caller = network.String()
		}
		if err := x.takeToken(caller, callerQuota, "this caller"); err != nil {
			return err
		}
	}
	return x.takeToken("", x.route.quota, "this route")
}

// takeToken takes one token from the limiter for caller and q, or returns a 429 that names subject.
func (x *exchange) takeToken(caller string, q routes.Quota, subject string) error {
	if q.Rate == 0 {
		return nil
	}
	key := limiterKey{x.route.String(), caller, q}
	limiter, known := x.server.limiters.Get(key)
	if !known {
		limiter = rate.NewLimiter(rate.Limit(q.Rate), cmp.Or(q.Burst, int(math.Ceil(min(q.Rate, math.MaxInt32)))))
		if first, known, _ := x.server.limiters.PeekOrAdd(key, limiter); known {
			limiter = first
		}
	}
	if limiter.Allow() {
		return nil
	}
	p := newProblem(http.StatusTooManyRequests, "event not stored: %s is past its limit of %g requests a second", subject, q.Rate)
	x.retryAfter = max(time.Second, time.Duration((1-limiter.Tokens())/q.Rate*float64(time.Second)))
	return p
}

// GetClientAddress returns the client's IP address. Starting from the peer address, it walks X-Forwarded-For from right
// to left while the current address is a trusted proxy.
func (s *Server) GetClientAddress(r *http.Request) netip.Addr {
	address := parseAddress(r.RemoteAddr)
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header["X-Forwarded-For"], ","), ",")) {
		forwardedFor := parseAddress(strings.TrimSpace(hop))
		if !forwardedFor.IsValid() || !slices.ContainsFunc(s.options.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(address) }) {
			break
		}
		address = forwardedFor
	}
	return address
}

func parseAddress(text string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr().Unmap().WithZone("")
	}
	address, _ := netip.ParseAddr(text)
	return address.Unmap().WithZone("")
}
