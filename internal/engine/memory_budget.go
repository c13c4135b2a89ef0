package engine

import (
	"slices"
	"sync"
)

const (
	// cacheBytes bounds the state that one bolt keeps in memory.
	cacheBytes = 16 << 20
	// sharedBytes limits the pending entries of all topologies together. Each topology may always have reservedBytes.
	sharedBytes   = 32 << 20
	reservedBytes = 1 << 20
)

// MemoryBudget limits the total memory of a set of topologies. The zero value is ready to use.
type MemoryBudget struct {
	mu      sync.Mutex
	running []*Topology
}

func (p *MemoryBudget) addTopology(t *Topology) (remove func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = append(p.running, t)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.running = slices.DeleteFunc(p.running, func(other *Topology) bool { return other == t })
	}
}

// isOverMemoryLimit reports whether g must finish some entries before it takes more. Entries of another topology that
// is in an outage do not count, because they would block g for the whole outage.
func (g *generation) isOverMemoryLimit() bool {
	if g.pending.bytes.Load() < reservedBytes {
		return false
	}
	p, total := g.env.MemoryBudget, int64(0)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.running {
		if peer := t.current.Load(); peer == g || peer != nil && !peer.isInOutage() {
			total += peer.pending.bytes.Load()
		}
	}
	return total >= sharedBytes
}

func (g *generation) isInOutage() bool {
	return slices.ContainsFunc(g.tasks, func(t *boltTask) bool { return t.monitor.outage.isActive() })
}

// cacheLimit returns the bytes of state that one bolt may cache. A topology's partitions share one limit.
func (t *Topology) cacheLimit() int { return cacheBytes / min(max(len(t.listRunningCopies()), 1), 16) }

// listRunningCopies returns the running instances of the topology: itself, or one copy for each partition.
func (t *Topology) listRunningCopies() []*Topology {
	p := t.env.MemoryBudget
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.running), func(peer *Topology) bool { return peer.sharedTopology != t.sharedTopology })
}
