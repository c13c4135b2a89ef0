package wal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/headgate/internal/disk"
)

// directoryScan describes the contents of a log's directory.
type directoryScan struct {
	segments      []*segment
	bounds        bounds
	recordsEnd    uint64   // the position after the last valid record
	obsoleteDirs  []string // preallocated segments, and remains of interrupted deletions
	unknownDirs   []string // directories with neither a marker nor a record
	boundsCorrupt bool
}

// scanDirectory finds the segments in dir and the log's bounds, whose end is at least floor. It changes nothing.
func scanDirectory(dir string, floor uint64) (scan directoryScan, err error) {
	dirs, err := os.ReadDir(dir)
	if err != nil {
		return scan, err
	}
	for _, d := range dirs {
		if d.IsDir() {
			if err := scan.addDirectory(filepath.Join(dir, d.Name())); err != nil {
				return scan, err
			}
		}
	}
	slices.SortFunc(scan.segments, func(a, b *segment) int {
		return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.startTime, b.startTime))
	})
	b, valid := readBounds(dir)
	scan.recordsEnd, scan.boundsCorrupt = 1, !valid && len(scan.segments) > 0
	if len(scan.segments) > 0 {
		last := scan.segments[len(scan.segments)-1]
		defer last.closeIdleFiles()
		scan.recordsEnd, b.time, b.oldest = last.first, max(b.time, last.startTime), cmp.Or(b.oldest, scan.segments[0].first)
		err = last.walkRecords(last.first, math.MaxUint64, func(r *record) bool {
			scan.recordsEnd, b.time = r.endSeq(), max(b.time, r.lastTime())
			return true
		})
	}
	b.oldest, b.end = max(b.oldest, 1), max(b.end, scan.recordsEnd, floor)
	next := &segment{first: b.end, startTime: b.time}
	if len(scan.segments) > 0 {
		next = scan.segments[0]
	}
	if b.oldest < next.first { // a placeholder segment represents the missing ones
		since := max(0, next.startTime-int64(next.first-b.oldest)-1)
		scan.segments = slices.Insert(scan.segments, 0, &segment{dir: filepath.Join(dir, fmt.Sprint("missing-", b.oldest)), first: b.oldest, startTime: since})
	}
	scan.bounds = b
	return scan, err
}

// addDirectory classifies dir by its marker. If the marker is corrupt, the first record gives the same information.
func (scan *directoryScan) addDirectory(dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(files) == 0 || strings.HasSuffix(dir, deletedSuffix) || slices.ContainsFunc(files, func(f os.DirEntry) bool { return f.Name() == preallocatedMarker }) {
		scan.obsoleteDirs = append(scan.obsoleteDirs, dir)
		return nil
	}
	s := &segment{dir: dir}
	if s.markerCorrupt = !slices.ContainsFunc(files, func(f os.DirEntry) bool { return s.parseMarker(f.Name()) }); s.markerCorrupt {
		defer s.closeIdleFiles()
		err = s.walkRecords(0, math.MaxUint64, func(r *record) bool {
			s.first, s.startTime = r.first, r.received-1
			return false
		})
	}
	if s.first == 0 {
		scan.unknownDirs = append(scan.unknownDirs, dir)
	} else {
		scan.segments = append(scan.segments, s)
	}
	return err
}

// recover repairs what a crash left, and finds the log's end. It needs no free space, and deletes nothing that is
// corrupt.
func (l *Log) recover() error {
	scan, err := scanDirectory(l.dir, l.options.Floor)
	if err != nil {
		return err
	}
	for _, dir := range scan.obsoleteDirs {
		if err := deleteDir(dir); err != nil {
			return err
		}
	}
	for _, s := range scan.segments {
		if err := errors.Join(s.recoverSegment(), s.updateSize()); err != nil {
			return fmt.Errorf("repairing segment %s: %w", s.dir, err)
		}
	}
	if scan.recordsEnd < scan.bounds.end {
		l.options.Logger.Error("the log goes on after a gap; see gateway log verify", "error", &CorruptionError{scan.recordsEnd, scan.bounds.end - 1, errors.New("the last segment ends before them")})
	}
	if corruptPaths := scan.listCorruptPaths(); len(corruptPaths) > 0 {
		l.options.Logger.Error("files of the log are damaged; see gateway log verify", "paths", corruptPaths)
	}
	l.segments, l.end, l.lastTime = scan.segments, scan.bounds.end, scan.bounds.time
	if l.bounds.file, err = os.OpenFile(filepath.Join(l.dir, boundsName), os.O_CREATE|os.O_WRONLY, 0o600); err != nil {
		return err
	}
	// On a full disk these fail only for a new log, and then every append fails too.
	_, _ = l.bounds.update(func(b *bounds) { *b = scan.bounds }), l.bounds.sync()
	return nil
}

// listCorruptPaths returns the unknown directories, the segments with a corrupt marker, and a corrupt bounds file.
func (scan *directoryScan) listCorruptPaths() []string {
	names := slices.Clone(scan.unknownDirs)
	for _, s := range scan.segments {
		if s.markerCorrupt {
			names = append(names, s.dir)
		}
	}
	if scan.boundsCorrupt {
		names = append(names, filepath.Join(filepath.Dir(scan.segments[0].dir), boundsName))
	}
	return names
}

// recoverSegment closes a segment that a crash left open. It syncs the memtable before any reader sees its last
// records, and truncates the unused space.
func (s *segment) recoverSegment() error {
	path := filepath.Join(s.dir, memtableFile)
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var used int
	err = withFileBytes(file, func(b []byte) {
		zeros := make([]byte, 4096)
		for used = len(b); bytes.HasSuffix(b[:used], zeros); {
			used -= len(zeros)
		}
		used = min(len(b), used+len(zeros)) // the last fragment may itself end in zeros
	})
	if err == nil {
		err = file.Truncate(int64(used))
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return errors.Join(os.Rename(path, filepath.Join(s.dir, fragmentsFile)), disk.SyncDir(s.dir))
}
