package wal

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"sync"
)

// fragmentsFile holds a segment's fragments when Badger did not seal it: after a crash or a repair, and in a backup.
const fragmentsFile = "records.parts"

func isDataFile(name string) bool {
	return slices.Contains([]string{".sst", ".mem", ".parts"}, filepath.Ext(name))
}

// fileReader reads a closed segment by searching its files for fragments. Badger never reopens a segment, because it
// would truncate a corrupt memtable, delete a table that a corrupt MANIFEST omits, and exit at a corrupt table.
type fileReader struct {
	open      []*os.File
	locations []fragmentLocation // in the order of their keys
}

type fragmentLocation struct {
	lastSeq           uint64
	offset            int64
	size              int32
	index, fileNumber uint16
}

func (a fragmentLocation) compare(b fragmentLocation) int {
	return cmp.Or(cmp.Compare(a.lastSeq, b.lastSeq), cmp.Compare(a.index, b.index))
}

var fileBuffers = sync.Pool{New: func() any { return new([]byte) }}

// withFileBytes calls f with the contents of file, in a buffer that is reused after f returns.
func withFileBytes(file *os.File, f func([]byte)) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	buffer := fileBuffers.Get().(*[]byte)
	defer fileBuffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], int(info.Size()))[:info.Size()]
	if _, err = file.ReadAt(*buffer, 0); err == nil {
		f(*buffer)
	}
	return err
}

func openFileReader(dir string) (*fileReader, error) {
	f := new(fileReader)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil // the segment is missing, so it has no fragments
	}
	for _, e := range entries {
		if err == nil && isDataFile(e.Name()) {
			err = f.indexFile(filepath.Join(dir, e.Name()))
		}
	}
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	// A crash while sealing leaves a fragment in two files.
	slices.SortFunc(f.locations, fragmentLocation.compare)
	f.locations = slices.CompactFunc(f.locations, func(a, b fragmentLocation) bool { return a.compare(b) == 0 })
	return f, nil
}

func (f *fileReader) indexFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	f.open = append(f.open, file)
	return withFileBytes(file, func(b []byte) {
		for at, p := range findFragments(b) {
			f.locations = append(f.locations, fragmentLocation{p.lastSeq(), int64(at), int32(len(p)), uint16(p.index()), uint16(len(f.open) - 1)})
		}
	})
}

func (f *fileReader) walk(from uint64, visit func(fragment) bool) error {
	// Fragments are stored in order, so one buffered read serves many.
	reader, file, offset := bufio.NewReaderSize(nil, fragmentHeaderSize+maxFragmentSize), -1, int64(0)
	for _, at := range f.locations[sort.Search(len(f.locations), func(i int) bool { return f.locations[i].lastSeq >= from }):] {
		if gap := at.offset - offset; int(at.fileNumber) != file || gap < 0 || gap > int64(reader.Buffered()) {
			reader.Reset(io.NewSectionReader(f.open[at.fileNumber], at.offset, 1<<40))
		} else {
			_, _ = reader.Discard(int(gap)) // it is buffered
		}
		file, offset = int(at.fileNumber), at.offset
		b, err := reader.Peek(int(at.size))
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if p := parseFragment(b); p != nil && !visit(p) {
			break
		}
	}
	return nil
}

func (f *fileReader) close() (err error) {
	for _, file := range f.open {
		err = errors.Join(err, file.Close())
	}
	return err
}
