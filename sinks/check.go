package sinks

import "context"

// CheckKey returns an error if the table that d describes exists in store with another key. It returns nil if the table
// is missing or the store is unreachable.
func CheckKey(ctx context.Context, store Store, d Definition) (err error) {
	if d.Counters { // a native count accepts any names for the key columns
		return nil
	}
	if table, describeErr := store.Describe(ctx, d.Name); describeErr == nil {
		_, err = table.selectKey(getKeyNames(d.Key), false)
	}
	return err
}
