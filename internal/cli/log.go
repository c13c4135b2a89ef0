package cli

import (
	"bufio"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"math"
	"time"
	"uuid"

	"example.com/headgate/internal/datadir"
	"example.com/headgate/internal/operation"
	"example.com/headgate/wal"
)

type logCommands struct {
	Verify logVerify `cmd:"" help:"Read the whole log and every checkpoint, and fail if any is damaged."`
	Dump   logDump   `cmd:"" help:"Print the log's entries."`
	Repair logRepair `cmd:"" help:"Keep every readable entry, discard the rest, and quarantine the damaged files."`
}

// withOfflineDataDir locks the data directory, and calls use with its log and checkpoints.
func (in *invocation) withOfflineDataDir(use func(context.Context, *datadir.Offline) error) error {
	dir, unlock, err := in.lockDataDir()
	if errors.Is(err, datadir.ErrInUse) {
		return fmt.Errorf("%w; stop the gateway first, or give --data a backup", err)
	} else if err != nil {
		return err
	}
	o, err := datadir.OpenOffline(dir)
	if err == nil {
		err = use(operation.WithProgress(in.ctx, newProgressPrinter(in.stderr)), o)
	}
	return errors.Join(err, unlock())
}

type logVerify struct{ outputFlags }

func (v logVerify) Run(in *invocation) error {
	return in.withOfflineDataDir(func(ctx context.Context, o *datadir.Offline) error {
		found, err := o.Verify(ctx)
		err = v.print(in, found, err, func(w io.Writer) {
			fmt.Fprintf(w, "%d of the log's %d entries are readable\n", found.Readable, found.End-found.Oldest)
			printLost(w, found.Lost)
			for _, path := range found.Files {
				fmt.Fprintf(w, "%s is damaged; that alone loses no entry\n", escapeControls(path))
			}
			for _, corruption := range found.Checkpoints {
				fmt.Fprintln(w, escapeControls(corruption))
			}
		})
		if err == nil && !found.IsIntact() {
			return errors.New("the data directory is damaged; for the log, see gateway log repair")
		}
		return err
	})
}

func printLost(w io.Writer, lost []datadir.Range) {
	for _, r := range lost {
		fmt.Fprintf(w, "%s of the log cannot be read\n", r)
	}
}

type logDump struct {
	From   uint64 `help:"The position of the first entry." placeholder:"SEQ" env:"-"`
	To     uint64 `help:"The position of the last entry." placeholder:"SEQ" env:"-"`
	Stream string `help:"The one stream to print." env:"-"`
	outputFlags
}

// dumpedEntry is an entry as `log dump --json` prints it. A JSON payload is in Payload, and any other in Bytes, as
// base64.
type dumpedEntry struct {
	Seq      uint64         `json:"seq"`
	ID       uuid.UUID      `json:"id"`
	Received time.Time      `json:"received"`
	Stream   string         `json:"stream"`
	Payload  jsontext.Value `json:"payload,omitzero"`
	Bytes    []byte         `json:"bytes,omitzero"`
}

func (d logDump) Run(in *invocation) error {
	end := uint64(math.MaxUint64)
	if d.To > 0 && d.To < end {
		end = d.To + 1
	}
	return in.withOfflineDataDir(func(ctx context.Context, o *datadir.Offline) error {
		ctx, fail := context.WithCancelCause(ctx)
		defer fail(nil)
		w := bufio.NewWriter(in.stdout)
		corruption, err := o.Log.Walk(ctx, d.From, end, func(e wal.Entry) {
			operation.ReportProgress(ctx, e.Seq-o.Log.Oldest(), o.Log.End()-o.Log.Oldest())
			if d.Stream != "" && e.Stream != d.Stream {
				return
			}
			if err := d.printEntry(w, e); err != nil {
				fail(err)
			}
		})
		if err := errors.Join(context.Cause(ctx), err, w.Flush()); err != nil || len(corruption) == 0 {
			return err
		}
		printLost(in.stderr, datadir.ToRanges(corruption))
		return errors.New("the log is damaged; see gateway log repair")
	})
}

func (d logDump) printEntry(w io.Writer, e wal.Entry) error {
	entry := dumpedEntry{Seq: e.Seq, ID: e.ID, Received: time.UnixMicro(e.Received).UTC(), Stream: e.Stream, Payload: e.Payload}
	text := string(e.Payload)
	if !entry.Payload.IsValid() {
		entry.Payload, entry.Bytes, text = nil, e.Payload, fmt.Sprintf("(%d bytes)", len(e.Payload))
	}
	if d.JSON {
		return printJSON(w, entry)
	}
	_, err := fmt.Fprintln(w, e.Seq, e.ID, entry.Received.Format(time.RFC3339Nano), escapeControls(e.Stream), escapeControls(text))
	return err
}

type logRepair struct{ confirmFlags }

func (r logRepair) Run(in *invocation) error {
	return in.withOfflineDataDir(func(ctx context.Context, o *datadir.Offline) error {
		found, err := o.Verify(ctx)
		if err != nil {
			return err
		}
		return r.confirmAndApply(in, func(c operation.Confirmation) (operation.Change, error) { return o.Repair(found, c) })
	})
}
