package datadir

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"example.com/headgate/internal/disk"
	"example.com/headgate/internal/retry"
)

const maxBallastBytes = 64 << 20

// ballast is a file that reserves disk space. It is deleted when another program fills the disk, so that topologies
// can still commit, and the log segments that they pass can then be deleted.
type ballast struct {
	dir     string
	reserve int64 // the free space that the log leaves on the disk
	logger  *slog.Logger
}

// StartBallast maintains the ballast file in dir until stop is called. reserve is the log's disk reserve in bytes.
func StartBallast(dir string, reserve int64, logger *slog.Logger) (stop func()) {
	b := ballast{dir, reserve, logger}
	b.update(false) // opening a checkpoint needs free space too
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for retry.Sleep(ctx, time.Second) {
			b.update(true)
		}
	})
	return func() { cancel(); running.Wait() }
}

// update deletes the file if the disk is full. If allocate is true and the disk has enough space, it creates the file.
func (b ballast) update(allocate bool) {
	path, size := filepath.Join(b.dir, ballastFile), min(b.reserve/4, maxBallastBytes)
	free, err := disk.GetFreeBytes(b.dir)
	if err != nil {
		return
	}
	if free < size/2 && os.Remove(path) == nil {
		b.logger.Warn("the disk is full: deleted the ballast file, so that the topologies can continue")
	}
	if info, err := os.Stat(path); allocate && free > b.reserve+2*size && (err != nil || info.Size() < size) {
		if f, err := os.OpenFile(path, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600); err == nil {
			if err := errors.Join(disk.Allocate(f, size), f.Close()); err != nil {
				b.logger.Debug("cannot allocate the ballast file", "error", err)
			}
		}
	}
}
