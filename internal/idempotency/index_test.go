package idempotency

import (
	"context"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/pipeline"
	"example.com/headgate/spout"
	"example.com/headgate/wal"
)

type fixture struct {
	*testing.T
	log   *wal.Log
	clock atomic.Int64
}

func newFixture(t *testing.T) *fixture {
	log, err := wal.Open(t.TempDir(), wal.Options{Budget: 8 << 20})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, log.Close()) })
	return &fixture{T: t, log: log}
}

func (r *fixture) open(dir string, maxBytes int64) *Index {
	x, err := open(dir, r.log, maxBytes, slog.Default(), func() time.Time { return time.Unix(r.clock.Load(), 0) })
	require.NoError(r, err)
	r.Cleanup(func() { require.NoError(r, x.Close()) })
	return x
}

func newKey(name string, expires int64) requestmeta.Key {
	return requestmeta.Key{Digest: requestmeta.ComputeDigest([]byte(name)), Expires: expires, Count: 1, Reply: []byte(name)}
}

func (r *fixture) add(x *Index, keys ...requestmeta.Key) (pipeline.ID, error) {
	return x.Add(keys, func() (pipeline.ID, error) {
		return spout.Appender{Log: r.log}.Append(r.Context(),
			[]pipeline.Emission{{Stream: "s", Value: "event"}, {Stream: requestmeta.Stream, Value: &requestmeta.RequestMetadata{EntryCount: 1, Keys: keys}}})
	})
}

func (r *fixture) find(x *Index, name string) (first pipeline.ID) {
	require.NoError(r, x.Find([]requestmeta.Digest{newKey(name, 0).Digest}, func(_ int, id pipeline.ID, reply []byte) {
		require.Equal(r, name, string(reply))
		first = id
	}))
	return first
}

func TestUnflushedKeyPinsLogAndIsRecovered(t *testing.T) {
	r, crashed := newFixture(t), filepath.Join(t.TempDir(), "copy")
	x := r.open(t.TempDir(), 1<<30)
	saved, _ := r.add(x, newKey("saved", 10))
	require.NoError(t, x.CopyTo(crashed))
	require.EqualValues(t, uint64(math.MaxUint64), x.Cursor())

	end := r.log.End()
	unsaved, _ := r.add(x, newKey("unsaved", 10))
	require.GreaterOrEqual(t, x.Cursor(), end)
	reopened := r.open(crashed, 1<<30)
	require.NotZero(t, saved)
	require.Equal(t, []pipeline.ID{saved, unsaved, {}}, []pipeline.ID{r.find(reopened, "saved"), r.find(reopened, "unsaved"), r.find(reopened, "other")})
}

func TestIndexAheadOfLogIsRebuilt(t *testing.T) {
	r, dir := newFixture(t), filepath.Join(t.TempDir(), "copy")
	x := r.open(t.TempDir(), 1<<30)
	_, err := r.add(x, newKey("lost", 10))
	require.NoError(t, err)
	require.NoError(t, x.CopyTo(dir))
	older := newFixture(t)
	require.Zero(t, older.find(older.open(dir, 1<<30), "lost"))
}

func TestFailedAppendDoesNotStoreKey(t *testing.T) {
	r := newFixture(t)
	x := r.open(t.TempDir(), 1<<30)
	_, err := x.Add([]requestmeta.Key{newKey("k", 10)}, func() (pipeline.ID, error) { return pipeline.ID{1}, os.ErrClosed })
	require.Error(t, err)
	require.Zero(t, r.find(x, "k"))
}

func TestAFullIndexRefusesKeysUntilSomeExpire(t *testing.T) {
	r := newFixture(t)
	x := r.open(t.TempDir(), 200<<10)
	keys := []requestmeta.Key{newKey("lasting", 1<<33)}
	for i := range 10_000 {
		keys = append(keys, newKey(strconv.Itoa(i), 10))
	}
	_, err := r.add(x, keys...)
	require.NoError(t, err)
	require.NoError(t, x.flush())
	_, err = r.add(x, newKey("new", 20))
	require.True(t, pipeline.IsOutage(err), "%v", err)

	r.clock.Store(10)
	require.Zero(t, r.find(x, "1"))
	require.NoError(t, x.sweepShards(t.Context(), 0, shardCount))
	require.Eventually(t, func() bool { _, err := r.add(x, newKey("new", 20)); return err == nil }, time.Minute, 10*time.Millisecond)
	require.NotZero(t, r.find(x, "lasting"))
}

func TestBlockedClaimHoldsNoKeys(t *testing.T) {
	x := newFixture(t).open(t.TempDir(), 1<<30)
	a, b := requestmeta.Digest{1}, requestmeta.Digest{2}
	require.NoError(t, x.Claim(t.Context(), []requestmeta.Digest{a}, 0))
	require.ErrorIs(t, x.Claim(t.Context(), []requestmeta.Digest{b, a}, time.Millisecond), context.DeadlineExceeded)
	require.NoError(t, x.Claim(t.Context(), []requestmeta.Digest{b}, 0))
	go x.Release([]requestmeta.Digest{a, b})
	require.NoError(t, x.Claim(t.Context(), []requestmeta.Digest{b, a}, time.Minute))
}
