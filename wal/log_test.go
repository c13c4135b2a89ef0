package wal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func openLog(t require.TestingT, dir string, o Options) *Log {
	if o.Budget == 0 {
		o.Budget = 64 << 20
	}
	o.Logger = slog.New(slog.DiscardHandler)
	l, err := Open(dir, o)
	require.NoError(t, err)
	return l
}

func newBatch(payloads ...[]byte) *Batch {
	b := new(Batch)
	for _, p := range payloads {
		_ = b.Add("s", func(dst []byte) ([]byte, error) { return append(dst, p...), nil })
	}
	return b
}

func appendPayloads(t require.TestingT, l *Log, payloads ...[]byte) {
	_, err := l.Append(newBatch(payloads...))
	require.NoError(t, err)
}

// randomBytes does not compress, so it fills segments as its size says.
func randomBytes(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8)}).Read(b)
	return b
}

func readAll(l *Log) (entries []Entry, err error) {
	for next := l.Oldest(); next < l.End() && err == nil; {
		next, err = l.Read(context.Background(), next, func(e Entry) { entries = append(entries, e) })
	}
	return entries, err
}

// copyAsAfterCrash is the directory as SIGKILL would leave it.
func copyAsAfterCrash(t *testing.T, l *Log) string {
	synctest.Wait()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(l.dir)))
	return dir
}

func TestEntriesComeBackWholeAndInOrderAcrossRestarts(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		dir := t.TempDir()
		defer os.RemoveAll(dir)
		o := Options{Budget: 16 << 20, bypassMapping: rapid.Bool().Draw(r, "bypassMapping")}
		l := openLog(r, dir, o)
		defer func() { require.NoError(r, l.Close()) }()
		var expected [][]byte
		for _, sizes := range rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 300_000), 0, 3), 1, 6).Draw(r, "requests") {
			if len(sizes) == 0 {
				require.NoError(r, l.Close())
				l = openLog(r, dir, o)
			}
			start := len(expected)
			for _, size := range sizes {
				expected = append(expected, randomBytes(size))
			}
			appendPayloads(r, l, expected[start:]...)
		}
		actual, err := readAll(l)
		require.NoError(r, err)
		require.Len(r, actual, len(expected))
		for i, e := range actual {
			require.Equal(r, uint64(i+1), e.Seq)
			require.True(r, bytes.Equal(expected[i], e.Payload), "entry %d changed", e.Seq)
			require.True(r, i == 0 || e.Received > actual[i-1].Received && e.ID.String() > actual[i-1].ID.String())
		}
	})
}

func TestNothingIsAcknowledgedOrReadBeforeItsSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release, syncs := make(chan struct{}), 0
		l := openLog(t, t.TempDir(), Options{Sync: func(sync func() error) error { syncs++; <-release; return sync() }})
		defer l.Close()
		var answered atomic.Int32
		for range 50 {
			go func() { appendPayloads(t, l, []byte("x")); answered.Add(1) }()
			synctest.Wait()
		}
		time.Sleep(time.Minute)
		assert.Zero(t, answered.Load())
		assert.Equal(t, uint64(1), l.End())

		close(release)
		synctest.Wait()
		assert.EqualValues(t, 50, answered.Load())
		assert.Equal(t, 2, syncs, "those who waited share one sync")
	})
}

func TestAFailedSyncIsNeverAcknowledgedAndTheLogRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failing atomic.Bool
		l := openLog(t, t.TempDir(), Options{Sync: func(sync func() error) error {
			if failing.Swap(false) {
				return errors.New("input/output error")
			}
			return sync()
		}})
		appendPayloads(t, l, []byte("before"))
		failing.Store(true)
		for range 2 {
			_, err := l.Append(newBatch([]byte("lost"), []byte("lost")))
			require.ErrorContains(t, err, "input/output error")
		}
		require.Error(t, l.Err())

		time.Sleep(1500 * time.Millisecond)
		require.NoError(t, l.Err())
		appendPayloads(t, l, []byte("after"))
		require.NoError(t, l.Close())
		l = openLog(t, l.dir, Options{})
		defer l.Close()
		actual, err := readAll(l)
		require.NoError(t, err)
		require.Len(t, actual, 2)
		assert.Equal(t, "after", string(actual[1].Payload))
	})
}

