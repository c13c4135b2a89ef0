package deployment_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/handlers"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/deployment"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// buildWithBolt builds a deployment in dir whose only bolt is write.
func buildWithBolt(t *testing.T, dir, storeURL string, write *sinks.WriteBolt) *deployment.Deployment {
	spec := pipeline.Spec{Name: "events"}
	spec.Bolt("save", write.Column("id", "meta.id").Column("at", "meta.received"), handlers.Events)
	d, err := deployment.Build(&config.Config{
		Data: dir, Routes: handlers.Stock()[1:], Topologies: []pipeline.Spec{spec},
		Stores: map[string]config.Store{sinks.DefaultStore: {URL: storeURL}},
	}, nil, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

func TestADifferentKeyIsRefusedOnlyWhenAReloadBringsIt(t *testing.T) {
	dir := t.TempDir()
	before := buildWithBolt(t, dir, "sqlite:results.db", sinks.Write("t", "id"))
	changed := buildWithBolt(t, dir, "sqlite:results.db", sinks.Write("t", "id", "at"))
	require.NoError(t, changed.CheckTables(t.Context(), before), "the table does not exist yet")

	require.NoError(t, before.Stores[sinks.DefaultStore].Create(t.Context(), sinks.Definition{
		Name: "t", Key: []sinks.KeyColumn{{Name: "id"}}, Columns: []pipeline.Field{{Name: "id", Type: pipeline.UUID}},
	}))
	assert.ErrorContains(t, changed.CheckTables(t.Context(), before), `topology "events": table t has the key (id), but the bolt's key is (id, at)`)
	assert.NoError(t, changed.CheckTables(t.Context(), nil), "at start")
	assert.NoError(t, changed.CheckTables(t.Context(), changed), "an unchanged topology")
}

// shortTTLStore refuses a TTL over an hour.
type shortTTLStore struct{ sinks.Store }

func (shortTTLStore) CheckTTL(_ context.Context, _ string, ttl time.Duration) error {
	if ttl > time.Hour {
		return pipeline.Permanent(errors.New("ttl is too long"))
	}
	return nil
}

func TestATTLThatTheStoreRefusesIsRefusedAtStart(t *testing.T) {
	d := buildWithBolt(t, t.TempDir(), "sqlite:results.db", sinks.Write("t", "id").For(2*time.Hour))
	require.NoError(t, d.CheckTables(t.Context(), nil))
	d.Stores[sinks.DefaultStore] = shortTTLStore{d.Stores[sinks.DefaultStore]}
	assert.ErrorContains(t, d.CheckTables(t.Context(), nil), "ttl is too long")
}

func TestAnUnreachableStoreDoesNotBlockAReload(t *testing.T) {
	unresponsive, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer unresponsive.Close()
	d := buildWithBolt(t, t.TempDir(), "cassandra://"+unresponsive.Addr().String()+"/tests", sinks.Write("t", "id").For(19*365*24*time.Hour))
	assert.NoError(t, d.CheckTables(t.Context(), &deployment.Deployment{}))
}
