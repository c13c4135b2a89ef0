package wal

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/badger/v4"

	"example.com/headgate/internal/disk"
)

// segment is one Badger directory. It is preallocated, written while it is the last segment, sealed, and finally
// deleted whole. An empty marker file is named for its state, so that one rename changes the state.
//
// A segment ends where the next begins. Any record beyond that was never acknowledged, and is never read.
type segment struct {
	dir       string
	first     uint64
	startTime int64        // a receive time between the previous segment's last entry and this segment's first
	bytes     atomic.Int64 // on disk

	markerCorrupt bool

	// Used only by the writer:
	memtable       *memtable
	remainingBytes int64

	mu      sync.RWMutex
	db      *badger.DB  // nil once it is sealed
	reader  *fileReader // nil unless it is sealed and being read
	deleted bool
}

const (
	preallocatedMarker = "spare"
	markerFormat       = "v1-first-%d-since-%d"
	tableFile          = "000001.sst"
	// memtableCopyFile differs from partsFile, which recovery replaces with whatever memtable a crash left.
	memtableCopyFile = "sealed.parts"
	deletedSuffix    = ".deleted"
	// segmentOverhead covers Badger's small files, and the part of a memtable that we leave unused.
	segmentOverhead = 32 << 10
)

// createSegment creates a preallocated segment of size bytes. It calls pause between steps.
func (l *Log) createSegment(size int64, pause func()) (_ *segment, err error) {
	dir, err := os.MkdirTemp(l.dir, time.Now().UTC().Format("20060102T150405.000-"))
	if err != nil {
		return nil, err
	}
	s := &segment{dir: dir, remainingBytes: size - segmentOverhead}
	s.bytes.Store(size)
	defer func() {
		if err != nil {
			_ = s.delete()
		}
	}()
	if err = disk.Touch(filepath.Join(dir, preallocatedMarker)); err != nil {
		return nil, err
	}
	if s.db, err = createDatabase(dir, size); err != nil {
		return nil, err
	}
	if s.memtable, err = openMemtable(dir, l.options.bypassMapping); err != nil {
		return nil, err
	}
	return s, errors.Join(s.memtable.preallocate(size, pause), disk.SyncDir(dir), disk.SyncDir(l.dir))
}

// activate makes a preallocated segment the log's last, starting at entry first and after the time since.
func (s *segment) activate(first uint64, since int64) error {
	s.first, s.startTime = first, since
	if err := os.Rename(filepath.Join(s.dir, preallocatedMarker), filepath.Join(s.dir, s.markerFileName())); err != nil {
		return err
	}
	return disk.SyncDir(s.dir)
}

// markerFileName returns the name of the marker file, which encodes where the segment starts and ends in its own
// checksum.
func (s *segment) markerFileName() string {
	name := fmt.Sprintf(markerFormat, s.first, s.startTime)
	return fmt.Sprintf("%s-%08x", name, crc32.Checksum([]byte(name), castagnoli))
}

func (s *segment) parseMarker(name string) bool {
	var read segment
	if _, err := fmt.Sscanf(name, markerFormat, &read.first, &read.startTime); err != nil || read.markerFileName() != name {
		return false
	}
	s.first, s.startTime = read.first, read.startTime
	return true
}

var errNoSpaceToSeal = errors.New("the disk has no space to seal a segment")

// seal closes the database, which makes Badger convert the memtable to a table. Badger writes the table through a
// mapping, where a full disk is a SIGBUS, so seal does nothing unless the disk has space for the table plus margin.
func (s *segment) seal(margin int64) error {
	s.mu.RLock()
	sealed := s.db == nil
	s.mu.RUnlock()
	if sealed {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil { // another goroutine sealed it meanwhile
		return nil
	}
	needed, closeDatabase := s.bytes.Load(), s.closeLocked
	if s.memtable.bypassMapping {
		needed, closeDatabase = 2*needed, s.closeWithCopy
	}
	if free, err := disk.GetFreeBytes(s.dir); err != nil || free < needed+margin {
		return errNoSpaceToSeal
	}
	if err := closeDatabase(); err != nil {
		return err
	}
	return s.updateSize()
}

// closeWithCopy closes the database where Badger deletes its memtable before its table is durable. It makes a durable
// copy of the memtable first, and keeps that instead of the table.
func (s *segment) closeWithCopy() error {
	if err := s.memtable.copyTo(filepath.Join(s.dir, memtableCopyFile)); err != nil {
		return err
	}
	if err := s.closeLocked(); err != nil {
		return err
	}
	return disk.Remove(filepath.Join(s.dir, tableFile))
}

// updateSize sets s.bytes from the files of a sealed segment.
func (s *segment) updateSize() error {
	files, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	size := int64(segmentOverhead)
	for _, f := range files {
		if !isDataFile(f.Name()) {
			continue
		}
		info, err := f.Info()
		if err != nil {
			return err
		}
		size += info.Size()
	}
	s.bytes.Store(size)
	return err
}

// walk visits the valid fragments in order, from the record that holds entry from, until visit returns false. It opens
// the segment's files if necessary.
func (s *segment) walk(from uint64, visit func(fragment) bool) error {
	for {
		s.mu.RLock()
		if s.db != nil {
			defer s.mu.RUnlock()
			return database{s.db}.walk(from, visit)
		} else if s.reader != nil {
			defer s.mu.RUnlock()
			return s.reader.walk(from, visit)
		}
		s.mu.RUnlock()
		if err := s.open(); err != nil {
			return err
		}
	}
}

func (s *segment) open() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.deleted {
		return fmt.Errorf("segment %s was deleted", filepath.Base(s.dir))
	}
	if s.reader == nil {
		s.reader, err = openFileReader(s.dir)
	}
	return err
}

// closeIdleFiles closes a sealed segment's files until it is next read.
func (s *segment) closeIdleFiles() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reader != nil {
		_ = s.closeLocked() // it was only read
	}
}

func (s *segment) closeLocked() (err error) {
	if s.memtable != nil {
		err = s.memtable.file.Close()
	}
	if s.db != nil {
		err = errors.Join(err, s.db.Close())
	}
	if s.reader != nil {
		err = errors.Join(err, s.reader.close())
	}
	s.db, s.memtable, s.reader = nil, nil, nil
	return err
}

func (s *segment) delete() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deleted = true
	_ = s.closeLocked() // the contents are about to be deleted
	return deleteDir(s.dir)
}

// deleteDir renames dir before it deletes it, so that a crash leaves no partial segment.
func deleteDir(dir string) error {
	deleted := strings.TrimSuffix(dir, deletedSuffix) + deletedSuffix
	if deleted != dir {
		if err := os.Rename(dir, deleted); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.RemoveAll(deleted)
}