func TestACrashKeepsWhatWasAcknowledgedAndDropsAHalfWrittenRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := openLog(t, t.TempDir(), Options{})
		defer l.Close()
		appendPayloads(t, l, []byte("a"), randomBytes(3*maxFragmentSize))
		expected, _ := readAll(l)
		before := l.bounds.bounds.encode()
		appendPayloads(t, l, randomBytes(5*maxFragmentSize))
		time.Sleep(time.Second)
		dir := copyAsAfterCrash(t, l)
		require.NoError(t, os.WriteFile(filepath.Join(dir, boundsName), before, 0o600))
		segment := filepath.Join(dir, filepath.Base(l.listSegments()[0].dir))
		require.NoError(t, os.Truncate(filepath.Join(segment, "00001.mem"), 6*maxFragmentSize))
		require.NoError(t, os.WriteFile(filepath.Join(segment, "00002.mem"), nil, 0o600))
		require.NoError(t, os.Truncate(filepath.Join(segment, "000001.vlog"), 0))

		recovered := openLog(t, dir, Options{})
		defer recovered.Close()
		appendPayloads(t, recovered, []byte("next"))
		actual, err := readAll(recovered)
		require.NoError(t, err)
		require.Len(t, actual, 3)
		assert.Equal(t, expected, actual[:2])
		assert.Equal(t, "next", string(actual[2].Payload))
	})
}

func TestARequestLargerThanASegmentSurvivesACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := openLog(t, t.TempDir(), Options{})
		defer l.Close()
		large := randomBytes(20 << 20)
		appendPayloads(t, l, large)
		time.Sleep(time.Second)
		recovered := openLog(t, copyAsAfterCrash(t, l), Options{})
		defer recovered.Close()
		actual, err := readAll(recovered)
		require.NoError(t, err)
		assert.True(t, len(actual) == 1 && bytes.Equal(large, actual[0].Payload))

		_, err = l.Append(newBatch(randomBytes(40 << 20)))
		assert.ErrorIs(t, err, ErrTooLarge)
	})
}

func TestAFullLogRefusesKeepsEverythingAndResumesOnceDrained(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cursor atomic.Uint64
		o := Options{Budget: 8 << 20, Cursor: cursor.Load}
		l := openLog(t, t.TempDir(), o)
		var err error
		for err == nil {
			_, err = l.Append(newBatch(randomBytes(100_000)))
		}
		require.ErrorIs(t, err, ErrFull)
		assert.LessOrEqual(t, l.Bytes(), o.Budget)
		time.Sleep(48 * time.Hour / 1000)
		require.NoError(t, l.Close())

		l = openLog(t, l.dir, o)
		defer l.Close()
		actual, err := readAll(l)
		require.NoError(t, err)
		assert.Greater(t, len(actual), 50)
		assert.Equal(t, uint64(1), actual[0].Seq)

		cursor.Store(l.End())
		time.Sleep(2 * time.Second)
		for range 100 {
			appendPayloads(t, l, randomBytes(100_000))
			cursor.Store(l.End())
		}
	})
}

func TestLowFreeSpaceRefusesButOpens(t *testing.T) {
	l := openLog(t, t.TempDir(), Options{Reserve: 1 << 60})
	defer l.Close()
	_, err := l.Append(newBatch([]byte("x")))
	assert.ErrorIs(t, err, ErrFull)
	assert.ErrorContains(t, err, "free")
}

