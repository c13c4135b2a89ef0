// Wordcount counts random words from a spout of its own.
package main

import (
	"context"
	"math/rand/v2"
	"strings"
	"time"

	"example.com/headgate"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// Word is a word and, once it is counted, how often it has come.
type Word struct {
	Word  string `json:"word"`
	Count int64  `json:"count"`
}

var vocabulary = strings.Fields("river weir sluice canal ditch field orchard meadow")

// randomWords emits a word at each tick.
func randomWords(ticks <-chan time.Time) pipeline.Feed {
	return func(ctx context.Context, out *pipeline.Feeder) error {
		for {
			select {
			case <-ticks:
				out.Emit(Word{Word: vocabulary[rand.N(len(vocabulary))]}, nil)
			case <-ctx.Done():
				return nil
			}
		}
	}
}

func count(_ context.Context, total *int64, w Word, emit func(Word)) error {
	*total++
	emit(Word{w.Word, *total})
	return nil
}

func newApp(ticks <-chan time.Time) *headgate.App {
	app := headgate.New()
	t := app.Topology("wordcount")
	t.Spout("words", randomWords(ticks))
	counted := pipeline.Fold(t, "count", pipeline.NewStream[Word]("words").Fields("word"), count, pipeline.Parallelism(2))
	t.Bolt("save", sinks.Write("words", "word"), counted)
	return app
}

func main() { headgate.Main(newApp(time.Tick(10 * time.Millisecond))) }
