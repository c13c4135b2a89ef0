package routes

import (
	"cmp"
	"time"
)

const defaultQueryTimeout = 10 * time.Second

// QueryOptions configures a query route.
type QueryOptions struct {
	Timeout time.Duration `json:"timeout,omitzero" validate:"gte=0,lte=1m" help:"How long a query may run before it gets 504: 10s if not given, 1m at most."`
	List    bool          `json:"list,omitzero" validate:"omitempty" help:"Reply with a list even when there is exactly one result."`
}

// Query makes the route a synchronous query, like Storm's DRPC. The handler's single emission is not logged, and runs
// through the topology that reads its stream. The response is what the last bolt emits: a single value, or else a list.
// The route must declare its streams with [Route.Emits].
func (r *Route) Query(options QueryOptions) *Route {
	options.Timeout = cmp.Or(options.Timeout, defaultQueryTimeout)
	r.spec().Query = &options
	return r
}
