package window

import (
	"strings"

	"example.com/headgate/bolts/internal/aggregate"
	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/pipeline"
)

// mergeKeys implements [pipeline.Stateful.MergeKeys]. Accumulators merge node by node. Distinct counts do not add up, so
// each distinct value is counted again in into.
func (w timeWindows) mergeKeys(from, into *pipeline.Key, names []string) error {
	for _, name := range names {
		switch kind, suffix := name[0], name[1:]; kind {
		case 't':
			numbers := keyedstate.ParseSuffix(suffix, 2)
			n := node{numbers[0], numbers[1]}
			if _, err := w.MergeIntoState(n.getAccumulatorState(), into, w.Load(n.getAccumulatorState(), from), w.getExpiry(n.lastPane())); err != nil {
				return err
			}
		case 's':
			numbers := keyedstate.ParseSuffix(suffix, 2) // the block and the slot
			_, encoding, _ := strings.Cut(suffix, ".")
			panes, _ := distinctPaneRanges.At(suffix).Get(from)
			for _, pane := range []int64{panes.First, panes.Last} {
				w.panes.addDistinct(into, pane, w.panes.firstWindow(pane), aggregate.DistinctValue{SlotIndex: int(numbers[1]), Encoding: encoding}, w.getExpiry)
			}
		}
		pipeline.NewState[keyedstate.RawJSON](name).Delete(from)
	}
	return nil
}
