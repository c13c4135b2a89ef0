package cli

import "fmt"

// completionScripts make the shell run the binary with the command line in COMP_LINE, so they never go out of date. If
// the binary offers no completion, the shell offers file names.
var completionScripts = map[string]string{
	"bash": "complete -o default -C gateway gateway",
	"zsh":  "autoload -U +X bashcompinit && bashcompinit\ncomplete -o default -C gateway gateway",
	"fish": `complete -c gateway -a '(COMP_LINE=(commandline -cp) gateway)'`,
}

type completion struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c completion) Run(in *invocation) error {
	_, err := fmt.Fprintln(in.stdout, completionScripts[c.Shell])
	return err
}
