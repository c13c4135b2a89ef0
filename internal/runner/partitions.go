package runner

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"example.com/headgate/internal/datadir"
	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/retry"
	"example.com/headgate/internal/statestore"
)

// partitionAssignment holds the runners of the partitions of one topology that are assigned to this worker.
type partitionAssignment struct {
	topology   *engine.Topology
	leaveGroup func()

	mu      sync.Mutex
	runners map[int]*Runner // by partition index
}

func (a *partitionAssignment) name() string { return a.topology.Spec().Name }

// listRunners returns the runners in partition order.
func (a *partitionAssignment) listRunners() (runners []*Runner) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, index := range slices.Sorted(maps.Keys(a.runners)) {
		runners = append(runners, a.runners[index])
	}
	return runners
}

// setRunner sets the runner of the partition with this index, or removes it if r is nil.
func (a *partitionAssignment) setRunner(index int, r *Runner) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.runners[index] = r; r == nil {
		delete(a.runners, index)
	}
}

// SyncGroups leaves the groups of the topologies that are not in topologies, and joins those of the new ones. It returns
// the names of the topologies whose groups it left.
func (s *Supervisor) SyncGroups(topologies []*engine.Topology) (names []string) {
	var current []*partitionAssignment
	var leaving sync.WaitGroup
	for _, a := range *s.assignments.Load() {
		if slices.Contains(topologies, a.topology) {
			current = append(current, a)
		} else {
			leaving.Go(a.leaveGroup)
			names = append(names, a.name())
		}
	}
	leaving.Wait()
	for _, t := range topologies {
		if !slices.ContainsFunc(current, func(a *partitionAssignment) bool { return a.topology == t }) {
			current = append(current, s.joinGroup(t))
		}
	}
	s.assignments.Store(&current)
	return names
}

// PruneCaches deletes the partition caches of the topologies that are not in topologies. Kafka still has their checkpoints.
func (s *Supervisor) PruneCaches(topologies []*engine.Topology) {
	dir := filepath.Join(s.dir.Path, datadir.PartitionsDir)
	caches, _ := os.ReadDir(dir) // dir may not exist
	for _, cache := range caches {
		if deployment.FindTopology(topologies, cache.Name()) == nil {
			_ = os.RemoveAll(filepath.Join(dir, cache.Name())) // the next start tries again
		}
	}
}

// joinGroup joins t's group in the background, if the supervisor is started, and runs each assigned partition.
func (s *Supervisor) joinGroup(t *engine.Topology) *partitionAssignment {
	a := &partitionAssignment{topology: t, leaveGroup: func() {}, runners: map[int]*Runner{}}
	if !s.started {
		return a
	}
	ctx, cancel := context.WithCancel(context.Background())
	var joined sync.WaitGroup
	joined.Go(func() {
		t.Group().Join(ctx, t, s.logger.With("topology", a.name()), func(ctx context.Context, p engine.Partition) {
			for ctx.Err() == nil {
				s.runPartition(ctx, a, p)
			}
			a.setRunner(p.Index(), nil)
		})
	})
	a.leaveGroup = func() { cancel(); joined.Wait() }
	return a
}

// runPartition runs p until ctx ends, or until its cache is found to be corrupt and has been deleted.
func (s *Supervisor) runPartition(ctx context.Context, a *partitionAssignment, p engine.Partition) {
	dir := statestore.Dir{Path: filepath.Join(s.dir.Path, datadir.PartitionsDir, a.name()), DeadLetterBudget: s.dir.DeadLetterBudget}
	r, name := &Runner{Name: a.name(), Source: partitionSource{p}}, strconv.Itoa(p.Index())
	if r.Topology, r.openErr = a.topology.CopyForPartition(); r.openErr == nil {
		r.File, r.openErr = openCache(dir, name)
	}
	r.changeMu.Lock()
	a.setRunner(p.Index(), r)
	s.startRunner(r)
	r.changeMu.Unlock()
	for retry.Sleep(ctx, time.Second) && r.CorruptionError() == nil {
		continue
	}
	r.changeMu.Lock()
	defer r.changeMu.Unlock()
	stopRunners(r)
	r.closeFile()
	if r.revoked = true; r.CorruptionError() != nil {
		s.logger.Warn("a partition's cache is unusable, and is rebuilt", "topology", r.Name, "partition", name, "error", errors.Join(r.CorruptionError(), dir.Delete(name)))
	}
}

// openCache opens a partition's cache file, or creates an empty one if it is missing or corrupt.
func openCache(dir statestore.Dir, name string) (*statestore.File, error) {
	if file, err := dir.Open(name); err == nil {
		return file, nil
	}
	if err := dir.Delete(name); err != nil {
		return nil, err
	}
	return dir.Create(name, 1)
}
