package statestore

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/pipeline"
)

// pageBytes is the approximate limit on the payload bytes that one call of [File.ListDeadLetters] returns.
const pageBytes = 32 << 20

// deadSchema maintains totals with triggers, so that checking the budget or the count reads no dead letter. Its text is
// stored in each file and compared by verifySchema, so it must not change.
const deadSchema = `
CREATE TABLE dead_letters (
	bolt TEXT NOT NULL, id TEXT NOT NULL, stream TEXT NOT NULL, version INTEGER NOT NULL, payload TEXT NOT NULL,
	entry TEXT NOT NULL, seq INTEGER NOT NULL, received INTEGER NOT NULL, error TEXT NOT NULL, failed INTEGER NOT NULL,
	meta TEXT NOT NULL, sum INTEGER NOT NULL, PRIMARY KEY (bolt, id));
CREATE TABLE dead_totals (only INTEGER PRIMARY KEY CHECK (only = 1), letters INTEGER NOT NULL, bytes INTEGER NOT NULL);
INSERT OR IGNORE INTO dead_totals VALUES (1, 0, 0);
CREATE TRIGGER buried AFTER INSERT ON dead_letters BEGIN
	UPDATE dead_totals SET letters = letters + 1, bytes = bytes + octet_length(new.payload) + octet_length(new.error) + octet_length(new.meta) + 200; END;
CREATE TRIGGER cleared AFTER DELETE ON dead_letters BEGIN
	UPDATE dead_totals SET letters = letters - 1, bytes = bytes - octet_length(old.payload) - octet_length(old.error) - octet_length(old.meta) - 200; END;`

// Filter selects dead letters. An empty field matches all.
type Filter struct {
	ID    string    `json:"id,omitempty" doc:"The id of the tuple or of its entry."`
	Bolt  string    `json:"bolt,omitempty"`
	Error string    `json:"error,omitempty" doc:"Text in the error, in any letter case."`
	Since time.Time `json:"since,omitzero" doc:"The earliest time of failure."`
	Until time.Time `json:"until,omitzero" doc:"The time before which it failed."`
}

const deadLetterFilterSQL = ` FROM dead_letters WHERE (?1 IN ('', id, entry)) AND (?2 IN ('', bolt)) AND instr(lower(error), lower(?3)) AND failed >= ?4 AND (?5 OR failed < ?6)`

func (f Filter) args(more ...any) []any {
	return append([]any{strings.ToLower(f.ID), f.Bolt, f.Error, f.Since.UnixMicro(), f.Until.IsZero(), f.Until.UnixMicro()}, more...)
}

// listDeadLetterColumns returns the column values of d's row, without the checksum.
func listDeadLetterColumns(d pipeline.DeadLetter) []any {
	return []any{d.Bolt, d.ID, d.Stream, d.Version, string(d.Payload), d.EntryID, d.Seq, d.Received, d.Error, d.Failed.UnixMicro(), d.Meta}
}

func scanDeadLetter(rows *sql.Rows) (d pipeline.DeadLetter, rowid int64, err error) {
	var failed, sum int64
	err = rows.Scan(&rowid, &d.Bolt, &d.ID, &d.Stream, &d.Version, &d.Payload, &d.EntryID, &d.Seq, &d.Received, &d.Error, &failed, &d.Meta, &sum)
	if d.Failed = time.UnixMicro(failed); err != nil || sum != computeRowChecksum(listDeadLetterColumns(d)...) {
		return d, 0, newChecksumError("a dead letter")
	}
	return d, rowid, nil
}

// ListDeadLetters returns up to limit dead letters that match filter, in insertion order. Pass 0 as after for the first
// page, and then the last that the previous page returned.
func (f *File) ListDeadLetters(filter Filter, after int64, limit int) (letters []pipeline.DeadLetter, last int64, err error) {
	bytes := 0
	err = f.query(`SELECT rowid, *`+deadLetterFilterSQL+` AND rowid > ?7 ORDER BY rowid LIMIT ?8`, func(rows *sql.Rows) error {
		d, rowid, err := scanDeadLetter(rows)
		if err != nil {
			return err
		}
		last = rowid
		if letters, bytes = append(letters, d), bytes+len(d.Payload); bytes > pageBytes {
			return errStopIteration
		}
		return nil
	}, filter.args(after, limit)...)
	return letters, last, err
}

// CountMatching counts the dead letters that match.
func (f *File) CountMatching(filter Filter) (n int, err error) {
	err = f.query(`SELECT count(*)`+deadLetterFilterSQL, func(rows *sql.Rows) error { return rows.Scan(&n) }, filter.args()...)
	return n, err
}

// CountDeadLetters returns the number of stored dead letters, without reading the disk.
func (f *File) CountDeadLetters() int64 { return f.deadLetters.Load() }

// ValidateCommit returns an outage if c adds dead letters while the budget is already full. One commit may exceed the
// budget, so that a dead letter of any size fits. Records of skipped ranges, which have no bolt or stream, are always
// accepted.
func (f *File) ValidateCommit(c state.Checkpoint) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.deadBytes < f.deadBudget || !slices.ContainsFunc(c.Dead, func(d pipeline.DeadLetter) bool { return d.Bolt+d.Stream != "" }) {
		return nil
	}
	return pipeline.Outage(fmt.Errorf("the dead letters have filled their budget of %s; use gateway dead redrive or gateway dead drop",
		humanize.IBytes(uint64(f.deadBudget))))
}

func (f *File) changeDeadLetters(c state.Checkpoint) {
	// f.stagingErr keeps the first error, and fails the commit.
	for _, letters := range [][]pipeline.DeadLetter{c.Cleared, c.Dead} {
		for _, d := range letters {
			_ = f.execInTransaction(`DELETE FROM dead_letters WHERE bolt = ? AND id = ?`, d.Bolt, d.ID)
		}
	}
	for _, d := range c.Dead {
		columns := listDeadLetterColumns(d)
		_ = f.execInTransaction(`INSERT OR IGNORE INTO dead_letters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, append(columns, computeRowChecksum(columns...))...)
	}
}
