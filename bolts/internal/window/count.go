package window

import (
	"context"

	"example.com/headgate/bolts/internal/aggregate"
	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/pipeline"
)

// countWindows groups a fixed number of a key's tuples, in log order. Its state has no expiry, so it is deleted
// explicitly.
type countWindows struct {
	windowBase
	panes paneTree
}

var (
	tupleCounts = pipeline.NewState[int64]("n")
	// distinctSuffixesByTuple lists the distinctPaneRanges entries that each recent tuple created, for later deletion.
	distinctSuffixesByTuple = pipeline.NewState[[]string]("b")
)

func noExpiry(int64) int64 { return keyedstate.Never }

// handleTuple adds t to its pane. If t completes a window, it emits the window and deletes the panes that no later
// window needs.
func (w countWindows) handleTuple(_ context.Context, t *pipeline.Tuple, key *pipeline.Key, out *pipeline.Output) error {
	p := w.panes
	n, _ := tupleCounts.Get(key)
	tupleCounts.Set(key, n+1)
	single, distinctValues, err := w.Lift(t, key.Time().UnixMicro(), n)
	if err != nil {
		return err
	}
	pane := n / p.width
	if _, err := p.addToPane(key, pane, single, noExpiry); err != nil {
		return err
	}
	first := max(p.firstWindow(pane), 0)
	if w.HasDistinct() {
		w.addDistinct(key, n, first, distinctValues)
	}
	if n+1 < (first+p.size)*p.width {
		return nil
	}
	full, err := p.mergeWindow(key, first)
	if err != nil {
		return err
	}
	w.emit(key, out, full.MinTime, full.MaxTime, full)
	for i := range p.step {
		p.deleteNodes(key, first+i)
	}
	return nil
}

// addDistinct counts the distinct values of the key's nth tuple in the windows from first on, and deletes the entries
// of the tuple two window lengths earlier.
func (w countWindows) addDistinct(key *pipeline.Key, n, first int64, distinctValues []aggregate.DistinctValue) {
	var created []string
	for _, s := range distinctValues {
		if suffix := w.panes.addDistinct(key, n/w.panes.width, first, s, noExpiry); suffix != "" {
			created = append(created, suffix)
		}
	}
	if len(created) > 0 {
		distinctSuffixesByTuple.At(keyedstate.Suffix(n)).Set(key, created)
	}
	old := distinctSuffixesByTuple.At(keyedstate.Suffix(n - 2*w.panes.size*w.panes.width))
	if suffixes, ok := old.Get(key); ok {
		for _, suffix := range suffixes {
			distinctPaneRanges.At(suffix).Delete(key)
		}
		old.Delete(key)
	}
}
