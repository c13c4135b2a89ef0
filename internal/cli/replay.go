package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"example.com/headgate/internal/admin"
)

type replay struct {
	Topology string   `arg:"" help:"The topology whose store has lost data."`
	Since    timeFlag `required:"" help:"The receive time from which to write again, or how long ago, as in 2h." placeholder:"TIME" env:"-"`
	HTTP     bool     `name:"http" help:"Also repeat the calls to the outside: those of http and kafka bolts." env:"-"`
	outputFlags
}

func (r replay) Run(in *invocation) error {
	done, err := runOperation(in, admin.Replay, admin.ReplayRequest{Topology: r.Topology, Since: r.Since.Time, HTTP: r.HTTP})
	err = r.print(in, done, err, func(w io.Writer) {
		list := func(what string, bolts []string) {
			if len(bolts) > 0 {
				fmt.Fprintf(w, "%s: %s\n", what, strings.Join(bolts, ", "))
			}
		}
		list(fmt.Sprintf("went through %d entries for", done.Entries), done.Ran)
		list(map[bool]string{false: "wrote all totals of", true: "once the topology runs, it writes all totals of"}[done.Waiting], done.Restated)
		list("skipped, so as not to repeat an effect", done.Skipped)
		if !done.Oldest.IsZero() {
			fmt.Fprintln(w, "the log keeps nothing from before", done.Oldest.Format(time.RFC3339))
		}
	})
	if err == nil && done.Failed > 0 {
		err = fmt.Errorf("%d tuples failed, the first with: %s", done.Failed, escapeControls(done.Error))
	}
	return err
}
