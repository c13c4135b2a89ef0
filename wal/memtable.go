package wal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"example.com/headgate/internal/disk"
)

const (
	memtableFile       = "00001.mem"
	memtableHeaderSize = 20
	pageSize           = 4096
)

// errBadgerLayout means that syncing the memtable file would not make a write durable.
var errBadgerLayout = errors.New("the log does not support this version of Badger; build with the version in Headgate's go.mod")

// memtable is our own handle on the file that Badger appends to through a memory mapping. The log syncs it directly.
// That relies on the file's name, its header size, raw contiguous values and no rollover to a second file. Badger
// documents none of those, so openMemtable and confirmWrite check them at run time.
type memtable struct {
	file *os.File
	// bypassMapping makes durability depend on ordinary file writes alone; see syncCoversMappings.
	bypassMapping bool
	end           int64 // the offset after the last confirmed value
	buffer        []byte
}

// openMemtable opens the memtable file of the empty Badger database in dir.
func openMemtable(dir string, bypassMapping bool) (*memtable, error) {
	file, err := os.OpenFile(filepath.Join(dir, memtableFile), os.O_RDWR, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w: %w", err, errBadgerLayout)
	} else if err != nil {
		return nil, err
	}
	afterHeader := make([]byte, pageSize)
	if _, err = file.ReadAt(afterHeader, memtableHeaderSize); err == nil && !bytes.Equal(afterHeader, make([]byte, pageSize)) {
		err = fmt.Errorf("%s: header is longer than %d bytes: %w", file.Name(), memtableHeaderSize, errBadgerLayout)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &memtable{file: file, bypassMapping: bypassMapping, end: memtableHeaderSize}, nil
}

// preallocate writes zeros over the sparse file, up to size, and calls pause between steps. A sync then has no blocks
// to allocate, which halves its time, and a full disk is an error here instead of a SIGBUS later.
func (m *memtable) preallocate(size int64, pause func()) error {
	const step = 256 << 10
	zeros := make([]byte, pageSize)
	// Page by page: a larger write gets a larger unit in the page cache, all of which each sync would then write.
	for offset := int64(memtableHeaderSize); offset < size; offset += pageSize - offset%pageSize {
		if _, err := m.file.WriteAt(zeros[offset%pageSize:], offset); err != nil {
			return err
		}
		if offset%step == 0 {
			if err := m.sync(); err != nil {
				return err
			}
			pause()
		}
	}
	return m.file.Sync()
}

// confirmWrite checks that Badger has appended value to this file, so that the next sync makes value durable.
func (m *memtable) confirmWrite(value fragment) error {
	size := len(value) + fragmentOverhead
	m.buffer = slices.Grow(m.buffer[:0], size)[:size]
	n, err := m.file.ReadAt(m.buffer, m.end)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	index := bytes.Index(m.buffer[:n], value[:fragmentHeaderSize]) // a search for all of value would hash it
	if index < 0 || !bytes.HasPrefix(m.buffer[index:n], value) {
		return fmt.Errorf("%s: the %d bytes just written are missing after offset %d: %w", m.file.Name(), len(value), m.end, errBadgerLayout)
	}
	offset := m.end + int64(index)
	m.end = offset + int64(len(value))
	if m.bypassMapping {
		_, err = m.file.WriteAt(value, offset)
		return err
	}
	return nil
}

// sync makes the confirmed values durable. Badger's own Sync would also sync its value log, which we never use.
func (m *memtable) sync() error { return syncData(m.file) }

// copyTo writes the confirmed values, with Badger's framing between them, to a new durable file at path.
func (m *memtable) copyTo(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.NewSectionReader(m.file, 0, m.end))
	return errors.Join(err, file.Sync(), file.Close(), disk.SyncDir(filepath.Dir(path)))
}
