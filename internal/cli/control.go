package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"example.com/headgate/internal/admin"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/operation"
)

// confirmFlags are the flags of each command that deletes data.
type confirmFlags struct {
	Yes bool `short:"y" help:"Do not ask first." env:"-"`
	outputFlags
}

// confirmAndApply calls do. If the change needs confirmation, it prints the summary, prompts the user, and calls do
// again.
func (c confirmFlags) confirmAndApply(in *invocation, do func(operation.Confirmation) (operation.Change, error)) error {
	change, err := do(operation.Confirmation{Yes: c.Yes})
	if err == nil && !change.Done {
		fmt.Fprintf(in.stderr, "If you go on, %s.\nGo on? [y/N] ", escapeControls(change.Summary))
		answer, _ := bufio.NewReader(in.stdin).ReadString('\n') // end of input means no
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
			return errors.New("nothing was changed; answer y, or give --yes")
		}
		change, err = do(operation.Confirmation{Yes: true})
	}
	return c.printChange(in, change, err)
}

func (o outputFlags) printChange(in *invocation, change operation.Change, err error) error {
	return o.print(in, change, err, func(w io.Writer) { fmt.Fprintln(w, escapeControls(change.Summary)) })
}

type topologyArg struct {
	Topology string `arg:"" help:"The topology's name."`
}

type pause struct {
	topologyArg
	outputFlags
}

func (p pause) Run(in *invocation) error {
	change, err := runOperation(in, admin.Pause, admin.TopologyRequest(p.topologyArg))
	return p.printChange(in, change, err)
}

type resume pause

func (r resume) Run(in *invocation) error {
	change, err := runOperation(in, admin.Resume, admin.TopologyRequest(r.topologyArg))
	return r.printChange(in, change, err)
}

type skip struct {
	topologyArg
	To  uint64 `help:"The position of the first entry to keep." placeholder:"SEQ" xor:"end" env:"-"`
	All bool   `help:"Skip the whole backlog." xor:"end" env:"-"`
	confirmFlags
}

func (s skip) Run(in *invocation) error {
	return s.confirmAndApply(in, func(c operation.Confirmation) (operation.Change, error) {
		return runOperation(in, admin.Skip, admin.SkipRequest{TopologyRequest: admin.TopologyRequest(s.topologyArg), To: s.To, All: s.All, Confirmation: c})
	})
}

type forget struct {
	topologyArg
	confirmFlags
}

func (f forget) Run(in *invocation) error {
	return f.confirmAndApply(in, func(c operation.Confirmation) (operation.Change, error) {
		return runOperation(in, admin.Forget, admin.ForgetRequest{TopologyRequest: admin.TopologyRequest(f.topologyArg), Confirmation: c})
	})
}

type reset struct {
	topologyArg
	Bolt   string `arg:"" optional:"" help:"The one bolt to reset."`
	Oldest bool   `help:"With no bolt, start again at the oldest retained entry instead of the log's end." env:"-"`
	confirmFlags
}

func (r reset) Run(in *invocation) error {
	return r.confirmAndApply(in, func(c operation.Confirmation) (operation.Change, error) {
		return runOperation(in, admin.Reset, admin.ResetRequest{TopologyRequest: admin.TopologyRequest(r.topologyArg), Bolt: r.Bolt, Oldest: r.Oldest, Confirmation: c})
	})
}

type drain struct{ outputFlags }

// Run drains the running gateway. If none is running, it starts the topologies itself, without listening on any port.
func (d drain) Run(in *invocation) error {
	change, err := runOperationWith(in, gateway.Open, admin.Drain, struct{}{})
	return d.printChange(in, change, err)
}

type reload struct{ outputFlags }

func (r reload) Run(in *invocation) error {
	change, err := runOperation(in, admin.Reload, struct{}{})
	return r.printChange(in, change, err)
}
