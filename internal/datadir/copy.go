package datadir

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"example.com/headgate/internal/disk"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/sqlitefile"
)

// localFiles are the top-level names that belong to one directory, and that a backup or a restore neither copies nor
// replaces.
var localFiles = []string{lockFile, quarantineDir, restoringDir, backupMarker, "lost+found"}

// copyTree calls copyFunc for each file under from, with its path under to. It skips localFiles and the top-level names
// in excluded.
func copyTree(ctx context.Context, from, to string, excluded []string, copyFunc func(from, to string) error) error {
	var names []string
	var total, done uint64
	sizes := map[string]uint64{}
	err := fs.WalkDir(os.DirFS(from), ".", func(name string, d fs.DirEntry, err error) error {
		switch left := slices.Contains(excluded, name) || slices.Contains(localFiles, name); {
		case err != nil:
			return err
		case left && d.IsDir():
			return fs.SkipDir
		case left || d.IsDir():
			return nil
		}
		if info, err := d.Info(); err == nil {
			sizes[name] = uint64(info.Size())
		}
		names, total = append(names, name), total+sizes[name]
		return nil
	})
	for _, name := range names {
		operation.ReportProgress(ctx, done, total)
		if err := errors.Join(err, ctx.Err(), disk.MakeDir(filepath.Dir(filepath.Join(to, name)))); err != nil {
			return err
		}
		if err := copyFunc(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return fmt.Errorf("copying %s: %w", name, err)
		}
		done += sizes[name]
	}
	return err
}

func copyFile(from, to string) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	return disk.Write(to, func(w *bufio.Writer) error {
		_, err := w.ReadFrom(f)
		return err
	})
}

// copyDatabase copies what a SQLite file has committed.
func copyDatabase(ctx context.Context, from, to string) error {
	db, err := sqlitefile.Open(from, "mode=ro&_busy_timeout=5000&_synchronous=FULL")
	if err != nil {
		return err
	}
	if err = disk.Touch(to); err == nil {
		_, err = db.ExecContext(ctx, `VACUUM INTO ?`, to)
	}
	return errors.Join(err, db.Close())
}

// IsInside reports whether path is dir or is under dir.
func IsInside(dir, path string) bool {
	outer, err := os.Stat(dir)
	for path, _ = filepath.Abs(path); err == nil; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(outer, info) {
			return true
		} else if path == filepath.Dir(path) {
			break
		}
	}
	return false
}

// RemoveContents deletes everything inside dir.
func RemoveContents(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, e.Name())))
	}
	return err
}
