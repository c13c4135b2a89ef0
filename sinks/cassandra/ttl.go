package cassandra

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/gocql/gocql"

	"example.com/headgate/internal/ident"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// defaultMaxExpiry is the latest expiry time that Cassandra accepts with its default storage_compatibility_mode.
var defaultMaxExpiry = time.Unix(math.MaxInt32-1, 0).UTC()

var _ sinks.TTLChecker = (*Store)(nil)

// CheckTTL implements [sinks.TTLChecker]. It contacts the server only for a ttl that ends after January 2038.
func (s *Store) CheckTTL(ctx context.Context, table string, ttl time.Duration) error {
	if isWithinDefaultLimit(ttl) {
		return nil
	}
	return s.withConnection(ctx, func(c *connection) error { return c.checkTTL(ctx, c.keyspace, table, ttl) })
}

func isWithinDefaultLimit(ttl time.Duration) bool {
	return ttl == 0 || time.Now().Add(ttl).Before(defaultMaxExpiry)
}

// checkTTL probes the table with ttl. If the table cannot be probed it reads the server's settings, and assumes the
// default limit if the login may not read them.
func (c *connection) checkTTL(ctx context.Context, keyspace, name string, ttl time.Duration) error {
	if isWithinDefaultLimit(ttl) {
		return nil
	}
	limitErr := pipeline.Permanent(fmt.Errorf("table %s: a ttl of %d days ends after %s, the latest expiry time that this Cassandra accepts; "+
		"shorten the ttl, or set storage_compatibility_mode: NONE on the server", name, ttl/(24*time.Hour), defaultMaxExpiry.Format(time.DateOnly)))
	table, err := c.describe(ctx, keyspace, name)
	if err != nil && !errors.Is(err, sinks.ErrNoTable) {
		return err
	}
	if err == nil && len(table.Columns) > len(table.Key) {
		probe := func(ttl time.Duration) error {
			return c.Query(fmt.Sprintf("UPDATE %s USING TTL %d SET %s = null WHERE %s", table.Revision.(*revision).name, ttl/time.Second,
				ident.Quote(table.Columns[len(table.Key)].Name), buildEmptySelection(table, 0))).WithContext(ctx).Exec()
		}
		if err := probe(ttl); !isInvalid(err) {
			return err
		} else if probe(time.Second) == nil {
			return limitErr
		}
	}
	var mode string
	err = c.Query(`SELECT value FROM system_views.settings WHERE name = 'storage_compatibility_mode'`).WithContext(ctx).Scan(&mode)
	if _, answered := errors.AsType[gocql.RequestError](err); err != nil && !answered && !errors.Is(err, gocql.ErrNotFound) {
		return err
	} else if mode != "NONE" {
		return limitErr
	}
	return nil
}
