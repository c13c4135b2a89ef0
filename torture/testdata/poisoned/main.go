// Poisoned is the stock binary with a bolt that panics, hangs or floods when a tuple asks it to.
package main

import (
	"context"

	"example.com/headgate"
	"example.com/headgate/pipeline"
)

func main() {
	app := headgate.New()
	app.Bolt("victim", pipeline.Auto(func(_ context.Context, t *pipeline.Tuple, out *pipeline.Output) error {
		switch poison, _ := t.Field("poison"); poison {
		case "panic":
			panic("poisoned")
		case "hang":
			select {}
		case "flood":
			for {
				out.Emit(t)
			}
		}
		out.Emit(t)
		return nil
	}))
	headgate.Main(app)
}
