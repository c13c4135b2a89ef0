// Package pipeline declares topologies: streams, bolts, spouts, groupings and keyed state.
//
// A [Spec] describes a topology. Most bolts are a plain function given to [Filter], [Map], [Fold] or [Each]. A reusable
// component implements [Bolt] or [Spout].
//
// The error that a bolt returns decides what happens to the tuple:
//
//   - [Outage]: the call is retried without limit, and the topology applies back-pressure.
//   - [Permanent]: that tuple alone becomes a dead letter at once.
//   - Any other error, or a panic: the call is retried 5 times, and then the tuple becomes a dead letter.
//   - [Task.Fail], or no ack within the timeout: the entry is replayed. The fifth failure makes a dead letter.
package pipeline
