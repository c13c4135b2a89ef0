package consumers

import (
	"encoding/json/jsontext"
	"time"
)

// Path returns the URL path of a consumer's request, which is open, ack, fail or watch.
func Path(consumer, request string) string { return "/consumers/" + consumer + "/" + request }

// The limits on a request's batch size and wait. The validate tags of the request types repeat these values.
const (
	MaxBatch = 10_000
	MaxWait  = 30 * time.Second
)

// Open is the request that leases entries.
type Open struct {
	Client string  `json:"client" validate:"required,max=200" doc:"A name that no other client of the consumer has."`
	Max    int     `json:"max,omitzero" validate:"gte=0,lte=10000" doc:"The most entries to lease: 100 if not given. A batch also ends at 4 MiB."`
	Wait   float64 `json:"wait,omitzero" validate:"gte=0,lte=30" doc:"How many seconds to wait while no entry is available."`
}

// Batch is the answer to an [Open].
type Batch struct {
	Entries []Entry `json:"entries" validate:"required"`
	Timeout float64 `json:"timeout,omitzero" doc:"The lease's duration in seconds."`
}

// Entry is an entry as a client gets it.
type Entry struct {
	ID       string         `json:"id" validate:"required" doc:"The same on every attempt."`
	Stream   string         `json:"stream" validate:"required"`
	Received time.Time      `json:"received" validate:"required"`
	Attempt  int            `json:"attempt" validate:"required" doc:"From 1, and from 1 again after a restart."`
	Meta     jsontext.Value `json:"meta,omitzero" doc:"The request metadata that the route stored, such as caller and headers."`
	Payload  jsontext.Value `json:"payload" validate:"required"`
}

// Ack is the request that marks entries as processed, regardless of which client now leases them.
type Ack struct {
	IDs []string `json:"ids" validate:"required,max=10000"`
}

// Fail is the request that returns entries for a retry. Ids that are not leased to Client are ignored.
type Fail struct {
	Client    string   `json:"client" validate:"required,max=200"`
	IDs       []string `json:"ids" validate:"required,max=10000"`
	Error     string   `json:"error,omitzero" doc:"The cause, shown in the status and in dead letters. The first 1,000 characters are kept."`
	Permanent bool     `json:"permanent,omitzero" doc:"The entries can never succeed, and become dead letters at once."`
}

// Settled is the answer to an [Ack] or a [Fail].
type Settled struct {
	Count int `json:"count" validate:"required" doc:"How many of the ids the request applied to. The others are ignored."`
}

// Watch is a long poll that leases nothing. A client that closes the connection during a Watch or a waiting [Open]
// loses its leases.
type Watch struct {
	Client string  `json:"client" validate:"required,max=200"`
	Wait   float64 `json:"wait,omitzero" validate:"gte=0,lte=30" doc:"How many seconds to wait: 30 if not given."`
}

func secondsToDuration(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }
