package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/headgate/internal/suggest"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

var groupingNames = []string{"shuffle", "fields", "partial_key", "all", "global", "direct", "custom"}

// resolveGrouping fills in the default kind, and checks the grouping against its stream.
func resolveGrouping(g pipeline.Grouping, s *stream) (pipeline.Grouping, error) {
	switch {
	case g.Kind == "" && len(g.Fields) > 0:
		g.Kind = pipeline.Fields
	case g.Kind == "" || g.Kind == "none" || g.Kind == "local_or_shuffle":
		g.Kind = pipeline.Shuffle
	}
	keyed := g.Kind == pipeline.Fields || g.Kind == pipeline.PartialKey
	switch {
	case !slices.Contains(groupingNames, string(g.Kind)):
		return g, fmt.Errorf("there is no grouping %q%s", g.Kind, suggest.Among(string(g.Kind), groupingNames))
	case keyed && len(g.Fields) == 0:
		return g, fmt.Errorf("the %s grouping needs fields", g.Kind)
	case !keyed && len(g.Fields) > 0:
		return g, fmt.Errorf("the %s grouping takes no fields", g.Kind)
	case g.Kind == pipeline.Custom && g.Choose == nil:
		return g, errors.New("a custom grouping is a Go function")
	case g.Kind == pipeline.Direct && (s.logName != "" || s.producer.state != nil):
		return g, fmt.Errorf("direct grouping is not supported on stream %q, which comes from the log or a stateful bolt", s.Name)
	case len(s.subscribers) > 0 && s.direct != (g.Kind == pipeline.Direct):
		return g, fmt.Errorf("either all subscribers of stream %q use the direct grouping, or none does", s.Name)
	}
	var errs []error
	for _, field := range g.Fields {
		_, err := value.CheckField([]pipeline.Schema{s.Schema}, field)
		errs = append(errs, err)
	}
	return g, errors.Join(errs...)
}

// chooseTasks appends to r.chosen the tasks of subscription s that get t. directTaskID is the target of a direct emission.
func (r *router) chooseTasks(s *subscription, t *trackedTuple, directTaskID int) {
	first, tasks := s.node.firstTask, s.node.Parallelism
	switch {
	case s.Kind == pipeline.Direct:
		if s.node.hasTask(directTaskID) {
			r.chosen = append(r.chosen, directTaskID-firstTaskID)
		}
	case s.Kind == pipeline.Custom:
		r.chooseCustom(s, r.copyTuple(t))
	case tasks == 1 || s.Kind == pipeline.Global:
		r.chosen = append(r.chosen, first)
	case s.Kind == pipeline.All:
		for i := range tasks {
			r.chosen = append(r.chosen, first+i)
		}
	case s.Kind == pipeline.Fields:
		r.chosen = append(r.chosen, first+int(r.hashKey(*t, s.Fields)%uint64(tasks)))
	case s.Kind == pipeline.PartialKey:
		hash := r.hashKey(*t, s.Fields)
		firstCandidate := int(hash % uint64(tasks))
		secondCandidate := (firstCandidate + 1 + int(mixBits(hash)%uint64(tasks-1))) % tasks
		if r.loads[first+secondCandidate] < r.loads[first+firstCandidate] {
			firstCandidate = secondCandidate
		}
		r.loads[first+firstCandidate]++
		r.chosen = append(r.chosen, first+firstCandidate)
	default:
		r.chosen = append(r.chosen, first+r.chooseRoundRobin(s.node, t))
	}
}

// chooseTask returns the task of n for a tuple that is addressed to n alone, by its key if n's grouping has one.
func (r *router) chooseTask(n *node, t *trackedTuple) int {
	for _, s := range t.stream.subscribers {
		if s.node == n && (s.Kind == pipeline.Fields || s.Kind == pipeline.Global) {
			r.chosen = r.chosen[:0]
			r.chooseTasks(s, t, 0)
			return r.chosen[0]
		}
	}
	return n.firstTask + r.chooseRoundRobin(n, t)
}

// chooseRoundRobin returns the index of n's next task. If n gathers, all tuples of one entry get the same task.
func (r *router) chooseRoundRobin(n *node, t *trackedTuple) int {
	if n.gathers {
		return int(mixBits(uint64(t.root.version)) % uint64(n.Parallelism))
	}
	r.roundRobin[n.index]++
	return int(r.roundRobin[n.index] % uint(n.Parallelism))
}

// chooseCustom calls the user's grouping function, and makes t a dead letter if that fails.
func (r *router) chooseCustom(s *subscription, t *trackedTuple) {
	err := recoverPanic(func() error {
		indexes := s.Choose(t.toPublic(), s.node.Parallelism)
		if slices.ContainsFunc(indexes, func(i int) bool { return i < 0 || i >= s.node.Parallelism }) {
			return fmt.Errorf("task indexes %v are out of range for %d tasks", indexes, s.node.Parallelism)
		}
		for _, i := range indexes {
			r.chosen = append(r.chosen, s.node.firstTask+i)
		}
		return nil
	})
	if err != nil {
		r.g.sendToDeadLetters(s.node.Name, t, fmt.Errorf("the custom grouping failed: %w", err))
	}
}

// hashKey hashes the values of fields in t. A tuple whose key cannot be read goes to any task, and fails there with the
// same error.
func (r *router) hashKey(t trackedTuple, fields []string) uint64 {
	r.key.Reset()
	_ = recoverPanic(func() error {
		for _, field := range fields {
			v, _ := t.Field(field)
			_ = r.key.Add(v)
		}
		return nil
	})
	return xxhash.Sum64(r.key.Bytes)
}
