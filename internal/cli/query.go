package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"example.com/headgate/internal/config"
	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

type query struct {
	Statement string        `arg:"" help:"A SELECT, in the store's own language."`
	In        string        `help:"The name of the store to ask." default:"default" placeholder:"STORE" env:"-"`
	JSON      bool          `help:"Print one JSON object a line, instead of a table." env:"-"`
	Timeout   time.Duration `help:"How long to wait for the first row." default:"30s" env:"-"`
}

func (q query) Run(in *invocation) error {
	c, err := config.LoadStores(in.flags)
	if err != nil {
		return err
	}
	store, err := deployment.OpenStore(c, q.In, true, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer store.Close()
	ctx, cancel := context.WithCancel(in.ctx)
	defer cancel()
	timeout := time.AfterFunc(q.Timeout, cancel)
	out := bufio.NewWriter(in.stdout)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	rows := 0
	err = store.Query(ctx, q.Statement, func(columns []string, row []any) error {
		timeout.Stop()
		if rows++; q.JSON {
			return printJSON(out, pipeline.Record{Names: columns, Values: row})
		}
		if rows == 1 {
			printCells(table, columns)
		}
		printCells(table, row)
		if rows%10_000 == 0 {
			return table.Flush() // the writer buffers rows to align them, so bound that buffer
		}
		return nil
	})
	if err != nil && ctx.Err() != nil && in.ctx.Err() == nil {
		err = fmt.Errorf("no answer within %v (see --timeout): %w", q.Timeout, err)
	}
	if err = errors.Join(err, table.Flush(), out.Flush()); err == nil && rows == 0 {
		fmt.Fprintln(in.stderr, "no rows")
	}
	return err
}

func printCells[T any](w io.Writer, values []T) {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = escapeControls(formatCell(value))
	}
	fmt.Fprintln(w, strings.Join(cells, "\t"))
}

func formatCell(field any) string {
	switch v := field.(type) {
	case nil:
		return "NULL"
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case []byte:
		return fmt.Sprintf("0x%x", v)
	case []any, map[string]any:
		encoded, _ := value.AppendJSON(nil, v)
		return string(encoded)
	}
	return fmt.Sprint(field)
}

// escapeControls replaces control characters in text with JSON escapes, so that senders' text cannot control the
// terminal.
func escapeControls(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
