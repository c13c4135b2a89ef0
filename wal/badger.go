package wal

import (
	"encoding/binary"
	"fmt"
	"math"
	"runtime/debug"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

// fragmentOverhead is an upper bound on a fragment's header and Badger's framing, in the memtable's file and in its
// skip list.
const fragmentOverhead = 256

// getMemtableBytes returns an upper bound on the space that a record of size bytes takes in a memtable.
func getMemtableBytes(size int) int64 { return int64(size + (size/maxFragmentSize+1)*fragmentOverhead) }

// database holds a segment's fragments, each under its key.
type database struct{ *badger.DB }

// createDatabase makes a database that is one memtable while it is open, and one table once it is closed.
func createDatabase(dir string, memtable int64) (db *badger.DB, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // Badger initializes its files through mappings, where a full disk is a fault
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the disk is full or failing: %v", r)
		}
	}()
	return badger.OpenManaged(badger.DefaultOptions(dir).
		WithBypassLockGuard(true).WithLogger(nil).WithMetricsEnabled(false).
		WithMemTableSize(memtable).WithBaseTableSize(memtable).WithNumCompactors(0).WithDetectConflicts(false).
		WithValueThreshold(fragmentHeaderSize + maxFragmentSize + 1).WithValueLogFileSize(1 << 20).
		WithCompression(options.None).WithBlockCacheSize(0).WithBloomFalsePositive(0).
		// A block holds several fragments. Badger reallocates a block that a value overflows, and building an SSTable
		// then uses five times the SSTable's size in memory.
		WithBlockSize(4 * maxFragmentSize))
}

// put writes the encoded record whose last entry is last, and confirms that each fragment is in the memtable file.
func (s *segment) put(last uint64, encoded []byte, buffer *[]byte) error {
	for p := range splitRecord(last, encoded, buffer) {
		txn := s.db.NewTransactionAt(1, true)
		err := txn.Set(p.key(), p)
		if err == nil {
			err = txn.CommitAt(1, nil)
		}
		if txn.Discard(); err != nil {
			return err
		}
		if err := s.memtable.confirmWrite(p); err != nil {
			return err
		}
	}
	return nil
}

func (db database) walk(from uint64, visit func(fragment) bool) (err error) {
	txn := db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	it := txn.NewIterator(badger.IteratorOptions{})
	defer it.Close()
	more := true
	for it.Seek(binary.BigEndian.AppendUint64(nil, from)); more && err == nil && it.Valid(); it.Next() {
		err = it.Item().Value(func(v []byte) error {
			p := parseFragment(v)
			more = p == nil || visit(p)
			return nil
		})
	}
	return err
}
