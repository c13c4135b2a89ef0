package statestore

import (
	"encoding/binary"
	"fmt"
	"os"
)

// SQLite treats a corrupt frame as the end of its write-ahead log, and so silently rolls back to an earlier commit. To
// detect that, each commit also writes its cursor to a high-water mark file. That file is never synced: a stale or torn
// mark only hides a rollback.

const highWaterMarkSuffix = "-reached"

func (f *File) writeHighWaterMark() {
	cursor := binary.BigEndian.AppendUint64(nil, f.CommittedCursor())
	_, _ = f.highWaterMark.WriteAt(appendWithChecksum(nil, nil, cursor), 0) // the commit is valid without the mark
}

// DetectRollback returns an error if the checkpoint is behind a cursor that was committed earlier. The next commit
// clears it.
func (f *File) DetectRollback() error {
	b, _ := os.ReadFile(f.highWaterMark.Name())
	if len(b) != 8+checksumSize || binary.BigEndian.Uint32(b[8:]) != computeItemChecksum(nil, b[:8]) || binary.BigEndian.Uint64(b) <= f.CommittedCursor() {
		return nil
	}
	return fmt.Errorf("the checkpoint of topology %q has gone back from entry %d to %d, so its file was damaged or replaced; the entries between are processed again",
		f.name, binary.BigEndian.Uint64(b), f.CommittedCursor())
}
