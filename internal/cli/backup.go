package cli

import (
	"fmt"
	"io"

	"example.com/headgate/internal/admin"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/datadir"
	"example.com/headgate/internal/operation"
)

type backup struct {
	To string `arg:"" type:"path" name:"dir" help:"A directory that is new or empty."`
	outputFlags
}

func (b backup) Run(in *invocation) error {
	done, err := runOperation(in, admin.Backup, admin.BackupRequest{To: b.To})
	return b.print(in, done, err, func(w io.Writer) {
		fmt.Fprintf(w, "%s holds the data directory up to entry %d\n", escapeControls(done.Path), done.End-1)
		printLost(w, done.Lost)
	})
}

type restore struct {
	From string `arg:"" type:"path" name:"dir" help:"What gateway backup made."`
	confirmFlags
}

func (r restore) Run(in *invocation) error {
	dir, err := config.DataDir(in.flags)
	if err != nil {
		return err
	}
	return r.confirmAndApply(in, func(c operation.Confirmation) (operation.Change, error) {
		return datadir.Restore(operation.WithProgress(in.ctx, newProgressPrinter(in.stderr)), r.From, dir, c)
	})
}
