package wal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// writeThreeSegments writes two sealed segments and one that a crash left open, each with three records of two entries.
func writeThreeSegments(t *testing.T) (dir string, entries []Entry) {
	synctest.Test(t, func(inner *testing.T) {
		live := inner.TempDir()
		for i := range 3 {
			l := openLog(inner, live, Options{Budget: 8 << 20})
			for j := range 3 {
				appendPayloads(inner, l, fmt.Appendf(nil, "entry %d.%d", i, j), randomBytes(200))
			}
			if time.Sleep(1500 * time.Millisecond); i == 2 {
				synctest.Wait()
				entries, _ = readAll(l)
				dir = t.TempDir()
				require.NoError(inner, os.CopyFS(dir, os.DirFS(live)))
			}
			require.NoError(inner, l.Close())
		}
	})
	return dir, entries
}

// readSkippingCorruption reads the whole log, and continues after each range that is reported as corrupt.
func readSkippingCorruption(t require.TestingT, l *Log) (entries []Entry, lost []uint64) {
	for next := l.Oldest(); next < l.End(); {
		var err error
		if next, err = l.Read(context.Background(), next, func(e Entry) { entries = append(entries, e) }); err != nil {
			corruption, ok := errors.AsType[*CorruptionError](err)
			require.True(t, ok && corruption.From == next, "%v", err)
			for ; next <= corruption.To; next++ {
				lost = append(lost, next)
			}
		}
	}
	return entries, lost
}

func TestAnyCorruptionIsReportedOrHarmlessAndARepairKeepsTheRest(t *testing.T) {
	original, expected := writeThreeSegments(t)
	contents := map[string][]byte{}
	var names []string
	require.NoError(t, fs.WalkDir(os.DirFS(original), ".", func(name string, d fs.DirEntry, err error) error {
		if b, _ := os.ReadFile(filepath.Join(original, name)); !d.IsDir() {
			contents[name], names = b[:min(len(b), 2048)], append(names, name) // the rest is zeros
		}
		return err
	}))
	for _, name := range names {
		if isDataFile(name) {
			names = append(names, name, name, name)
		}
	}
	rapid.Check(t, func(r *rapid.T) {
		home := t.TempDir()
		defer os.RemoveAll(home)
		dir := filepath.Join(home, "log")
		for name, b := range contents {
			require.NoError(r, errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700), os.WriteFile(filepath.Join(dir, name), b, 0o600)))
		}
		name := rapid.SampledFrom(names).Draw(r, "file")
		path, b, maxCount := filepath.Join(dir, name), bytes.Clone(contents[name]), 6
		switch fault := rapid.SampledFrom([]string{"flip", "flip", "flip", "empty", "remove", "remove its segment"}).Draw(r, "harm"); {
		case fault == "flip" && len(b) > 0:
			b[rapid.Uint64().Draw(r, "byte")*2654435761%uint64(len(b))] ^= 1 << rapid.IntRange(0, 7).Draw(r, "bit")
			require.NoError(r, os.WriteFile(path, b, 0o600))
			maxCount = 2
		case fault == "flip": // an empty file says all in its name
			flipped := []byte(path)
			flipped[len(path)-1-rapid.IntRange(0, len(filepath.Base(path))-1).Draw(r, "letter")] ^= 1
			require.NoError(r, os.Rename(path, string(flipped)))
			maxCount = 0
		case fault == "empty":
			require.NoError(r, os.Truncate(path, 0))
		case fault == "remove" || !strings.ContainsRune(name, '/'):
			require.NoError(r, os.Remove(path))
		default:
			require.NoError(r, os.RemoveAll(filepath.Dir(path)))
		}

		l := openLog(r, dir, Options{Budget: 16 << 20})
		require.EqualValues(r, len(expected)+1, l.End(), "no position is used again")
		actual, lost := readSkippingCorruption(r, l)
		kept := slices.DeleteFunc(slices.Clone(expected), func(e Entry) bool { return slices.Contains(lost, e.Seq) })
		require.Equal(r, kept, actual)
		require.LessOrEqual(r, len(lost), maxCount)
		appendPayloads(r, l, []byte("it goes on"))
		require.NoError(r, l.Close())

		closed, err := OpenOffline(dir, 0)
		require.NoError(r, err)
		corruption, err := closed.Walk(t.Context(), 0, math.MaxUint64, func(Entry) {})
		require.NoError(r, err)
		require.Equal(r, len(lost) > 0, len(corruption) > 0)
		require.NoError(r, closed.Repair(corruption, filepath.Join(home, "aside")))
		closed, err = OpenOffline(dir, 0)
		require.NoError(r, err)
		actual = nil
		corruption, err = closed.Walk(t.Context(), 0, math.MaxUint64, func(e Entry) { actual = append(actual, e) })
		require.NoError(r, err)
		require.Empty(r, corruption)
		require.Empty(r, closed.CorruptPaths())
		require.True(r, slices.IsSortedFunc(actual, func(a, b Entry) int { return int(a.Received - b.Received) }))
		require.Equal(r, kept, slices.DeleteFunc(actual[:len(expected)], func(e Entry) bool { return e.Stream == "" }))
	})
}

func TestALogThatEndsBeforeItsFloorNamesTheGapAndGoesOnAfterIt(t *testing.T) {
	dir := t.TempDir()
	for _, floor := range []uint64{10, 0} {
		l := openLog(t, dir, Options{Floor: floor})
		appendPayloads(t, l, []byte("next"))
		actual, lost := readSkippingCorruption(t, l)
		require.NoError(t, l.Close())
		require.Len(t, lost, 9)
		require.EqualValues(t, 10, actual[0].Seq)
	}
}
