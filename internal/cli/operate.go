package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/headgate/internal/admin"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/datadir"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/timeparse"
	"example.com/headgate/internal/value"
)

// runOperation sends request to the running gateway. If none is running, it opens the data directory and runs the
// operation itself.
func runOperation[In, Out any](in *invocation, o admin.Operation[In, Out], request In) (Out, error) {
	return runOperationWith(in, gateway.OpenStopped, o, request)
}

func runOperationWith[In, Out any](in *invocation, open func(*config.Config, *slog.Logger) (*gateway.Gateway, error), o admin.Operation[In, Out], request In) (out Out, err error) {
	ctx := operation.WithProgress(in.ctx, newProgressPrinter(in.stderr))
	dir, unlock, err := in.lockDataDir()
	if errors.Is(err, datadir.ErrInUse) {
		return o.Call(ctx, dir, request)
	} else if err != nil {
		return out, err
	}
	c, err := in.loadConfig()
	if err := errors.Join(err, unlock()); err != nil {
		return out, err
	}
	g, err := open(c, newLogger(c, in.stderr))
	if err != nil {
		return out, err
	}
	out, err = o.Do(ctx, g, request)
	return out, errors.Join(err, g.Close())
}

// lockDataDir locks the data directory, which must exist.
func (in *invocation) lockDataDir() (dir string, unlock func() error, err error) {
	if dir, err = config.DataDir(in.flags); err != nil {
		return dir, nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, datadir.LogDir)); err != nil {
		return dir, nil, fmt.Errorf("%s is not a data directory; name one with --data", dir)
	}
	unlock, err = datadir.Lock(dir)
	return dir, unlock, err
}

// newProgressPrinter returns a function that prints progress to w, at most once a second and not in the first second.
func newProgressPrinter(w io.Writer) func(done, total uint64) {
	shown := time.Now()
	return func(done, total uint64) {
		if time.Since(shown) > time.Second {
			shown = time.Now()
			fmt.Fprintf(w, "%s of %s\n", humanize.Comma(int64(done)), humanize.Comma(int64(total)))
		}
	}
}

// outputFlags are the flags of each command that has a result.
type outputFlags struct {
	JSON bool `help:"Print JSON." env:"-"`
}

// print returns err if it is not nil. Otherwise it prints result as JSON with --json, or else calls text.
func (o outputFlags) print(in *invocation, result any, err error, text func(w io.Writer)) error {
	if err == nil && o.JSON {
		return printJSON(in.stdout, result)
	} else if err == nil {
		text(in.stdout)
	}
	return err
}

func printJSON(w io.Writer, v any) error {
	line, err := value.AppendJSON(nil, v)
	if err == nil {
		_, err = fmt.Fprintln(w, escapeControls(string(line)))
	}
	return err
}

// timeFlag is a flag that takes a time, or a duration before now.
type timeFlag struct{ time.Time }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *timeFlag) UnmarshalText(text []byte) (err error) {
	if ago, err := timeparse.Duration(string(text)); err == nil && ago > 0 {
		m.Time = time.Now().Add(-ago)
		return nil
	}
	if m.Time, err = timeparse.Value(string(text), nil); err != nil {
		return fmt.Errorf("%q %w; or give a duration, such as 2h", text, err)
	}
	return nil
}
