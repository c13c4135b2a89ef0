package datadir

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/headgate/internal/disk"
)

// BackUpFiles copies the data directory dir to destination, except for the log, the partition caches and the top-level
// names in excluded. No topology may be running, but SQLite files may be open.
func BackUpFiles(ctx context.Context, dir, destination string, excluded ...string) error {
	excluded = append(excluded, LogDir, PartitionsDir, ballastFile, AdminAddressFile)
	return copyTree(ctx, dir, destination, excluded, func(from, to string) error {
		if strings.HasSuffix(from, "-wal") || strings.HasSuffix(from, "-shm") {
			return nil
		}
		if _, err := os.Stat(from + "-wal"); err == nil { // a SQLite database, which may be open
			return copyDatabase(ctx, from, to)
		}
		return copyFile(from, to)
	})
}

// MarkBackupComplete writes the file without which [Restore] rejects the backup in dir.
func MarkBackupComplete(dir string) error {
	return disk.Replace(filepath.Join(dir, backupMarker), []byte(time.Now().UTC().Format(time.RFC3339)+"\n"))
}
