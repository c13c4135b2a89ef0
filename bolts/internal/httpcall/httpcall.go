// Package httpcall implements the http bolt, which sends each tuple to a destination.
package httpcall

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"example.com/headgate/bolts/internal/dispatcher"
	"example.com/headgate/bolts/internal/tuplefields"
	"example.com/headgate/internal/resource"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

const (
	defaultInFlight = 16
	// parkInterval is how often stuck calls are parked. Parking lets a stateful topology checkpoint and send later
	// tuples, whose outcomes show whether the stuck call or the destination is at fault.
	parkInterval = 250 * time.Millisecond
)

// Options holds the properties of [example.com/headgate/bolts.HTTP], which documents each field.
type Options struct {
	Destination string
	Into        string
	InFlight    int
}

// Declare validates h against d, declares the output streams, and returns the executor.
func Declare(d *pipeline.Declaration, h Options) (pipeline.Executor, error) {
	destination, err := pipeline.Resource[resource.Destination](d, h.Destination)
	if err != nil {
		return nil, err
	}
	h.InFlight = cmp.Or(h.InFlight, defaultInFlight)
	b := &httpBolt{Options: h, caller: newCaller(h.Destination, destination, d.Proxy(), h.InFlight), keyFields: map[string][]string{}}
	for i, input := range d.Inputs {
		if g := d.Grouping(i); g.Kind != pipeline.PartialKey {
			b.keyFields[input.Name] = g.Fields
		}
	}
	fields := d.Fields()
	if h.Into != "" && len(fields) > 0 {
		fields = slices.DeleteFunc(slices.Clone(fields), func(f pipeline.Field) bool { return f.Name == h.Into })
		fields = append(fields, pipeline.Field{Name: h.Into})
	}
	d.Output(fields...)
	d.OnReplay(pipeline.Call)
	d.Untimed() // each call has its own timeout, and tuples must not time out during an outage
	return pipeline.Open(b.open), nil
}

// httpBolt is the state that all tasks of one HTTP bolt share.
type httpBolt struct {
	Options
	caller    *caller
	keyFields map[string][]string // the fields that order the calls, by stream
	health    dispatcher.Health
}

func (b *httpBolt) open(task *pipeline.Task) (pipeline.Executor, error) {
	calls := dispatcher.New(task.Context(), b.InFlight, &b.health, task.Logger())
	task.OnClose(b.caller.transport.CloseIdleConnections)
	task.OnClose(calls.Wait)
	task.OnTick(parkInterval, func() error { calls.ReportStuck(); return nil })
	return pipeline.Manual(func(_ context.Context, t *pipeline.Tuple, task *pipeline.Task) error {
		call, err := b.newCall(t, task)
		if err == nil {
			calls.Add(call)
		}
		return err
	}), nil
}

func (b *httpBolt) newCall(t *pipeline.Tuple, task *pipeline.Task) (*dispatcher.Call, error) {
	body, err := t.JSON()
	if err != nil {
		return nil, err
	}
	var key value.KeyEncoder
	for _, v := range tuplefields.AppendValues(nil, t, b.keyFields[t.Schema().Name]) {
		if err := key.Add(v); err != nil {
			return nil, err
		}
	}
	var record pipeline.Record
	if b.Into != "" {
		record = t.Record()
	}
	header := http.Header{"Idempotency-Key": {t.ID().String()}}
	if parent, state := t.Trace(); parent != "" {
		if header.Set("Traceparent", parent); state != "" {
			header.Set("Tracestate", state)
		}
	}
	var result any = t
	return &dispatcher.Call{
		Key: string(key.Bytes),
		Send: func(ctx context.Context) error {
			reply, err := b.caller.call(ctx, header, body)
			if err == nil && b.Into != "" {
				result, err = b.addReplyField(record, reply)
			}
			if _, isRetryable := errors.AsType[*dispatcher.Failure](err); isRetryable && ctx.Err() == nil {
				task.CountFailure(err)
			}
			return err
		},
		Stuck: func() { task.Park(t) },
		Done: func(err error) {
			task.Resume(t)
			if err == nil {
				err = task.Emit(result, t)
			}
			if err != nil {
				task.Fail(t, pipeline.Permanent(err))
			} else {
				task.Ack(t)
			}
		},
	}, nil
}

// addReplyField returns record with reply in the field b.Into. An empty reply becomes null.
func (b *httpBolt) addReplyField(record pipeline.Record, reply []byte) (pipeline.Record, error) {
	if len(reply) > maxResponseBytes {
		return record, fmt.Errorf("the reply of destination %q is larger than the limit of %d MiB", b.Destination, maxResponseBytes>>20)
	}
	value := jsontext.Value(bytes.TrimSpace(bytes.TrimPrefix(reply, []byte("\ufeff"))))
	if len(value) == 0 {
		value = jsontext.Value("null")
	} else if !value.IsValid() {
		// The failure is ambiguous: a service that is down may return the same HTML page for every call.
		return record, &dispatcher.Failure{Cause: fmt.Errorf("the reply of destination %q is not JSON", b.Destination), Ambiguous: true}
	}
	if i := slices.Index(record.Names, b.Into); i >= 0 {
		record.Values[i] = value
		return record, nil
	}
	return pipeline.Record{Names: append(record.Names, b.Into), Values: append(record.Values, value)}, nil
}
