package cli

import (
	"fmt"
	"io"
	"time"

	"example.com/headgate/internal/admin"
	"example.com/headgate/internal/operation"
)

type dead struct {
	List    deadList    `cmd:"" help:"List dead letters."`
	Show    deadShow    `cmd:"" help:"Print a dead letter in full."`
	Redrive deadRedrive `cmd:"" help:"Deliver dead letters to their bolts again."`
	Drop    deadDrop    `cmd:"" help:"Delete dead letters."`
}

type deadFilter struct {
	ID       string   `arg:"" optional:"" help:"The id of one dead letter, or of an entry."`
	Topology string   `help:"Only this topology's." placeholder:"NAME" env:"-"`
	Bolt     string   `help:"Only this bolt's." placeholder:"NAME" env:"-"`
	Error    string   `help:"Only those with this text in their error." placeholder:"TEXT" env:"-"`
	Since    timeFlag `help:"Only those that failed since this time, or so long ago." placeholder:"TIME" env:"-"`
	Until    timeFlag `help:"Only those that failed before it." placeholder:"TIME" env:"-"`
}

func (f deadFilter) filter() admin.DeadFilter {
	return admin.DeadFilter{Topology: f.Topology, ID: f.ID, Bolt: f.Bolt, Error: f.Error, Since: f.Since.Time, Until: f.Until.Time}
}

type deadList struct {
	deadFilter
	Limit int `help:"The most to list." default:"100" env:"-"`
	outputFlags
}

func (d deadList) Run(in *invocation) error {
	found, err := runOperation(in, admin.ListDead, admin.ListDeadRequest{DeadFilter: d.filter(), Limit: d.Limit})
	return d.print(in, found, err, func(w io.Writer) {
		if len(found.Letters) > 0 {
			printTable(w, []string{"id", "topology", "bolt", "failed", "error"}, found.Letters, func(l admin.DeadLetter) []any {
				return []any{l.ID, formatTopology(l), l.Bolt, l.Failed.Truncate(time.Second), fmt.Sprintf("%.120s", l.Error)}
			})
		}
		fmt.Fprintf(in.stderr, "%d of %d dead letters\n", len(found.Letters), found.Total)
	})
}

// formatTopology returns a dead letter's topology, followed by its partition if it has one.
func formatTopology(l admin.DeadLetter) string {
	if l.Partition == nil {
		return l.Topology
	}
	return fmt.Sprintf("%s/%d", l.Topology, *l.Partition)
}

type deadShow struct {
	ID string `arg:"" help:"The id of a dead letter, or of an entry."`
	outputFlags
}

func (d deadShow) Run(in *invocation) error {
	found, err := runOperation(in, admin.ListDead, admin.ListDeadRequest{DeadFilter: deadFilter{ID: d.ID}.filter()})
	if err == nil && found.Total == 0 {
		err = fmt.Errorf("no dead letter has the id %q", d.ID)
	}
	return d.print(in, found, err, func(w io.Writer) {
		for _, l := range found.Letters {
			printTable(w, []string{"id", l.ID}, [][]any{
				{"topology", formatTopology(l)}, {"bolt", l.Bolt}, {"stream", l.Stream}, {"entry", l.Entry}, {"failed", l.Failed}, {"error", l.Error}, {"payload", string(l.Payload)},
			}, func(row []any) []any { return row })
			fmt.Fprintln(w)
		}
	})
}

type deadRedrive struct {
	deadFilter
	FromEntry bool `help:"Run the bolts before it again too, on the original entry, for when one of those was at fault." env:"-"`
	outputFlags
}

func (d deadRedrive) Run(in *invocation) error {
	done, err := runOperation(in, admin.RedriveDead, admin.RedriveRequest{DeadFilter: d.filter(), FromEntry: d.FromEntry})
	err = d.print(in, done, err, func(w io.Writer) { fmt.Fprintf(w, "%d dead letters are queued again\n", done.Redriven) })
	if err == nil && done.Left > 0 {
		err = fmt.Errorf("%d dead letters cannot be redriven; the first: %s", done.Left, escapeControls(done.Why))
	}
	return err
}

type deadDrop struct {
	deadFilter
	confirmFlags
}

func (d deadDrop) Run(in *invocation) error {
	return d.confirmAndApply(in, func(c operation.Confirmation) (operation.Change, error) {
		return runOperation(in, admin.DropDead, admin.DropDeadRequest{DeadFilter: d.filter(), Confirmation: c})
	})
}
