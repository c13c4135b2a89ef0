// Package admin implements the operators' operations, their HTTP API on the admin port, and its client.
package admin

import (
	"context"
	"reflect"

	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/value"
)

// Operation is one operation of the admin API: POST /api/Name, with a request of type In and a result of type Out.
type Operation[In, Out any] struct {
	Name, Summary string
	Do            func(context.Context, *gateway.Gateway, In) (Out, error)
}

// The operations.
var (
	Status      = newOperation("status", "Say whether all that was accepted is being stored", getStatus)
	Reload      = newOperation("reload", "Read the configuration again, and swap what has changed", reloadConfig)
	Pause       = newOperation("pause", "Stop a topology until it is resumed", pauseTopology)
	Resume      = newOperation("resume", "Let a paused topology go on", resumeTopology)
	Skip        = newOperation("skip", "Move a cursor past entries", skipEntries)
	Forget      = newOperation("forget", "Delete a removed topology's checkpoint", forgetTopology)
	Reset       = newOperation("reset", "Delete a bolt's state, or a whole checkpoint", resetState)
	Drain       = newOperation("drain", "Stop accepting, and exit once all is delivered", drainGateway)
	Replay      = newOperation("replay", "Write retained entries again", replayEntries)
	Backup      = newOperation("backup", "Copy the data directory while the gateway runs", backUp)
	ListDead    = newOperation("dead/list", "List dead letters", listDeadLetters)
	RedriveDead = newOperation("dead/redrive", "Give dead letters to their bolts again", redriveDeadLetters)
	DropDead    = newOperation("dead/drop", "Delete dead letters", dropDeadLetters)

	Inspect    = newOperation("inspect", "List the topologies, with each bolt's counts", inspectDeployment)
	Components = newOperation("components", "List the catalogue", listComponents)
	Routes     = newOperation("routes", "Describe the routes", listRoutes)
	Send       = newOperation("send", "Send an event to a route", sendRequest)
	Tap        = newOperation("tap", "Sample a stream for a second", tapStream)
	Search     = newOperation("search", "Say what has become of an event", searchEntry)
	Source     = newOperation("source", "Read a topology's file", readTopologySource)
	Draft      = newOperation("draft", "Edit and check a topology's YAML", checkDraft)
	Try        = newOperation("try", "Run a draft on recent events, with no effects", dryRunDraft)
	Deploy     = newOperation("deploy", "Write a topology's file, and swap it in", deployTopology)
)

var operations = []anyOperation{
	Inspect, Components, Routes, Send, Tap, Search, Source, Draft, Try, Deploy,
	Status, Reload, Pause, Resume, Skip, Forget, Reset, Drain, Replay, ListDead, RedriveDead, DropDead, Backup,
}

func newOperation[In, Out any](name, summary string, do func(context.Context, *gateway.Gateway, In) (Out, error)) Operation[In, Out] {
	return Operation[In, Out]{name, summary, do}
}

// anyOperation is an [Operation] of any types.
type anyOperation interface {
	describe() (name, summary string, in, out reflect.Type)
	do(ctx context.Context, g *gateway.Gateway, body []byte) (any, error)
}

func (o Operation[In, Out]) describe() (name, summary string, in, out reflect.Type) {
	return o.Name, o.Summary, reflect.TypeFor[In](), reflect.TypeFor[Out]()
}

func (o Operation[In, Out]) do(ctx context.Context, g *gateway.Gateway, body []byte) (any, error) {
	var in In
	if len(body) > 0 {
		if err := value.DecodeStrict(body, &in); err != nil {
			return nil, operation.Reject("%w", err)
		}
	}
	return o.Do(ctx, g, in)
}
