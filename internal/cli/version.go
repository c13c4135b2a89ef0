package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is in the source, so that every way of building knows it. `make dist` reads it from this line.
const release = "0.1.0"

type version struct{}

func (version) Run(in *invocation) error {
	_, err := fmt.Fprintln(in.stdout, describeBuild())
	return err
}

// describeBuild returns the release, platform and Go version, and the commit if Go recorded one. In a user's program,
// that is the user's commit.
func describeBuild() string {
	text := fmt.Sprintf("headgate %s %s/%s %s", release, runtime.GOOS, runtime.GOARCH, runtime.Version())
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			switch {
			case s.Key == "vcs.revision":
				text += fmt.Sprintf(" commit %.12s", s.Value)
			case s.Key == "vcs.modified" && s.Value == "true":
				text += " with changes"
			}
		}
	}
	return text
}
