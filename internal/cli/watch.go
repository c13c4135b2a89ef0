package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-isatty"

	"example.com/headgate/internal/admin"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/datadir"
)

// findRunningGateway returns the data directory, or an error if no gateway is running on it.
func (in *invocation) findRunningGateway() (string, error) {
	dir, unlock, err := in.lockDataDir()
	if errors.Is(err, datadir.ErrInUse) {
		return dir, nil
	} else if err == nil {
		err = errors.Join(fmt.Errorf("no gateway is running on %s", dir), unlock())
	}
	return dir, err
}

type console struct{}

func (console) Run(in *invocation) error {
	dir, err := in.findRunningGateway()
	if err != nil {
		return err
	}
	link, err := admin.LoginLink(dir)
	if err == nil {
		fmt.Fprintln(in.stdout, link)
	}
	return err
}

type tap struct {
	Stream   string `arg:"" help:"A route's stream, or a bolt's."`
	Topology string `help:"The topology, if several have a stream of that name." placeholder:"NAME" env:"-"`
	Rate     int    `help:"The most tuples to print each second." default:"20" env:"-"`
	Count    int    `help:"Stop after so many tuples." env:"-"`
}

func (t tap) Run(in *invocation) error {
	dir, err := in.findRunningGateway()
	for printed := 0; err == nil; {
		var sample admin.TapResult
		sample, err = admin.Tap.Call(in.ctx, dir, admin.TapRequest{Stream: t.Stream, Topology: t.Topology, Limit: t.Rate})
		for _, tuple := range sample.Tuples {
			if printed, err = printed+1, printJSON(in.stdout, tuple.Payload); err != nil || printed == t.Count {
				return err
			}
		}
		if sample.More {
			fmt.Fprintln(in.stderr, "(and more; see --rate)")
		}
	}
	if errors.Is(err, context.Canceled) { // by Ctrl-C
		return nil
	}
	return err
}

type top struct {
	Every time.Duration `help:"The time between two views, over which the rates are taken." default:"1s" env:"-"`
	Count int           `help:"Stop after so many views." env:"-"`
}

// Run continues through a restart of the gateway. It never locks the data directory, because that would prevent the
// restart.
func (t top) Run(in *invocation) error {
	dir, err := config.DataDir(in.flags)
	if err != nil {
		return err
	}
	screen, _ := in.stdout.(*os.File)
	var before snapshot
	for shown := 0; t.Count == 0 || shown < t.Count; {
		now, err := takeSnapshot(in, dir)
		var page strings.Builder
		if screen != nil && isatty.IsTerminal(screen.Fd()) {
			page.WriteString("\x1b[H\x1b[2J")
		}
		if err != nil && t.Count > 0 {
			return err
		} else if err != nil {
			fmt.Fprintln(&page, "waiting for the gateway:", escapeControls(err.Error()))
		} else if !before.at.IsZero() {
			now.print(&page, before)
			shown++
		}
		if _, err := io.WriteString(in.stdout, page.String()); err != nil || t.Count > 0 && shown == t.Count {
			return err
		}
		select {
		case <-in.ctx.Done():
			return nil
		case <-time.After(t.Every):
			before = now
		}
	}
	return nil
}

// snapshot is a gateway's counters at one time.
type snapshot struct {
	at     time.Time
	status admin.GatewayStatus
	names  [][2]string
	bolts  map[[2]string]admin.BoltView
}

func takeSnapshot(in *invocation, dir string) (v snapshot, err error) {
	if v.status, err = admin.Status.Call(in.ctx, dir, struct{}{}); err != nil {
		return snapshot{}, err
	}
	overview, err := admin.Inspect.Call(in.ctx, dir, struct{}{})
	v.at, v.bolts = time.Now(), map[[2]string]admin.BoltView{}
	for _, t := range overview.Topologies {
		for _, b := range t.Bolts {
			name := [2]string{t.Name, b.Name}
			v.names, v.bolts[name] = append(v.names, name), b
		}
	}
	return v, err
}

func (v snapshot) print(w io.Writer, before snapshot) {
	rate := func(now, then uint64) string {
		return fmt.Sprintf("%.0f", float64(now-min(now, then))/v.at.Sub(before.at).Seconds()) // a redeploy resets the counters
	}
	fmt.Fprint(w, rate(v.status.Accepted, before.status.Accepted), " events a second; ")
	printStatus(w, v.status)
	fmt.Fprintln(w)
	printTable(w, []string{"topology", "bolt", "in/s", "out/s", "failed/s", "each", "queue", "dead", "last error"}, v.names, func(name [2]string) []any {
		b, old, each := v.bolts[name], before.bolts[name], "-"
		if b.Executed > old.Executed && b.Busy >= old.Busy {
			each = time.Duration((b.Busy - old.Busy) / float64(b.Executed-old.Executed) * 1e9).Round(100).String()
		}
		return []any{name[0], name[1], rate(b.Executed, old.Executed), rate(b.Emitted, old.Emitted), rate(b.Failed, old.Failed),
			each, fmt.Sprintf("%.0f%%", 100*b.Queued), b.Dead, fmt.Sprintf("%.60s", b.Error)}
	})
	fmt.Fprintln(w)
}
