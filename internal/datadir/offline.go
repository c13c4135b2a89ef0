package datadir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"uuid"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/retry"
	"example.com/headgate/internal/statestore"
	"example.com/headgate/pipeline"
	"example.com/headgate/wal"
)

func newQuarantineDir(dir string) string {
	return filepath.Join(dir, quarantineDir, time.Now().UTC().Format("20060102T150405.000"))
}

// Offline gives access to a data directory's log and checkpoints without a configuration. The caller holds its [Lock].
type Offline struct {
	Log              *wal.OfflineLog
	dir              statestore.Dir
	cursors          map[string]uint64
	checkpointErrors []string
}

// OpenOffline verifies each checkpoint in dir, and scans the log's segments.
func OpenOffline(dir string) (*Offline, error) {
	o := &Offline{dir: statestore.Dir{Path: dir}, cursors: map[string]uint64{}}
	known, err := o.dir.ListTopologies()
	if err != nil {
		return nil, err
	}
	var highest uint64
	for _, name := range known {
		err := o.withCheckpoint(name, func(f *statestore.File) (err error) {
			highest = max(highest, f.CommittedCursor())
			if rollback := f.DetectRollback(); rollback != nil {
				o.checkpointErrors = append(o.checkpointErrors, rollback.Error())
			}
			o.cursors[name], err = f.Load()
			return err
		})
		if err != nil {
			delete(o.cursors, name)
			o.checkpointErrors = append(o.checkpointErrors, retry.TruncateError(err))
		}
	}
	o.Log, err = wal.OpenOffline(filepath.Join(dir, LogDir), highest)
	return o, err
}

func (o *Offline) withCheckpoint(name string, use func(*statestore.File) error) error {
	f, err := o.dir.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(use(f), f.Close())
}

// Range is an inclusive range of log positions.
type Range struct {
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
}

func (r Range) String() string { return fmt.Sprintf("entries %d to %d", r.From, r.To) }

// ToRanges returns the range of entries that each error names.
func ToRanges(corruption []*wal.CorruptionError) (ranges []Range) {
	for _, d := range corruption {
		ranges = append(ranges, Range{d.From, d.To})
	}
	return ranges
}

// VerifyResult lists the corrupt entries, files and checkpoints that [Offline.Verify] found.
type VerifyResult struct {
	Oldest      uint64   `json:"oldest"`
	End         uint64   `json:"end"`
	Readable    uint64   `json:"readable"`
	Lost        []Range  `json:"lost"`
	Files       []string `json:"damaged_files"`
	Checkpoints []string `json:"damaged_checkpoints"`

	corruption []*wal.CorruptionError
}

// IsIntact reports whether no corruption was found.
func (f VerifyResult) IsIntact() bool { return len(f.Lost)+len(f.Files)+len(f.Checkpoints) == 0 }

// Verify reads every entry of the log, and reports what is corrupt.
func (o *Offline) Verify(ctx context.Context) (f VerifyResult, err error) {
	f = VerifyResult{Oldest: o.Log.Oldest(), End: o.Log.End(), Files: o.Log.CorruptPaths(), Checkpoints: o.checkpointErrors}
	f.corruption, err = o.Log.Walk(ctx, f.Oldest, f.End, func(e wal.Entry) {
		if f.Readable++; f.Readable%4096 == 0 {
			operation.ReportProgress(ctx, e.Seq-f.Oldest, f.End-f.Oldest)
		}
	})
	f.Lost = ToRanges(f.corruption)
	return f, err
}

// Repair replaces the unreadable entries in f with empty ones, so that topologies can continue past them. Each topology
// whose cursor had not passed them gets a dead letter that names the range.
func (o *Offline) Repair(f VerifyResult, confirmation operation.Confirmation) (operation.Change, error) {
	if len(f.Lost)+len(f.Files) == 0 {
		return operation.Change{Summary: "the log has nothing to repair", Done: true}, nil
	}
	quarantine, loss := newQuarantineDir(o.dir.Path), "no entry is lost"
	if len(f.Lost) > 0 {
		var names []string
		for _, r := range f.Lost {
			names = append(names, r.String())
		}
		loss = strings.Join(names, ", ") + " are given up"
	}
	c := operation.Change{Summary: fmt.Sprintf("%s, %d readable entries stay, and the damaged files move to %s", loss, f.Readable, filepath.Dir(quarantine))}
	if !confirmation.Yes {
		return c, nil
	}
	for name, cursor := range o.cursors {
		var letters []pipeline.DeadLetter
		for _, r := range slices.DeleteFunc(slices.Clone(f.Lost), func(r Range) bool { return r.To < cursor }) {
			letters = append(letters, NewSkipDeadLetter(name, max(r.From, cursor), r.To))
		}
		if err := o.withCheckpoint(name, func(f *statestore.File) error { return f.Commit(state.Checkpoint{Cursor: cursor, Dead: letters}) }); err != nil {
			return c, err
		}
	}
	if len(f.Lost) > 0 { // the idempotency index would treat a lost event that is sent again as a duplicate
		if err := os.RemoveAll(filepath.Join(o.dir.Path, KeysDir)); err != nil {
			return c, err
		}
	}
	err := o.Log.Repair(f.corruption, quarantine)
	c.Done = err == nil
	return c, err
}

// NewSkipDeadLetter returns a dead letter that records that topology never processes the entries from from to to,
// inclusive.
func NewSkipDeadLetter(topology string, from, to uint64) pipeline.DeadLetter {
	return pipeline.DeadLetter{
		ID: uuid.NewV7(), Seq: from, Payload: []byte("null"), Failed: time.Now(),
		Error: fmt.Sprintf("topology %q skips %s, and never processes them", topology, Range{from, to}),
	}
}
