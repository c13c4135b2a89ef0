package disk

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
)

// Replace atomically and durably sets the content of the file at path. An existing file keeps its mode, and a symbolic
// link is followed.
func Replace(path string, content []byte) error {
	return Write(path, func(w *bufio.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Write is [Replace] for content that the function fill writes.
func Write(path string, fill func(*bufio.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := MakeDir(filepath.Dir(path)); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".replacing-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	w := bufio.NewWriterSize(f, 256<<10)
	err = errors.Join(fill(w), w.Flush())
	if old, missing := os.Stat(path); missing == nil {
		err = errors.Join(err, f.Chmod(old.Mode()))
	}
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	return errors.Join(err, SyncDir(filepath.Dir(path)))
}
