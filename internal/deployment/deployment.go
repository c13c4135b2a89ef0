// Package deployment builds a configuration into open stores and compiled topologies.
package deployment

import (
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"example.com/headgate/internal/config"
	"example.com/headgate/internal/engine"
	"example.com/headgate/sinks"
)

// Deployment is the stores and compiled topologies of one configuration. It never changes: a reload replaces it.
type Deployment struct {
	Config                *config.Config
	Stores                map[string]sinks.Store
	LogTopologies         []*engine.Topology
	PartitionedTopologies []*engine.Topology
	Queries               Queries

	// closeStores is nil if the stores belong to the previous deployment.
	closeStores  func() error
	closeQueries []func()
}

// Queries maps the stream of each query route to the topology that answers it.
type Queries map[string]*engine.Topology

// Build opens c's stores and compiles its topologies. If headgate.yaml is the same as in before, Build reuses before's
// stores and each unchanged topology.
func Build(c *config.Config, before *Deployment, logger *slog.Logger) (d *Deployment, err error) {
	d = &Deployment{Config: c}
	same := before != nil && before.Config.SharedFingerprint == c.SharedFingerprint
	if same {
		d.Stores = before.Stores
	} else {
		err = d.openStores(logger)
	}
	var compiled []*engine.Topology
	if err == nil {
		compiled, d.Queries, err = Compile(c, d.Stores)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	for _, t := range compiled {
		if name := t.Spec().Name; same && before.Config.Files[name] == c.Files[name] {
			t = cmp.Or(FindTopology(slices.Concat(before.LogTopologies, before.PartitionedTopologies), name), t)
		}
		if t.Group() != nil {
			d.PartitionedTopologies = append(d.PartitionedTopologies, t)
		} else {
			d.LogTopologies = append(d.LogTopologies, t)
		}
	}
	for _, t := range d.Queries {
		d.closeQueries = append(d.closeQueries, t.OpenQueries(logger))
	}
	return d, nil
}

func (d *Deployment) openStores(logger *slog.Logger) error {
	d.Stores = map[string]sinks.Store{}
	d.closeStores = sync.OnceValue(func() (err error) {
		for _, store := range d.Stores {
			err = errors.Join(err, store.Close())
		}
		return err
	})
	for name := range d.Config.Stores {
		store, err := OpenStore(d.Config, name, false, logger)
		if err != nil {
			return err
		}
		d.Stores[name] = store
	}
	return nil
}

// TakeStores makes d responsible for closing the stores that it shares with previous, the deployment that it replaces.
func (d *Deployment) TakeStores(previous *Deployment) {
	if d.closeStores == nil {
		d.closeStores, previous.closeStores = previous.closeStores, nil
	}
}

// Close closes the query topologies' bolts, and the stores that d owns.
func (d *Deployment) Close() error {
	for _, closeBolts := range d.closeQueries {
		closeBolts()
	}
	if d.closeStores == nil {
		return nil
	}
	return d.closeStores()
}

// ListTopologies returns the topologies of every kind, sorted by name.
func (d *Deployment) ListTopologies() []*engine.Topology {
	all := slices.AppendSeq(slices.Concat(d.LogTopologies, d.PartitionedTopologies), maps.Values(d.Queries))
	slices.SortFunc(all, func(a, b *engine.Topology) int { return strings.Compare(a.Spec().Name, b.Spec().Name) })
	return all
}
