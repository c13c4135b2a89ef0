package statestore

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/headgate/internal/disk"
	"example.com/headgate/internal/engine/state"
)

// Dir is a data directory. It holds checkpoints/NAME.db for each topology, and a separate empty marker known/NAME, so
// that a lost checkpoint is not mistaken for a new topology. An empty file known/NAME.paused pauses the topology.
type Dir struct {
	Path string
	// DeadLetterBudget bounds the bytes of each topology's dead letters: by default 1 GiB.
	DeadLetterBudget int64
}

func (d Dir) checkpointPath(name string) string {
	return filepath.Join(d.Path, "checkpoints", name+".db")
}

func (d Dir) markerPath(name string) string { return filepath.Join(d.Path, "known", name) }

func (d Dir) open(name string) (*File, error) {
	return openFile(name, d.checkpointPath(name), cmp.Or(d.DeadLetterBudget, 1<<30))
}

// ListTopologies returns the names of the topologies that have a cursor.
func (d Dir) ListTopologies() (names []string, err error) {
	markers, err := os.ReadDir(d.markerPath(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, marker := range markers {
		if !strings.Contains(marker.Name(), ".") { // a topology's name has no dot, unlike NAME.paused or a hidden file
			names = append(names, marker.Name())
		}
	}
	return names, err
}

// Open opens a known topology's checkpoint.
func (d Dir) Open(name string) (*File, error) {
	var f *File
	_, err := os.Stat(d.checkpointPath(name))
	if err == nil {
		f, err = d.open(name)
	}
	if err == nil {
		if err = cmp.Or(f.verifySchema(), f.readProgress()); err != nil {
			_ = f.Close()
			if f.CorruptionError() != nil {
				return nil, f.CorruptionError()
			}
		}
	}
	if err != nil {
		return nil, newUnreadableError(name, err)
	}
	return f, nil
}

// Create commits cursor to the checkpoint of topology name, and adds its marker. It keeps any state of an earlier
// topology with that name.
func (d Dir) Create(name string, cursor uint64) (*File, error) {
	if err := errors.Join(disk.MakeDir(d.markerPath("")), disk.MakeDir(filepath.Dir(d.checkpointPath(name)))); err != nil {
		return nil, err
	}
	f, err := d.open(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.checkpointPath(name), err)
	}
	if err = state.WriteStartCursor(f, cursor); err == nil {
		err = disk.Touch(d.markerPath(name))
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// Release deletes a topology's markers, so that its cursor no longer retains the log. The checkpoint file stays.
func (d Dir) Release(name string) error {
	return disk.Remove(d.markerPath(name), d.markerPath(name)+".paused", d.markerPath(name)+".streams")
}

// ReadStreams returns the streams that [Dir.WriteStreams] last recorded for a topology, or nil.
func (d Dir) ReadStreams(name string) []string {
	text, _ := os.ReadFile(d.markerPath(name) + ".streams")
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// WriteStreams records the streams that a topology reads.
func (d Dir) WriteStreams(name string, streams []string) error {
	if slices.Equal(d.ReadStreams(name), streams) {
		return nil
	}
	return disk.Replace(d.markerPath(name)+".streams", []byte(strings.Join(streams, "\n")+"\n"))
}

// Delete deletes a topology's checkpoint file.
func (d Dir) Delete(name string) error {
	return disk.Remove(d.checkpointPath(name)+highWaterMarkSuffix, d.checkpointPath(name), d.checkpointPath(name)+"-wal", d.checkpointPath(name)+"-shm")
}

// IsPaused reports whether an operator has paused a topology.
func (d Dir) IsPaused(name string) bool {
	_, err := os.Stat(d.markerPath(name) + ".paused")
	return err == nil
}

// SetPaused creates or deletes a topology's pause marker.
func (d Dir) SetPaused(name string, paused bool) error {
	if paused {
		return cmp.Or(disk.MakeDir(d.markerPath("")), disk.Touch(d.markerPath(name)+".paused"))
	}
	return disk.Remove(d.markerPath(name) + ".paused")
}
