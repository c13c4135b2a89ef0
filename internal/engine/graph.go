package engine

import (
	"errors"
	"fmt"
	"slices"

	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// node is a compiled bolt.
type node struct {
	pipeline.BoltSpec
	index           int // in graph order
	firstTask       int // the index of its first task among the topology's
	salt            uint64
	component       any // the bolt or the spout
	executor        pipeline.Executor
	inputs          []*stream
	outputs         map[string]*stream // by the name that the bolt uses, "" for its own
	batchSize       int
	gathers         bool
	passesThrough   bool // it emits only tuples that it received
	timeoutDisabled bool
	role            pipeline.Role
	needs           []any
	warnings        []error
	state           *pipeline.Stateful
	stateDepth      uint8 // the largest number of stateful bolts on any path to this bolt
	stats           *boltStats
	// leadsToState is true for a stateful bolt and for every bolt upstream of one.
	leadsToState bool

	// For a spout whose source has partitions:
	group        Group
	partitionKey string
}

// stream is a compiled stream.
type stream struct {
	pipeline.Schema
	defaultedField string // the field that defaults to the receive time
	logName        string // "" for a bolt's stream
	producer       *node  // nil for a route's
	direct         bool
	subscribers    []*subscription
}

type subscription struct {
	pipeline.Grouping
	node *node
}

func newStream(schema pipeline.Schema) *stream {
	s := &stream{Schema: schema}
	for _, f := range schema.Fields {
		if value.DefaultsToReceived(f) {
			s.defaultedField = f.Name
		}
	}
	return s
}

// hasTask reports whether id is the id of one of n's tasks.
func (n *node) hasTask(id int) bool {
	index := id - firstTaskID - n.firstTask
	return 0 <= index && index < n.Parallelism
}

func (n *node) subscribe(s *stream, grouping pipeline.Grouping) error {
	grouping, err := resolveGrouping(grouping, s)
	if slices.Contains(n.inputs, s) {
		err = fmt.Errorf("input stream %q is listed twice", s.Name)
	}
	s.direct = grouping.Kind == pipeline.Direct
	s.subscribers, n.inputs = append(s.subscribers, &subscription{grouping, n}), append(n.inputs, s)
	if p := s.producer; p != nil && p.state != nil {
		n.stateDepth = max(n.stateDepth, p.stateDepth+1)
	} else if p != nil {
		n.stateDepth = max(n.stateDepth, p.stateDepth)
	}
	return err
}

// classifyExecutor records whether the declared executor is stateful or gathers, and checks a stateful one.
func (n *node) classifyExecutor(d *boltDeclaration) (err error) {
	switch e := n.executor.(type) {
	case nil:
		err = errors.New("the Declare method returned no executor")
	case pipeline.Gather:
		n.gathers = true
	case pipeline.Stateful:
		n.state, err = &e, checkStateful(&e, d)
	}
	// An entry is one tuple on one stream, so there is nothing to gather straight from the log or the outbox.
	n.gathers = n.gathers && slices.ContainsFunc(n.inputs, func(s *stream) bool { return s.logName == "" && s.producer.state == nil })
	return err
}

// applyDeclaredFields sets the fields of the component's own stream to those that its spec lists.
func (n *node) applyDeclaredFields() error {
	own := n.outputs[""]
	if len(n.Fields) == 0 {
		return nil
	} else if own == nil {
		return errors.New("`fields` is set, but the component has no stream of its own")
	}
	var fields []pipeline.Field
	for _, name := range n.Fields {
		if _, err := value.CheckField([]pipeline.Schema{own.Schema}, name); err != nil {
			return err
		}
		f, _ := own.Field(name)
		f.Name = name
		fields = append(fields, f)
	}
	own.Fields = fields
	return nil
}