func TestOnlyPassedSegmentsExpireAndSeqAndTimeOutliveThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cursor atomic.Uint64
		o := Options{Retain: 20 * time.Second, Cursor: cursor.Load}
		l := openLog(t, t.TempDir(), o)
		appendPayloads(t, l, []byte("a"), []byte("b"))
		cursor.Store(2)
		time.Sleep(time.Minute)
		assert.Equal(t, uint64(1), l.Oldest())
		cursor.Store(3)
		time.Sleep(2 * time.Second)
		assert.Equal(t, uint64(3), l.Oldest())

		appendPayloads(t, l, []byte("c"))
		last, _ := readAll(l)
		cursor.Store(4)
		time.Sleep(19 * time.Second)
		assert.Equal(t, uint64(3), l.Oldest(), "it is passed, but not old enough")
		time.Sleep(time.Minute)
		assert.Equal(t, uint64(4), l.Oldest())
		require.NoError(t, l.Close())

		l, err := open(l.dir, o, func() time.Time { return time.Unix(0, 0) }) // the clock stepped back
		require.NoError(t, err)
		defer l.Close()
		appendPayloads(t, l, []byte("d"))
		actual, _ := readAll(l)
		assert.Equal(t, uint64(4), actual[0].Seq)
		assert.Greater(t, actual[0].Received, last[0].Received)
	})
}

func TestCorruptionIsReportedAndNeverSkipped(t *testing.T) {
	for name, corruption := range map[string]func(segment string) error{
		"a missing segment": os.RemoveAll,
		"a flipped bit": func(segment string) error {
			table := filepath.Join(segment, "000001.sst")
			b, err := os.ReadFile(table)
			b[bytes.Index(b, []byte("entry 1"))] ^= 1
			return errors.Join(err, os.WriteFile(table, b, 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			var segments []*segment
			for i := range 3 {
				l := openLog(t, dir, Options{})
				appendPayloads(t, l, fmt.Appendf(nil, "entry %d", i), []byte("more"))
				segments = l.listSegments()
				require.NoError(t, l.Close())
			}
			require.NoError(t, corruption(segments[1].dir))
			l := openLog(t, dir, Options{})
			defer l.Close()
			actual, err := readAll(l)
			assert.Len(t, actual, 2)
			assert.ErrorContains(t, err, "entries 3 to 4 of the log cannot be read")
		})
	}
}

func TestConcurrentWritersAndReadersAgreeOnIDs(t *testing.T) {
	l := openLog(t, t.TempDir(), Options{Budget: 32 << 20})
	defer l.Close()
	const writers, each = 8, 200
	var ids sync.Map
	var running sync.WaitGroup
	for w := range writers {
		running.Go(func() {
			for i := range each {
				payload := append(randomBytes(8000+w), fmt.Sprint(w, i)...)
				id, err := l.Append(newBatch(payload))
				assert.NoError(t, err)
				ids.Store(id, string(payload))
			}
		})
	}
	var live []Entry
	for next := uint64(1); next <= writers*each; {
		var err error
		next, err = l.Read(t.Context(), next, func(e Entry) { live = append(live, e) })
		require.NoError(t, err)
	}
	running.Wait()
	replayed, err := readAll(l)
	require.NoError(t, err)
	for i, e := range replayed {
		payload, _ := ids.Load(e.ID)
		require.True(t, payload == string(e.Payload) && live[i].ID == e.ID, "entry %d", e.Seq)
	}
}

func FuzzDecodeRecord(f *testing.F) {
	f.Add((&record{Batch: *newBatch([]byte("a"), nil), first: 1}).encode(nil), 2)
	f.Add(newBatch([]byte("a")).entries, 1)
	f.Fuzz(func(t *testing.T, b []byte, count int) {
		for at, p := range findFragments(b) {
			require.Equal(t, []byte(p), b[at:at+len(p)])
		}
		// As it is, and as the entries of a record whose checksum is right.
		for _, encoded := range [][]byte{b, (&record{Batch: Batch{b, count}}).encode(nil)} {
			if r, err := decodeRecord(encoded); err == nil {
				again := new(Batch)
				r.forEachEntry(0, func(e Entry) {
					require.NoError(t, again.Add(e.Stream, func(dst []byte) ([]byte, error) { return append(dst, e.Payload...), nil }))
				})
				require.Equal(t, r.Batch, *again)
			}
		}
	})
}
