package datadir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/headgate/internal/disk"
	"example.com/headgate/internal/operation"
)

// Restore replaces the contents of the data directory dir with backup, and moves the old contents to quarantine. It
// needs confirmation only if dir is not empty.
func Restore(ctx context.Context, backup, dir string, confirmation operation.Confirmation) (c operation.Change, err error) {
	taken, err := os.ReadFile(filepath.Join(backup, backupMarker))
	if err != nil {
		return c, fmt.Errorf("%s is not a whole backup, as gateway backup makes one: %w", backup, err)
	}
	if err := errors.Join(checkFormat(backup), checkFormat(dir)); err != nil {
		return c, err
	}
	if IsInside(dir, backup) || IsInside(backup, dir) {
		return c, errors.New("the backup and the data directory must not contain each other")
	}
	if err := disk.MakeDir(dir); err != nil {
		return c, err
	}
	unlock, err := acquireLock(dir)
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	old, err := listContents(dir)
	if err != nil {
		return c, err
	}
	c.Summary = fmt.Sprintf("%s is restored to %s", dir, strings.TrimSpace(string(taken)))
	if len(old) > 0 {
		if !slices.ContainsFunc([]string{LogDir, formatFile, restoringDir}, func(name string) bool { return pathExists(filepath.Join(dir, name)) }) {
			return c, fmt.Errorf("%s is neither empty nor a data directory; name one with --data", dir)
		}
		c.Summary += fmt.Sprintf("; what it held, with all that was accepted since, moves to %s", filepath.Join(dir, quarantineDir))
		if !confirmation.Yes {
			return c, nil
		}
	}
	quarantine := newQuarantineDir(dir)
	copied := filepath.Join(quarantine, restoringDir)
	lost, err := copyBackup(ctx, backup, copied)
	if err != nil {
		return c, errors.Join(err, os.RemoveAll(quarantine))
	}
	for _, r := range lost {
		c.Summary += fmt.Sprintf("; %s are damaged in the backup: see gateway log repair", r)
	}
	err = swapContents(copied, dir, quarantine, old)
	c.Done = err == nil
	return c, err
}

// copyBackup copies backup to the directory to, and verifies the copy, so that a corrupt backup replaces nothing. It
// returns the unreadable log ranges.
func copyBackup(ctx context.Context, backup, to string) (lost []Range, err error) {
	if err := copyTree(ctx, backup, to, nil, copyFile); err != nil {
		return nil, err
	}
	o, err := OpenOffline(to)
	if err != nil {
		return nil, err
	}
	found, err := o.Verify(ctx)
	if err == nil && len(found.Checkpoints) > 0 {
		err = fmt.Errorf("the backup is damaged, and nothing was changed: %s", found.Checkpoints[0])
	}
	return found.Lost, err
}

// swapContents moves the files named in old from dir to quarantine, and then the contents of copied into dir.
// restoringDir marks dir as unusable meanwhile.
func swapContents(copied, dir, quarantine string, old []string) error {
	fresh, err := listContents(copied)
	if err := errors.Join(err, disk.MakeDir(filepath.Join(dir, restoringDir))); err != nil {
		return err
	}
	if err := moveAll(old, dir, quarantine); err != nil {
		return err
	}
	if err := moveAll(fresh, copied, dir); err != nil {
		return err
	}
	if err := disk.Remove(copied, filepath.Join(dir, restoringDir)); err != nil || len(old) > 0 {
		return err
	}
	return disk.Remove(quarantine)
}

func moveAll(names []string, from, to string) error {
	for _, name := range names {
		if err := disk.Move(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

// listContents returns the top-level names in dir, except localFiles.
func listContents(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if !slices.Contains(localFiles, e.Name()) {
			names = append(names, e.Name())
		}
	}
	return names, err
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
