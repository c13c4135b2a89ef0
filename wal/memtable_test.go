package wal

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnUnexpectedMemtableNameOrHeaderIsRefused(t *testing.T) {
	for _, c := range []struct {
		name       string
		headerSize int
		expected   error
	}{{memtableFile, memtableHeaderSize, nil}, {memtableFile, memtableHeaderSize + 1, errBadgerLayout}, {"000001.mem", memtableHeaderSize, errBadgerLayout}} {
		dir := t.TempDir()
		content := append(bytes.Repeat([]byte{1}, c.headerSize), make([]byte, 2*pageSize)...)
		require.NoError(t, os.WriteFile(filepath.Join(dir, c.name), content, 0o600))
		m, err := openMemtable(dir, false)
		require.ErrorIs(t, err, c.expected, "%+v", c)
		if err == nil {
			require.NoError(t, m.file.Close())
		}
	}
}

func TestAWriteAfterAMemtableRolloverIsNotAcknowledged(t *testing.T) {
	dir := t.TempDir()
	l := openLog(t, dir, Options{Budget: 8 << 20})
	l.listSegments()[0].remainingBytes = 1 << 30 // so that Badger fills its memtable before the log rotates
	acknowledged := 0
	var err error
	for ; err == nil; acknowledged++ {
		require.Less(t, acknowledged, 20, "twice the memtable's size was acknowledged")
		_, err = l.Append(newBatch(randomBytes(100_000)))
	}
	assert.ErrorIs(t, err, errBadgerLayout)
	entries, err := readAll(l)
	require.NoError(t, err)
	assert.Len(t, entries, acknowledged-1)
	require.NoError(t, l.Close())
}

func TestSealingWithoutMappingsDependsOnNoFileThatBadgerWrote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		l := openLog(t, dir, Options{Budget: 8 << 20, bypassMapping: true})
		for range 25 {
			appendPayloads(t, l, randomBytes(100_000))
		}
		segments := l.listSegments()
		require.NoError(t, l.Close())
		require.Greater(t, len(segments), 1)
		for _, s := range segments {
			tables, err := filepath.Glob(filepath.Join(s.dir, "*.sst"))
			require.NoError(t, err)
			assert.Empty(t, tables)
			// A crash can leave the memtable that Badger truncates before it deletes it.
			require.NoError(t, os.WriteFile(filepath.Join(s.dir, memtableFile), nil, 0o600))
		}
		l = openLog(t, dir, Options{Budget: 8 << 20})
		defer l.Close()
		entries, err := readAll(l)
		require.NoError(t, err)
		assert.Len(t, entries, 25)
	})
}
