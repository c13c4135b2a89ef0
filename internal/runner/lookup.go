package runner

import (
	"slices"
	"strings"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/internal/suggest"
)

// LogRunners returns the runners that read the log, sorted by name.
func (s *Supervisor) LogRunners() []*Runner { return *s.logRunners.Load() }

// AllRunners returns the runners on the log, and then those of the partitions that this worker holds.
func (s *Supervisor) AllRunners() []*Runner {
	all := slices.Clip(s.LogRunners())
	for _, assignment := range *s.assignments.Load() {
		all = append(all, assignment.listRunners()...)
	}
	return all
}

// FindLogRunner returns the runner of the topology called name, which must read the log.
func (s *Supervisor) FindLogRunner(name string) (*Runner, error) {
	var names []string
	for _, r := range s.LogRunners() {
		if names = append(names, r.Name); r.Name == name {
			return r, nil
		}
	}
	return nil, operation.Reject("no topology named %q has a cursor%s", name, suggest.Among(name, names))
}

// FindRunners returns a topology's one runner on the log, or the runners of its partitions that this worker holds.
func (s *Supervisor) FindRunners(name string) ([]*Runner, error) {
	for _, assignment := range *s.assignments.Load() {
		if runners := assignment.listRunners(); assignment.name() == name && len(runners) > 0 {
			return runners, nil
		} else if assignment.name() == name {
			return nil, operation.Reject("this gateway holds no partition of topology %q; ask a running worker that does", name)
		}
	}
	r, err := s.FindLogRunner(name)
	return []*Runner{r}, err
}

// findSuccessor returns r, or the runner that has replaced it.
func (s *Supervisor) findSuccessor(r *Runner) (*Runner, error) {
	if !r.replaced.Load() {
		return r, nil
	}
	return s.FindLogRunner(r.Name)
}

// putLogRunner creates a runner on the log, which replaces any other called name. t is nil for a removed topology, and
// file is nil if openErr is not.
func (s *Supervisor) putLogRunner(name string, t *engine.Topology, file *statestore.File, openErr error) *Runner {
	source := logSource{supervisor: s}
	if t != nil {
		source.streams = t.InputStreams()
	}
	r := &Runner{Name: name, Topology: t, File: file, Source: source, openErr: openErr}
	s.replaceLogRunner(name, r)
	return r
}

// replaceLogRunner removes the runner called name, and adds replacement if it is given.
func (s *Supervisor) replaceLogRunner(name string, replacement ...*Runner) {
	all := replacement
	for _, r := range s.LogRunners() {
		if r.Name == name {
			r.replaced.Store(true)
		} else {
			all = append(all, r)
		}
	}
	slices.SortFunc(all, func(a, b *Runner) int { return strings.Compare(a.Name, b.Name) })
	s.logRunners.Store(&all)
}
