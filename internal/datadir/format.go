package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/headgate/internal/disk"
)

// The format file repeats its line, so that a flipped bit is not mistaken for a later version.
const (
	formatLine    = "headgate data format %d\n"
	formatVersion = 2
)

// checkFormat returns an error if a later release has written dir. It changes nothing.
func checkFormat(dir string) error {
	text, err := os.ReadFile(filepath.Join(dir, formatFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var versions []int
	for line := range strings.Lines(string(text)) {
		var version int
		if _, err := fmt.Sscanf(line, formatLine, &version); err == nil {
			versions = append(versions, version)
		}
	}
	if len(versions) > 0 && slices.Min(versions) > formatVersion {
		return fmt.Errorf("%s has format version %d, and this release reads %d; nothing was changed: use a later release",
			dir, slices.Min(versions), formatVersion)
	}
	return nil
}

// WriteFormat records this release's format version in dir, and so also repairs a corrupt format file.
func WriteFormat(dir string) error {
	path, expected := filepath.Join(dir, formatFile), strings.Repeat(fmt.Sprintf(formatLine, formatVersion), 2)
	if text, _ := os.ReadFile(path); string(text) == expected {
		return nil
	}
	return disk.Replace(path, []byte(expected))
}
