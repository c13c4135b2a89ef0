package httpserver

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"

	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// store appends one batch to the log: the emissions that are not duplicates, the rejected items, and the request
// metadata if there is any.
func (x *exchange) store() (err error) {
	var keys []requestmeta.Key
	if x.eventCount = len(x.emissions); x.route.hasItemOptions() {
		if keys, err = x.filterDuplicates(); err != nil {
			return err
		}
	}
	if x.hasIdempotencyKey || len(x.auth.Signatures) > 0 {
		keys = x.withRequestKeys(keys, encodeResponse(x.fingerprint, x.getStatus(), x.eventCount, x.reply))
	}
	if x.metadata.Keys = keys; len(x.emissions) > 0 {
		x.metadata.Meta = x.encodeMeta()
	}
	return x.appendToLog()
}

// appendToLog appends x.emissions and x.metadata to the log, and adds the metadata's keys to the index.
func (x *exchange) appendToLog() (err error) {
	if x.metadata.EntryCount = len(x.emissions); len(x.metadata.Keys)+len(x.metadata.Meta) > 0 {
		x.emissions = append(x.emissions, pipeline.Emission{Stream: requestmeta.Stream, Value: &x.metadata})
	}
	switch {
	case len(x.metadata.Keys) > 0:
		x.firstID, err = x.server.options.Keys.Add(x.metadata.Keys, x.appendEmissions)
	case len(x.emissions) > 0:
		x.firstID, err = x.appendEmissions()
	}
	return x.toStoreProblem(err)
}

func (x *exchange) appendEmissions() (pipeline.ID, error) {
	return x.server.options.Appender.Append(x.request.Context(), x.emissions)
}

// toStoreProblem maps an error from the log or the key index to the response that the client gets.
func (x *exchange) toStoreProblem(err error) error {
	switch ctx := x.request.Context(); {
	case err == nil:
		return nil
	case pipeline.IsOutage(err):
		return newProblem(http.StatusServiceUnavailable, "event not stored: %v", err)
	case pipeline.IsPermanent(err):
		return newProblem(http.StatusRequestEntityTooLarge, "%v", err)
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return newProblem(http.StatusServiceUnavailable, "the connection closed before the event was known to be stored")
	}
	return fmt.Errorf("storing the emissions: %w", err)
}

// filterDuplicates removes the emissions of duplicate items from x.emissions, applies each item's selected stream, and
// appends a [Rejection] for each invalid item. It returns the dedupe keys of the new items.
func (x *exchange) filterDuplicates() (keys []requestmeta.Key, err error) {
	if err := x.markDuplicates(); err != nil {
		return nil, err
	}
	expires, duplicates := computeExpiry(x.route.dedupePeriod), 0
	emitted, kept := x.emissions, x.emissions[:0]
	addEmissions := func(state *itemState, emissions ...pipeline.Emission) {
		if state.hasKey {
			keys = append(keys, requestmeta.Key{Digest: state.key, Expires: expires, First: len(kept), Count: len(emissions)})
		}
		kept = append(kept, emissions...)
	}
	for i := range x.items {
		state := &x.items[i]
		itemEmissions := emitted[:state.emissionCount]
		switch emitted = emitted[state.emissionCount:]; {
		case state.faults != nil:
		case state.duplicate:
			duplicates++
		default:
			for j := 0; j < len(itemEmissions) && state.stream != ""; j++ {
				itemEmissions[j].Stream = state.stream
			}
			addEmissions(state, itemEmissions...)
		}
	}
	x.eventCount = len(kept)
	var rejected []routes.Fault
	for i := range x.items {
		if state := &x.items[i]; state.faults != nil {
			if rejected = append(rejected, state.faults[0]); !state.duplicate {
				addEmissions(state, Rejections.Emit(Rejection{x.route.String(), newFaultProblem(http.StatusUnprocessableEntity, state.faults...).Detail, state.json}))
			}
		}
	}
	x.emissions = kept
	x.reportSkippedItems(duplicates, rejected)
	return keys, nil
}

// markDuplicates marks each item whose key is already stored, or appears earlier in the request.
func (x *exchange) markDuplicates() error {
	if x.route.dedupeKey == nil {
		return nil
	}
	var digests []requestmeta.Digest
	var owners []*itemState
	seen := make(map[requestmeta.Digest]bool, len(x.items))
	for i := range x.items {
		if state := &x.items[i]; state.hasKey {
			if state.duplicate = seen[state.key]; !state.duplicate {
				seen[state.key], digests, owners = true, append(digests, state.key), append(owners, state)
				if state.format1Key != (requestmeta.Digest{}) {
					digests, owners = append(digests, state.format1Key), append(owners, state)
				}
			}
		}
	}
	if len(digests) == 0 {
		return nil
	}
	return x.claimKeys(digests, http.StatusServiceUnavailable, func(i int, _ pipeline.ID, _ []byte) { owners[i].duplicate = true })
}

// reportSkippedItems adds the duplicate and rejected counts to the response headers, and the rejected items' faults to
// its body.
func (x *exchange) reportSkippedItems(duplicates int, rejected []routes.Fault) {
	if duplicates+len(rejected) == 0 {
		return
	}
	header := http.Header{}
	maps.Copy(header, x.reply.Header) // the handler's map may be shared between requests
	if x.reply.Header = header; duplicates > 0 {
		header.Set("Headgate-Duplicates", strconv.Itoa(duplicates))
	}
	if len(rejected) == 0 {
		return
	}
	header.Set("Headgate-Rejected", strconv.Itoa(len(rejected)))
	body := struct {
		HandlerBody jsontext.Value `json:",embed"`
		Rejected    []routes.Fault `json:"rejected"`
	}{bytes.TrimSpace(x.reply.Body), rejected}
	// Marshal fails if the handler's body is not a JSON object. That body is then sent without the list.
	if merged, err := json.Marshal(body, jsontext.AllowInvalidUTF8(true)); err == nil {
		x.reply.Body = merged
	}
}
