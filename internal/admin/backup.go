package admin

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"example.com/headgate/internal/datadir"
	"example.com/headgate/internal/disk"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/operation"
)

// BackupRequest copies the data directory.
type BackupRequest struct {
	To string `json:"to" validate:"required" doc:"The absolute path, on the gateway's machine, of a directory that is new or empty."`
}

// BackupResult describes a finished backup.
type BackupResult struct {
	Path string          `json:"path"`
	End  uint64          `json:"end" doc:"It holds the retained entries before this position."`
	Lost []datadir.Range `json:"lost" doc:"Entries that are damaged in the log, and so are not in it."`
}

// backUp copies the data directory while the gateway accepts events. The topologies are stopped while their checkpoints
// and SQLite stores are copied, so that those are consistent. The log is copied last, so that it extends past every
// cursor.
func backUp(ctx context.Context, g *gateway.Gateway, request BackupRequest) (done BackupResult, err error) {
	entries, _ := os.ReadDir(request.To) // MakeDir below reports any error
	switch {
	case !filepath.IsAbs(request.To):
		return done, operation.Reject("the backup's path must be absolute")
	case len(entries) > 0:
		return done, operation.Reject("%s is not empty; name a new directory", request.To)
	case datadir.IsInside(g.DataDir(), request.To):
		return done, operation.Reject("%s is inside the data directory; name one outside it", request.To)
	}
	if err := disk.MakeDir(request.To); err != nil {
		return done, operation.RequestError{Err: err}
	}
	defer func() {
		if err != nil { // a partial backup may be what has filled the disk
			err = errors.Join(err, datadir.RemoveContents(request.To))
		}
	}()
	defer g.Runners.RetainLog()()
	if err := backUpState(ctx, g, request.To); err != nil {
		return done, err
	}
	end, corruption, err := g.Log.Backup(ctx, filepath.Join(request.To, datadir.LogDir), func(done, total uint64) { operation.ReportProgress(ctx, done, total) })
	if err == nil {
		err = datadir.MarkBackupComplete(request.To)
	}
	return BackupResult{request.To, end, datadir.ToRanges(corruption)}, err
}

// backUpState copies everything but the log, while the topologies that read the log are stopped.
func backUpState(ctx context.Context, g *gateway.Gateway, destination string) error {
	return g.Runners.WhileAllStopped(func() error {
		index := g.KeyIndex()
		if index == nil {
			return datadir.BackUpFiles(ctx, g.DataDir(), destination)
		}
		if err := index.CopyTo(filepath.Join(destination, datadir.KeysDir)); err != nil { // its files change while it is open
			return err
		}
		return datadir.BackUpFiles(ctx, g.DataDir(), destination, datadir.KeysDir)
	})
}
