package httpserver

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

const (
	maxHeaderBytes = 32 << 10
	// maxStreams and maxReceiveBufferBytes limit the concurrent requests and the unread bytes of one HTTP/2 connection.
	maxStreams            = 100
	maxReceiveBufferBytes = 256 << 10
	// maxDepth is well below the JSON library's limit of 10,000, because a payload adds nesting around an item.
	maxDepth = 1000
	// replyTimeout is the time allowed after BodyTimeout for storing a request and writing its response.
	replyTimeout = time.Minute
)

// Limits bounds the resources that clients can consume in a [Server]. A zero field takes its value from
// [DefaultLimits].
type Limits struct {
	// Body is the maximum body size in bytes, both as sent and decompressed. A larger body gets 413.
	Body int64
	// Emissions is the maximum number of items, and of emissions, in a request. A request with more gets 413.
	Emissions int
	// Depth is the maximum nesting depth of an item. A deeper item gets 400.
	Depth int
	// InFlight is the maximum total of body bytes that concurrent requests have received. A request that exceeds it
	// gets 503.
	InFlight int64
	// Connections is the maximum number of open connections. At the limit, a new connection evicts one that has been
	// idle or in the same request for a second, or gets 503 if there is none.
	Connections int
	// HeaderTimeout is the time allowed for reading a request's headers, after which the connection is closed.
	HeaderTimeout time.Duration
	// BodyTimeout is the time allowed for reading a whole request. A slower request gets 408.
	BodyTimeout time.Duration
	// IdleTimeout is the time allowed between requests, after which the connection is closed.
	IdleTimeout time.Duration
}

// DefaultLimits returns the limits that apply unless others are set.
func DefaultLimits() Limits {
	return Limits{
		Body:          8 << 20,
		Emissions:     10_000,
		Depth:         128,
		InFlight:      16 << 20,
		Connections:   4096,
		HeaderTimeout: 10 * time.Second,
		BodyTimeout:   time.Minute,
		IdleTimeout:   2 * time.Minute,
	}
}

func (l Limits) withDefaults() (Limits, error) {
	d := DefaultLimits()
	err := errors.Join(
		setDefault("body", &l.Body, d.Body),
		setDefault("emissions", &l.Emissions, d.Emissions),
		setDefault("depth", &l.Depth, d.Depth),
		setDefault("bytes in flight", &l.InFlight, d.InFlight),
		setDefault("connections", &l.Connections, d.Connections),
		setDefault("header time", &l.HeaderTimeout, d.HeaderTimeout),
		setDefault("body time", &l.BodyTimeout, d.BodyTimeout),
		setDefault("idle time", &l.IdleTimeout, d.IdleTimeout),
	)
	if l.Depth > maxDepth {
		err = errors.Join(err, fmt.Errorf("the limit on depth is %d; it can be at most %d", l.Depth, maxDepth))
	}
	return l, err
}

func setDefault[N ~int | ~int64](name string, limit *N, fallback N) error {
	if *limit < 0 {
		return fmt.Errorf("the limit on %s is %v; it must be above zero", name, *limit)
	}
	*limit = cmp.Or(*limit, fallback)
	return nil
}
