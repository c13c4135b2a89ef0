package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/headgate/internal/resource"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// tableCheckTimeout limits all the checks of one deployment, so that an unreachable store does not block it.
const tableCheckTimeout = 3 * time.Second

// CheckTables returns the conflicts between d's topologies and its reachable stores: a TTL that the store refuses and,
// on a reload, a key that differs from the existing table's. before is the running deployment, or nil at start, when
// a different key is only an outage. Topologies that d shares with before are not checked.
func (d *Deployment) CheckTables(ctx context.Context, before *Deployment) error {
	ctx, cancel := context.WithTimeout(ctx, tableCheckTimeout)
	defer cancel()
	var mu sync.Mutex
	var errs []error
	var checks sync.WaitGroup
	for _, t := range d.ListTopologies() {
		if before != nil && slices.Contains(before.ListTopologies(), t) {
			continue
		}
		for _, need := range t.Needs() {
			if n, ok := need.(resource.TableNeed[sinks.Definition]); ok {
				checks.Go(func() {
					if err := d.checkTable(ctx, n, before != nil); err != nil {
						mu.Lock()
						defer mu.Unlock()
						errs = append(errs, fmt.Errorf("topology %q: %w", t.Spec().Name, err))
					}
				})
			}
		}
	}
	checks.Wait()
	slices.SortFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(errs...)
}

func (d *Deployment) checkTable(ctx context.Context, need resource.TableNeed[sinks.Definition], checksKey bool) error {
	store := d.Stores[cmp.Or(need.Store, sinks.DefaultStore)]
	if checker, ok := store.(sinks.TTLChecker); ok {
		if err := checker.CheckTTL(ctx, need.Definition.Name, need.TTL); pipeline.IsPermanent(err) {
			return err
		}
	}
	if store == nil || !checksKey { // a store that a Go program supplies as a resource is not in d.Stores
		return nil
	}
	return sinks.CheckKey(ctx, store, need.Definition)
}
