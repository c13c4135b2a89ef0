package bolts

import (
	"time"

	"example.com/headgate/bolts/internal/shell"
	"example.com/headgate/pipeline"
)

// Shell runs a program that headgate.yaml declares as a bolt, over Apache Storm's multilang protocol. Each task has its
// own subprocess. A subprocess that exits or hangs is restarted, and its tuples are replayed.
type Shell struct {
	_ pipeline.About `label:"Program" help:"Runs a program as a bolt, over Storm's multilang protocol." in:"streams that declare their fields" out:"what the program emits"`

	Program string                         `json:"program" validate:"required" help:"A program that headgate.yaml declares."`
	Streams pipeline.Pairs[pipeline.Names] `json:"streams,omitempty" help:"The program's additional streams, each with its fields in order."`
	// Conf is merged over the program's `conf`. A component manifest passes its properties here.
	Conf map[string]any `json:"-"`
	Tick time.Duration  `json:"tick,omitzero" validate:"omitempty,gte=1ms" help:"How often the program gets a tick tuple, by default never."`
}

// Declare implements [pipeline.Bolt].
func (s Shell) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	return shell.DeclareBolt(d, shell.Options{
		Program: s.Program, Streams: s.Streams, Conf: s.Conf, Tick: s.Tick,
	})
}

// ShellSpout runs a program that headgate.yaml declares as a spout, over Apache Storm's multilang protocol. An emission
// is acked once it is in the log. A subprocess that exits or hangs is restarted.
type ShellSpout struct {
	_ pipeline.About `label:"Program" help:"Runs a program as a spout, over Storm's multilang protocol." out:"what the program emits"`

	Program string                         `json:"program" validate:"required" help:"A program that headgate.yaml declares."`
	Streams pipeline.Pairs[pipeline.Names] `json:"streams,omitempty" help:"The program's additional streams, each with its fields in order."`
	// Conf is merged over the program's `conf`. A component manifest passes its properties here.
	Conf map[string]any `json:"-"`
}

// Declare implements [pipeline.Spout].
func (s ShellSpout) Declare(d *pipeline.Declaration) (pipeline.Feed, error) {
	return shell.DeclareSpout(d, shell.SpoutOptions{
		Program: s.Program, Streams: s.Streams, Conf: s.Conf,
	})
}
