package wal

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"
)

const boundsName = "bounds"

// bounds records which entries the segments must hold. Without it, a lost first or last segment would leave no gap, and
// a corrupt last record would look like a torn write. On disk:
//
//	oldest (8) | end (8) | the last entry's time (8) | CRC-32C of those (4)
type bounds struct {
	oldest, end uint64
	time        int64
}

func (b bounds) encode() []byte {
	encoded := make([]byte, 0, 28)
	for _, n := range []uint64{b.oldest, b.end, uint64(b.time)} {
		encoded = binary.BigEndian.AppendUint64(encoded, n)
	}
	return binary.BigEndian.AppendUint32(encoded, crc32.Checksum(encoded, castagnoli))
}

func readBounds(dir string) (b bounds, valid bool) {
	encoded, _ := os.ReadFile(filepath.Join(dir, boundsName)) // a read error makes it invalid below
	if len(encoded) != 28 || binary.BigEndian.Uint32(encoded[24:]) != crc32.Checksum(encoded[:24], castagnoli) {
		return b, false
	}
	return bounds{binary.BigEndian.Uint64(encoded), binary.BigEndian.Uint64(encoded[8:]), int64(binary.BigEndian.Uint64(encoded[16:]))}, true
}

// boundsFile is written after each group commit's sync, and is itself synced once a second. So after a power cut its
// end may be behind the segments' end, but never ahead.
type boundsFile struct {
	mu       sync.Mutex
	bounds   bounds
	file     *os.File
	unsynced bool
}

func (f *boundsFile) update(change func(*bounds)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.bounds)
	f.unsynced = true
	_, err := f.file.WriteAt(f.bounds.encode(), 0)
	return err
}

func (f *boundsFile) sync() error {
	f.mu.Lock()
	unsynced := f.unsynced
	f.unsynced = false
	f.mu.Unlock()
	if !unsynced {
		return nil
	}
	return f.file.Sync()
}

// setOldest records the first retained entry, and returns once that is on disk.
func (f *boundsFile) setOldest(oldest uint64) error {
	if err := f.update(func(b *bounds) { b.oldest = oldest }); err != nil {
		return err
	}
	return f.file.Sync()
}
