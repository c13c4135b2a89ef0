package datadir

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/headgate/internal/disk"
)

const (
	maxVersions   = 20
	versionLayout = "20060102T150405.000000Z.yaml"
)

// Version is the text of a topology's file before a deploy replaced it.
type Version struct {
	Replaced time.Time `json:"replaced"`
	Text     string    `json:"text"`
}

// History is the directory that holds the earlier versions of one topology's file.
type History string

// GetHistory returns the history of topology in the data directory dir.
func GetHistory(dir, topology string) History {
	return History(filepath.Join(dir, historyDir, topology))
}

func (h History) path(replaced time.Time) string {
	return filepath.Join(string(h), replaced.UTC().Format(versionLayout))
}

// ListVersions returns the stored versions, newest first.
func (h History) ListVersions() (versions []Version, err error) {
	files, _ := os.ReadDir(string(h)) // the directory does not exist before the first deploy
	for _, f := range slices.Backward(files) {
		if replaced, other := time.Parse(versionLayout, f.Name()); other == nil {
			text, readErr := os.ReadFile(h.path(replaced))
			versions, err = append(versions, Version{replaced, strings.ToValidUTF8(string(text), "?")}), errors.Join(err, readErr)
		}
	}
	return versions, err
}

// Add stores text as the latest version, and deletes the oldest versions beyond 20.
func (h History) Add(text string) error {
	versions, err := h.ListVersions()
	if err != nil || text == "" {
		return err
	}
	for _, old := range versions[min(len(versions), maxVersions-1):] {
		err = errors.Join(err, disk.Remove(h.path(old.Replaced)))
	}
	return errors.Join(err, disk.Replace(h.path(time.Now()), []byte(text)))
}
