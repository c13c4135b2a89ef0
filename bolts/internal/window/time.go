package window

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/headgate/bolts/internal/keyedstate"
	"example.com/headgate/pipeline"
)

// timeWindows implements tumbling and sliding windows. A pane's first tuple sets the timer of the earliest open window
// that contains the pane. When a window closes, it sets the next window's timer if the two share a tuple.
type timeWindows struct {
	windowBase
	panes paneTree
}

// getCloseTime returns the watermark at which the window that starts at pane first is emitted.
func (w timeWindows) getCloseTime(first int64) int64 {
	return (first+w.panes.size)*w.panes.width + w.wait
}

func (w timeWindows) getExpiry(first int64) int64 { return w.getCloseTime(first) + w.allowedLateness }

// handleTuple adds t to its pane, re-emits the closed windows that contain the pane, and sets the timer of the first
// open one.
func (w timeWindows) handleTuple(_ context.Context, t *pipeline.Tuple, key *pipeline.Key, out *pipeline.Output) error {
	at, now := key.Time().UnixMicro(), key.Now().UnixMicro()
	pane := keyedstate.FloorDiv(at, w.panes.width)
	first := w.panes.firstWindow(pane)
	if w.getExpiry(first) <= now {
		return keyedstate.NewLateError(key, "keep")
	}
	single, distinctValues, err := w.Lift(t, at, at)
	if err != nil {
		return err
	}
	isNew, err := w.panes.addToPane(key, pane, single, w.getExpiry)
	for _, s := range distinctValues {
		w.panes.addDistinct(key, pane, first, s, w.getExpiry)
	}
	for ; err == nil && first <= pane && w.getCloseTime(first) <= now; first += w.panes.step {
		_, err = w.emitWindow(key, out, first)
	}
	if isNew && first <= pane {
		key.SetTimer(keyedstate.FromMicros(w.getCloseTime(first)), "")
	}
	return err
}

// handleTimer emits the window that closes at timer.At, and sets the next window's timer if that window has tuples.
func (w timeWindows) handleTimer(_ context.Context, timer pipeline.Timer, key *pipeline.Key, out *pipeline.Output) error {
	if timer.Tag != "" {
		return pipeline.Permanent(errors.New(timer.Tag))
	}
	first := (timer.At.UnixMicro()-w.wait)/w.panes.width - w.panes.size
	latest, err := w.emitWindow(key, out, first)
	if next := first + w.panes.step; latest >= next*w.panes.width {
		key.SetTimer(keyedstate.FromMicros(w.getCloseTime(next)), "")
	}
	if err != nil {
		// A call that fails sets no timer, so report the error from a second timer, which fires right after this one.
		key.SetTimer(timer.At, fmt.Sprintf("the window from %s: %v", keyedstate.FromMicros(first*w.panes.width).Format(time.RFC3339), err))
	}
	return nil
}

// emitWindow emits the window that starts at pane first, and returns the event time of its latest tuple.
func (w timeWindows) emitWindow(key *pipeline.Key, out *pipeline.Output, first int64) (latest int64, err error) {
	t, err := w.panes.mergeWindow(key, first)
	if err == nil {
		w.emit(key, out, first*w.panes.width, (first+w.panes.size)*w.panes.width, t)
	}
	return t.MaxTime, err
}
