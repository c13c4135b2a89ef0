package routes

import (
	"cmp"
	"errors"
)

// EachCaller is the name for [Route.LimitCaller] that sets the default quota of each caller.
const EachCaller = "*"

// Quota limits the requests of a route or of a caller. A zero field sets no limit.
type Quota struct {
	// Body is the maximum body size in bytes. It overrides limits.body in headgate.yaml.
	Body int64
	// Rate is the maximum number of requests per second. Requests above it get 429.
	Rate float64
	// Burst is the number of requests allowed at once. The default is Rate, rounded up.
	Burst int
}

// Limit sets the quota that all callers share. Requests that fail authentication do not count against it.
func (r *Route) Limit(q Quota) *Route {
	q.Body = cmp.Or(q.Body, r.spec().Quota.Body)
	r.spec().Quota = r.checkQuota(q)
	return r
}

// LimitCaller sets the quota of the caller with this name. Callers with no name are identified by IP address.
func (r *Route) LimitCaller(name string, q Quota) *Route {
	if r.spec().CallerQuotas == nil {
		r.spec().CallerQuotas = map[string]Quota{}
	}
	r.spec().CallerQuotas[name] = r.checkQuota(q)
	return r
}

func (r *Route) checkQuota(q Quota) Quota {
	if q.Body < 0 || q.Rate < 0 || q.Burst < 0 || q.Burst > 0 && q.Rate == 0 {
		r.addError(errors.New("a limit cannot be negative, and a burst needs a rate"))
	}
	return q
}
