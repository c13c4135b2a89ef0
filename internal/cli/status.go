package cli

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/headgate/internal/admin"
	"example.com/headgate/internal/runner"
)

type status struct{ outputFlags }

func (s status) Run(in *invocation) error {
	status, err := runOperation(in, admin.Status, struct{}{})
	return s.print(in, status, err, func(w io.Writer) { printStatus(w, status) })
}

func printStatus(w io.Writer, s admin.GatewayStatus) {
	switch {
	case !s.Running:
		fmt.Fprintln(w, "not running")
	case s.Refusing != "":
		fmt.Fprintln(w, "refusing events:", escapeControls(s.Refusing))
	default:
		fmt.Fprintln(w, "accepting events")
	}
	if s.Rejected != "" {
		fmt.Fprintln(w, "a change to the files was refused:", escapeControls(s.Rejected))
	}
	fmt.Fprintf(w, "the log has %s entries in %s, with room for %s more",
		humanize.Comma(int64(s.End-s.Oldest)), humanize.IBytes(uint64(s.Disk.Bytes)), humanize.IBytes(uint64(s.Disk.Room)))
	if s.Disk.FullIn > 0 {
		fmt.Fprint(w, "; at this rate it is full ", humanize.Time(time.Now().Add(time.Duration(min(s.Disk.FullIn, 1e9))*time.Second)))
	}
	fmt.Fprint(w, "\n\n")
	printTable(w, []string{"topology", "state", "backlog", "oldest", "dead", "error"}, s.Topologies, func(t runner.TopologyStatus) []any {
		oldest := "-"
		if !t.Oldest.IsZero() {
			oldest = time.Since(t.Oldest).Round(time.Second).String()
		}
		return []any{t.Name, t.State, t.Backlog, oldest, t.DeadLetters, t.Error}
	})
	printMissingFields(w, s.Topologies)
	for _, t := range s.Topologies {
		if t.Partitions > 0 {
			fmt.Fprintf(w, "\n%s has %d partitions, of which this worker holds %d\n", t.Name, t.Partitions, len(t.Held))
		}
		if len(t.Held) > 0 {
			printTable(w, []string{"partition", "state", "offset", "lag", "dead", "error"}, t.Held, func(p runner.PartitionStatus) []any {
				return []any{p.Partition, p.State, p.Offset, p.Lag, p.DeadLetters, p.Error}
			})
		}
	}
}

func printMissingFields(w io.Writer, topologies []runner.TopologyStatus) {
	separator := "\n"
	for _, t := range topologies {
		for _, missing := range t.MissingFields {
			fmt.Fprintf(w, "%s%s: bolt %q reads %q, which no recent tuple had", separator, t.Name, missing.Bolt, missing.Field)
			if missing.Suggestion != "" {
				fmt.Fprintf(w, "; did you mean %q?", missing.Suggestion) // %q escapes a sender's control characters
			}
			fmt.Fprintln(w)
			separator = ""
		}
	}
}

func printTable[T any](w io.Writer, header []string, rows []T, cells func(T) []any) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	printCells(table, header)
	for _, row := range rows {
		printCells(table, cells(row))
	}
	table.Flush()
}
