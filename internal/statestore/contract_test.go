package statestore_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/statestore"
)

// The engine's tests run on the memory store, so the two stores must agree.
func TestTheFileStoreBehavesAsTheMemoryStore(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		dir := statestore.Dir{Path: t.TempDir()}
		file, err := dir.Create("test", 1)
		require.NoError(r, err)
		defer func() { require.NoError(r, file.Close()) }()
		model := new(statestore.Memory)
		require.NoError(r, state.WriteStartCursor(model, 1))
		both := func(f func(state.Store) (any, error)) {
			expected, _ := f(model)
			actual, err := f(file)
			require.NoError(r, err)
			require.Equal(r, expected, actual)
		}
		key := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 'a', 255}), 1, 4), func(b []byte) string { return string(b) })
		r.Repeat(map[string]func(*rapid.T){
			"stage": func(r *rapid.T) {
				var items []state.KeyValue
				for _, k := range rapid.SliceOfNDistinct(key, 0, 80, rapid.ID).Draw(r, "keys") {
					items = append(items, state.KeyValue{Key: k, Value: rapid.SampledFrom([][]byte{nil, {}, {0}, []byte(k)}).Draw(r, "value")})
				}
				both(func(c state.Store) (any, error) { return nil, c.WriteBatch(items) })
			},
			"drop": func(r *rapid.T) {
				from, to := key.Draw(r, "from"), key.Draw(r, "to")
				both(func(c state.Store) (any, error) { return nil, c.DeleteRange(from, to) })
			},
			"commit": func(r *rapid.T) {
				cursor := rapid.Uint64Range(1, 1<<40).Draw(r, "cursor")
				both(func(c state.Store) (any, error) { return nil, c.Commit(state.Checkpoint{Cursor: cursor}) })
			},
			"reopen": func(r *rapid.T) {
				require.NoError(r, file.Close())
				file, err = dir.Open("test")
				require.NoError(r, err)
				both(func(c state.Store) (any, error) { return c.Load() })
			},
			"load": func(*rapid.T) { both(func(c state.Store) (any, error) { return c.Load() }) },
			"": func(r *rapid.T) {
				from, to, limit := key.Draw(r, "from"), key.Draw(r, "to"), rapid.IntRange(1, 50).Draw(r, "limit")
				both(func(c state.Store) (any, error) { return c.Get(from) })
				both(func(c state.Store) (any, error) { return c.Scan(from, to, limit) })
			},
		})
	})
}

func TestRollbacksNeverHideAKeyFromTheBloomFilter(t *testing.T) {
	f, err := statestore.Dir{Path: t.TempDir()}.Create("t", 1)
	require.NoError(t, err)
	defer f.Close()
	for round := range 3 {
		require.NoError(t, f.WriteBatch([]state.KeyValue{{Key: fmt.Sprint("kept", round), Value: []byte("1")}}))
		for i := range 2000 {
			value, err := f.Get(fmt.Sprint("absent", i))
			require.NoError(t, err)
			require.Nil(t, value)
		}
		require.NoError(t, f.Commit(state.Checkpoint{Cursor: 1}))
		require.NoError(t, f.DeleteRange("kept", "kepu"))
		_, err := f.Load()
		require.NoError(t, err)
		for before := range round + 1 {
			value, err := f.Get(fmt.Sprint("kept", before))
			require.NoError(t, err)
			require.Equal(t, "1", string(value))
		}
	}
}
