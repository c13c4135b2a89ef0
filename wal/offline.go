package wal

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"example.com/headgate/internal/disk"
)

// OfflineLog is a log that no process has open, for verification and repair.
type OfflineLog struct {
	dir string
	directoryScan
}

// OpenOffline scans the log in dir without changing it. floor is as [Options].Floor.
func OpenOffline(dir string, floor uint64) (*OfflineLog, error) {
	scan, err := scanDirectory(dir, floor)
	return &OfflineLog{dir, scan}, err
}

// Oldest returns the position of the first entry that the log should hold.
func (c *OfflineLog) Oldest() uint64 { return c.bounds.oldest }

// End returns the position after the last entry.
func (c *OfflineLog) End() uint64 { return c.bounds.end }

// CorruptPaths returns the paths with a corrupt marker or bounds file. Such corruption alone loses no entry.
func (c *OfflineLog) CorruptPaths() []string { return c.listCorruptPaths() }

// getSegmentEnd returns the position after the last entry of segments[i], in a log that ends at end.
func getSegmentEnd(segments []*segment, i int, end uint64) uint64 {
	if i+1 < len(segments) {
		return min(end, segments[i+1].first)
	}
	return end
}

// Walk yields every readable entry from seq from up to seq end, and returns the ranges that are not readable.
func (c *OfflineLog) Walk(ctx context.Context, from, end uint64, yield func(Entry)) (corruption []*CorruptionError, err error) {
	for i, s := range c.segments {
		until := getSegmentEnd(c.segments, i, c.End())
		if until <= from || s.first >= end {
			continue
		}
		err := s.walkRecordsAndGaps(max(from, s.first), until, func(r *record) bool {
			r.forEachEntry(from, func(e Entry) {
				if e.Seq < end {
					yield(e)
				}
			})
			return r.endSeq() < end
		}, func(d *CorruptionError) {
			if d.From < end {
				corruption = append(corruption, d)
			}
		})
		if s.closeIdleFiles(); errors.Join(err, ctx.Err()) != nil {
			return corruption, errors.Join(err, ctx.Err())
		}
	}
	return corruption, nil
}

// walkRecordsAndGaps covers the entries in [from, end): it calls visit for each valid record, and gap for each range
// without one.
func (s *segment) walkRecordsAndGaps(from, end uint64, visit func(*record) bool, gap func(*CorruptionError)) error {
	more := true
	err := s.walkRecords(from, end, func(r *record) bool {
		if r.first > from {
			gap(s.newCorruptionError(from, r.first-1))
		}
		from, more = r.endSeq(), visit(r)
		return more
	})
	if err == nil && more && from < end {
		gap(s.newCorruptionError(from, end-1))
	}
	return err
}

// Repair rewrites each corrupt segment, and moves its old files into the directory quarantine. Every readable entry
// keeps its position. A lost entry becomes an empty entry with no stream, which readers skip.
func (c *OfflineLog) Repair(corruption []*CorruptionError, quarantine string) error {
	for i, s := range c.segments {
		end := getSegmentEnd(c.segments, i, c.End())
		if s.markerCorrupt || slices.ContainsFunc(corruption, func(d *CorruptionError) bool { return d.From < end && d.To >= s.first }) {
			if err := s.repair(end, filepath.Join(quarantine, filepath.Base(s.dir))); err != nil {
				return err
			}
		}
	}
	for _, dir := range c.unknownDirs {
		if err := disk.Move(dir, filepath.Join(quarantine, filepath.Base(dir))); err != nil {
			return err
		}
	}
	return disk.Replace(filepath.Join(c.dir, boundsName), c.bounds.encode())
}

// repair rewrites one segment. It is safe to interrupt: the new file is complete before any old file is moved, and
// readers tolerate duplicate fragments.
func (s *segment) repair(end uint64, quarantine string) error {
	old, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	name := filepath.Base(filepath.Dir(quarantine)) + filepath.Ext(fragmentsFile)
	_, err = s.copyTo(s.dir, name, end, true)
	s.closeIdleFiles()
	for _, f := range old {
		if err == nil && f.Name() != s.markerFileName() && f.Name() != name {
			err = disk.Move(filepath.Join(s.dir, f.Name()), filepath.Join(quarantine, f.Name()))
		}
	}
	return err
}

// copyTo writes the segment's marker and its readable records before end to the file name in dir, and returns the
// unreadable ranges. If fill is true, it writes empty entries for those ranges.
func (s *segment) copyTo(dir, name string, end uint64, fill bool) (corruption []*CorruptionError, err error) {
	if err := disk.MakeDir(dir); err != nil {
		return nil, err
	}
	if err := disk.Touch(filepath.Join(dir, s.markerFileName())); err != nil {
		return nil, err
	}
	err = disk.Write(filepath.Join(dir, name), func(w *bufio.Writer) error {
		var encoded, buffer []byte
		lastTime := s.startTime
		write := func(r *record) bool {
			encoded, lastTime = r.encode(encoded), r.lastTime()
			for p := range splitRecord(r.endSeq()-1, encoded, &buffer) {
				_, _ = w.Write(p) // the flush reports it
			}
			return true
		}
		return s.walkRecordsAndGaps(s.first, end, write, func(d *CorruptionError) {
			const maxCount, emptyEntry = 1 << 16, 5
			corruption = append(corruption, d)
			for first := d.From; fill && first <= d.To; first += maxCount {
				count := int(min(maxCount, d.To+1-first))
				write(&record{Batch: Batch{make([]byte, count*emptyEntry), count}, first: first, received: lastTime + 1})
			}
		})
	})
	return corruption, err
}

// Backup copies the log up to its current end into dir. It returns that end, and the ranges that it could not read. The
// caller must prevent the deletion of segments meanwhile.
func (l *Log) Backup(ctx context.Context, dir string, progress func(done, total uint64)) (end uint64, corruption []*CorruptionError, err error) {
	l.deleting.Lock() // a deletion may be under way
	l.mu.Lock()
	segments, end := l.segments, l.end
	l.mu.Unlock()
	l.deleting.Unlock()
	b := bounds{oldest: end, end: end}
	for i, s := range segments {
		b.oldest = min(b.oldest, s.first)
		progress(s.first-b.oldest, end-b.oldest)
		lost, err := s.copyTo(filepath.Join(dir, filepath.Base(s.dir)), fragmentsFile, getSegmentEnd(segments, i, end), false)
		if l.markRecentlyRead(s); errors.Join(err, ctx.Err()) != nil {
			return 0, nil, errors.Join(err, ctx.Err())
		}
		corruption = append(corruption, lost...)
	}
	return end, corruption, errors.Join(disk.MakeDir(dir), disk.Replace(filepath.Join(dir, boundsName), b.encode()))
}
