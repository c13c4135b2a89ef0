package admin

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"slices"
	"sync/atomic"
	"time"

	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/suggest"
	"example.com/headgate/pipeline"
	"example.com/headgate/wal"
)

const (
	tapDuration     = time.Second
	maxTapped       = 1000
	maxTappedBytes  = 64 << 10
	defaultTapLimit = 20
)

// TapRequest samples a stream for one second.
type TapRequest struct {
	Stream   string `json:"stream" validate:"required"`
	Topology string `json:"topology,omitempty" doc:"The topology whose bolt emits it. Absent for a stream in the log."`
	Limit    int    `json:"limit,omitzero" doc:"The most tuples: 20 if not given, and 1,000 at most."`
}

// TapResult holds the first tuples of the sampled second.
type TapResult struct {
	Tuples []TappedTuple `json:"tuples"`
	More   bool          `json:"more,omitzero" doc:"There were others."`
}

// TappedTuple is one sampled tuple.
type TappedTuple struct {
	Entry    string         `json:"entry"`
	Received time.Time      `json:"received"`
	Payload  jsontext.Value `json:"payload" doc:"Past 64 KiB, the start of its JSON as text."`
}

// sampler collects tuples up to the capacity of its channel, and never blocks a sender.
type sampler struct {
	tuples chan TappedTuple
	seen   atomic.Int64
}

func (s *sampler) offer(entry pipeline.ID, received time.Time, payload func() ([]byte, error)) {
	if s.seen.Load() > int64(cap(s.tuples)) || s.seen.Add(1) > int64(cap(s.tuples)) {
		return
	}
	text, err := payload()
	if err != nil || len(text) > maxTappedBytes {
		text, _ = jsontext.AppendQuote(nil, text[:min(len(text), maxTappedBytes)]) // this replaces a truncated character
	}
	s.tuples <- TappedTuple{entry.String(), received.UTC(), slices.Clone(text)}
}

// tapStream watches a stream for a second.
func tapStream(ctx context.Context, g *gateway.Gateway, request TapRequest) (sample TapResult, err error) {
	t, err := findTappedTopology(g, request)
	if err != nil {
		return sample, err
	}
	ctx, cancel := context.WithTimeout(ctx, tapDuration)
	defer cancel()
	s := &sampler{tuples: make(chan TappedTuple, min(max(cmp.Or(request.Limit, defaultTapLimit), 1), maxTapped))}
	if t != nil {
		defer t.Watch(func(tuple *pipeline.Tuple) {
			if tuple.Schema().Name == request.Stream {
				s.offer(tuple.EntryID(), tuple.Received(), tuple.JSON)
			}
		})()
	}
	// Read the log directly, so that a tap also shows entries that a stopped topology is not reading.
	for next := g.Log.End(); t == nil && err == nil && ctx.Err() == nil && s.seen.Load() <= int64(cap(s.tuples)); {
		next, err = g.Log.Read(ctx, next, func(e wal.Entry) {
			if e.Stream == request.Stream {
				s.offer(e.ID, time.UnixMicro(e.Received), func() ([]byte, error) { return e.Payload, nil })
			}
		})
	}
	<-ctx.Done()
	for len(s.tuples) > 0 {
		sample.Tuples = append(sample.Tuples, <-s.tuples)
	}
	sample.More = s.seen.Load() > int64(cap(s.tuples))
	return sample, nil
}

// findTappedTopology returns the topology that emits the requested stream, or nil for a stream in the log.
func findTappedTopology(g *gateway.Gateway, request TapRequest) (*engine.Topology, error) {
	d := g.Deployment()
	if !g.Runners.IsStarted() {
		return nil, operation.Reject("no gateway is running; gateway log dump shows what its log holds")
	} else if request.Topology == "" && deployment.HasStream(deployment.ListLogStreams(d.Config), request.Stream) {
		return nil, nil
	}
	var found []*engine.Topology
	var names []string
	for _, t := range d.ListTopologies() {
		if request.Topology == "" || request.Topology == t.Spec().Name {
			if names = append(names, t.Streams()...); slices.Contains(t.Streams(), request.Stream) {
				found = append(found, t)
			}
		}
	}
	switch len(found) {
	case 0:
		return nil, operation.Reject("there is no stream %q%s", request.Stream, suggest.Among(request.Stream, names))
	case 1:
		return found[0], nil
	}
	return nil, operation.Reject("several topologies have a stream %q; say which, such as %q", request.Stream, found[0].Spec().Name)
}
