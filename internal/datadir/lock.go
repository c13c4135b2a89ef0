package datadir

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrInUse means that another process holds the data directory's lock.
var ErrInUse = errors.New("another process is using the data directory")

// Lock locks the data directory dir, or fails with [ErrInUse]. It rejects a directory that a later release has written,
// and one with an unfinished restore.
func Lock(dir string) (unlock func() error, err error) {
	if err := checkFormat(dir); err != nil {
		return nil, err
	}
	if pathExists(filepath.Join(dir, restoringDir)) {
		return nil, fmt.Errorf("a restore into %s has not finished; run gateway restore again", dir)
	}
	return acquireLock(dir)
}

func acquireLock(dir string) (unlock func() error, err error) {
	lock := flock.New(filepath.Join(dir, lockFile))
	if ours, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !ours {
		return nil, fmt.Errorf("%w %s", ErrInUse, dir)
	}
	return lock.Close, nil
}
