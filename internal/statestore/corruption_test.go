package statestore_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
	"uuid"

	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/pipeline"
)

func createPopulatedFile(t *testing.T) (dir statestore.Dir, path string, items []state.KeyValue, letters []pipeline.DeadLetter) {
	dir = statestore.Dir{Path: t.TempDir()}
	f, err := dir.Create("t", 1)
	require.NoError(t, err)
	for i := range 300 {
		items = append(items, state.KeyValue{Key: fmt.Sprintf("key %03d", i), Value: fmt.Append(nil, "value ", i)})
	}
	for i := range 20 {
		letters = append(letters, pipeline.DeadLetter{Bolt: "b", ID: uuid.UUID{byte(i)}, Seq: 7, Payload: []byte("{}"), Error: "no", Failed: time.UnixMicro(5)})
	}
	require.NoError(t, f.WriteBatch(items))
	require.NoError(t, f.Commit(state.Checkpoint{Cursor: 1000, Dead: letters}))
	items = append(items, state.KeyValue{Key: "s", Value: []byte("1")}) // where the topology began
	require.NoError(t, f.Close())
	return dir, filepath.Join(dir.Path, "checkpoints", "t.db"), items, letters
}

func TestAFlippedBitInACrashedWriteAheadLogIsDetectedAsARollback(t *testing.T) {
	dir, path, _, _ := createPopulatedFile(t)
	f, err := dir.Open("t")
	require.NoError(t, err)
	defer f.Close()
	require.NoError(t, f.Commit(state.Checkpoint{Cursor: 2000}))
	wal, err := os.ReadFile(path + "-wal")
	require.NoError(t, err)
	for flip := range byte(2) {
		crashed := statestore.Dir{Path: t.TempDir()}
		require.NoError(t, os.CopyFS(crashed.Path, os.DirFS(dir.Path)))
		wal[len(wal)-1] ^= flip
		require.NoError(t, os.WriteFile(filepath.Join(crashed.Path, "checkpoints", "t.db-wal"), wal, 0o600))
		f, err := crashed.Open("t")
		require.NoError(t, err)
		if flip == 1 {
			require.ErrorContains(t, f.DetectRollback(), "gone back from entry 2000 to 1000")
			require.NoError(t, f.Commit(state.Checkpoint{Cursor: 1001}))
		}
		require.NoError(t, f.DetectRollback())
		require.NoError(t, f.Close())
	}
}

func TestAFlippedBitIsFoundAtTheLoadOrChangesNothing(t *testing.T) {
	dir, path, items, letters := createPopulatedFile(t)
	original, err := os.ReadFile(path)
	require.NoError(t, err)
	random, found := rand.New(rand.NewPCG(1, 2)), 0
	for range 400 {
		at := random.IntN(len(original))
		for original[at] == 0 && random.IntN(50) > 0 { // most zeros are unused
			at = random.IntN(len(original))
		}
		flipped := bytes.Clone(original)
		flipped[at] ^= 1 << random.IntN(8)
		require.NoError(t, dir.Delete("t"))
		require.NoError(t, os.WriteFile(path, flipped, 0o600))
		f, err := dir.Open("t")
		if err != nil {
			found++
			continue
		}
		if cursor, err := f.Load(); err != nil {
			require.Error(t, f.CorruptionError(), "byte %d: %v", at, err)
			require.Error(t, f.Commit(state.Checkpoint{Cursor: 2000}))
			found++
		} else {
			require.EqualValues(t, 1000, cursor, "byte %d", at)
			gotItems, _ := f.Scan("", "z", 1000)
			gotLetters, _, _ := f.ListDeadLetters(statestore.Filter{}, 0, 1000)
			require.Equal(t, items, gotItems, "byte %d", at)
			require.ElementsMatch(t, letters, gotLetters, "byte %d", at)
		}
		require.NoError(t, f.Close())
	}
	require.Greater(t, found, 200)
}

// The test does not call Load, as when a bit flips after Load has verified the file.
func TestACorruptKeyIsNeverMistakenForAnAbsentOne(t *testing.T) {
	dir, path, _, _ := createPopulatedFile(t)
	original, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, key := range []string{"key 000", "key 250", "key 299"} {
		for bit := range 8 * len(key) {
			flipped := bytes.ReplaceAll(original, []byte(key), func(b []byte) []byte { b[bit/8] ^= 1 << (bit % 8); return b }([]byte(key)))
			require.NoError(t, os.WriteFile(path, flipped, 0o600))
			f, err := dir.Open("t")
			require.NoError(t, err)
			if bit%2 == 0 {
				_, err = f.Get(key)
			} else {
				_, err = f.Scan(key, key+"\x00", 10)
			}
			require.ErrorContains(t, err, "fails its checksum", "%s, bit %d", key, bit)
			require.NoError(t, f.Close())
		}
	}
}
