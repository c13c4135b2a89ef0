// Package consumers lets external programs lease entries over HTTP, with the requests open, ack, fail and watch.
//
// A consumer is a topology of one manual bolt, which holds each tuple until a client acks it. A consumer therefore has
// a topology's cursor, dead letters and operator commands. Its routes are served with the gateway's other routes.
package consumers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"example.com/headgate/internal/httpserver"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

const (
	// defaultTimeout exceeds Storm's default of 30 seconds, so that Storm times a tuple out first.
	defaultTimeout  = time.Minute
	defaultAttempts = 10
	// maxBodyBytes is twice the size of the ids of the largest batch.
	maxBodyBytes = 1 << 20
)

// validName matches names that are valid both as a topology name and as a URL path segment.
var validName = regexp.MustCompile(`^\w[\w-]{0,63}$`)

// Options configures a consumer.
type Options struct {
	Streams []string
	// Tokens are the accepted bearer tokens. There are several only during a rotation.
	Tokens []string
	// Timeout is how long an entry may be pending.
	Timeout time.Duration
	// Attempts is how many failures attributed to an entry make it a dead letter.
	Attempts int
}

// Set keeps each consumer's queue from one configuration to the next, because a reload replaces every route but not
// every topology. The zero value is ready to use.
type Set struct{ queues sync.Map }

// Declare returns a consumer's topology and routes. It does not affect a running consumer of the same name.
func (s *Set) Declare(name string, o Options) (spec pipeline.Spec, consumerRoutes []*routes.Route, err error) {
	o.Timeout, o.Attempts = cmp.Or(o.Timeout, defaultTimeout), cmp.Or(o.Attempts, defaultAttempts)
	switch {
	case !validName.MatchString(name):
		return spec, nil, errors.New("the name is part of a URL path, so it must be 1 to 64 ASCII letters, digits, _ and -")
	case len(o.Streams) == 0 || len(o.Tokens) == 0:
		return spec, nil, errors.New("`from` (the streams to read) and `token` are required")
	case o.Timeout < 100*time.Millisecond || o.Timeout > 24*time.Hour:
		return spec, nil, fmt.Errorf("timeout must be from 100ms to 24h, not %v", o.Timeout)
	case o.Attempts < 1:
		return spec, nil, fmt.Errorf("attempts must be at least 1, not %d", o.Attempts)
	}
	stored, _ := s.queues.LoadOrStore(name, new(queue))
	q := stored.(*queue)
	consumerRoutes = []*routes.Route{
		httpserver.NewCallRoute(Path(name, "open"), q.open).Summary("Leases entries, and waits for some if there are none"),
		httpserver.NewCallRoute(Path(name, "ack"), q.ack).Summary("Says that entries are done"),
		httpserver.NewCallRoute(Path(name, "fail"), q.fail).Summary("Gives pending entries back"),
		httpserver.NewCallRoute(Path(name, "watch"), q.watch).Summary("Only waits, so that a client that dies is noticed at once"),
	}
	for _, r := range consumerRoutes {
		err = httpserver.CheckRoute(r.Auth(routes.Auth{Bearer: routes.Secrets{"": o.Tokens}}).Limit(routes.Quota{Body: maxBodyBytes}))
	}
	bolt := pipeline.BoltSpec{Name: "lease", Use: "consumer", Bolt: q.newBolt(o)}
	for _, stream := range o.Streams {
		bolt.From = append(bolt.From, pipeline.Input{Stream: pipeline.Schema{Name: stream}})
	}
	return pipeline.Spec{Name: name, Bolts: []pipeline.BoltSpec{bolt}}, consumerRoutes, err
}

func (q *queue) newBolt(o Options) pipeline.BoltFunc {
	return func(d *pipeline.Declaration) (pipeline.Executor, error) {
		d.Untimed() // an entry's timeout runs only while it is leased
		d.OnReplay(pipeline.Never)
		return pipeline.Open(func(task *pipeline.Task) (pipeline.Executor, error) {
			l := q.attachTask(task, o)
			task.OnClose(func() { q.detachTask(l) })
			task.OnTick(time.Second, func() error { task.SetOutage(q.getOutage(l)); return nil })
			return pipeline.Manual(func(_ context.Context, t *pipeline.Tuple, _ *pipeline.Task) error { return q.add(l, t) }), nil
		}), nil
	}
}
