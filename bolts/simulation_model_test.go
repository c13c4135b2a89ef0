package bolts_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/headgate/bolts"
)

// This file has the reference model of each stateful bolt: one pass, all tuples in memory, no faults.

// testEvent is a tuple between the stages of a simulated topology.
type testEvent struct {
	K  string    `json:"k"`
	TS time.Time `json:"ts"`
	V  int       `json:"v"`

	entry int  // the log index of the entry that the event derives from
	right bool // the event arrives on a stage's second input
}

func (f testEvent) String() string {
	return fmt.Sprintf(`{"k":%q,"ts":%s,"v":%d}`, f.K, quoteTime(f.TS), f.V)
}

func quoteTime(t time.Time) string { return t.UTC().Format(`"2006-01-02T15:04:05.999999Z"`) }

// model is one bolt's pass over its input.
type model struct {
	now             time.Time
	entry           int
	timers          []modelTimer
	emitted         []string    // the expected emissions, as JSON
	events          []testEvent // the same emissions, as the next stage's input
	deadLetterCount int
}

type modelTimer struct {
	at   time.Time
	key  string
	fire func()
}

func runModel(input []testEvent, each func(m *model, f testEvent)) *model {
	m := &model{}
	for _, f := range input {
		if m.entry = f.entry; f.TS.After(m.now) {
			m.advanceTo(f.TS)
		}
		each(m, f)
		m.advanceTo(m.now)
	}
	return m
}

func (m *model) advanceTo(expiry time.Time) {
	for {
		slices.SortStableFunc(m.timers, func(a, b modelTimer) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.key, b.key)) })
		if len(m.timers) == 0 || m.timers[0].at.After(expiry) {
			m.now = expiry
			return
		}
		next := m.timers[0]
		m.timers = m.timers[1:]
		next.fire()
	}
}

func (m *model) setTimer(t time.Time, key string, do func()) {
	m.timers = append(m.timers, modelTimer{t, key, do})
}

func (m *model) emit(key string, ts time.Time, v int, format string, args ...any) {
	m.emitted = append(m.emitted, fmt.Sprintf(`{"k":%q,`, key)+fmt.Sprintf(format, args...)+"}")
	m.events = append(m.events, testEvent{K: key, TS: ts, V: v, entry: m.entry})
}

func sortByTime(events []testEvent) []testEvent {
	return slices.SortedStableFunc(slices.Values(events), func(a, b testEvent) int { return a.TS.Compare(b.TS) })
}

var windowValues = bolts.Pairs("n", "count()", "sum", "sum(v)", "kinds", "distinct(v)", "min", "min(v)", "max", "max(v)", "avg", "avg(v)",
	"first", "first(v)", "last", "last(v)")

func (m *model) emitWindow(key string, start, end time.Time, events []testEvent) {
	var values []int
	sum, kinds := 0, map[int]bool{}
	for _, f := range events {
		values, sum, kinds[f.V] = append(values, f.V), sum+f.V, true
	}
	rest := []any{"null", "null", "null", "null", "null"}
	if n := len(values); n > 0 {
		rest = []any{slices.Min(values), slices.Max(values), float64(sum) / float64(n), values[0], values[n-1]}
	}
	m.emit(key, start, sum%10, `"start":%s,"end":%s,"n":%d,"sum":%d,"kinds":%d,"min":%v,"max":%v,"avg":%v,"first":%v,"last":%v`,
		append([]any{quoteTime(start), quoteTime(end), len(events), sum, len(kinds)}, rest...)...)
}

func timeWindowModel(w bolts.Window) func(*model, testEvent) {
	contents := map[string][]testEvent{}
	return func(m *model, f testEvent) {
		start := time.Unix(0, 0).Add(-1000 * w.Slide)
		for !start.Add(w.Size).After(f.TS) {
			start = start.Add(w.Slide)
		}
		if !start.Add(w.Size + w.Wait + w.Keep).After(m.now) {
			m.deadLetterCount++
			return
		}
		for start := start; !start.After(f.TS); start = start.Add(w.Slide) {
			name, due := f.K+quoteTime(start), start.Add(w.Size+w.Wait)
			emit := func() { m.emitWindow(f.K, start, start.Add(w.Size), sortByTime(contents[name])) }
			if contents[name] = append(contents[name], f); !due.After(m.now) {
				emit()
			} else if len(contents[name]) == 1 {
				m.setTimer(due, f.K, emit)
			}
		}
	}
}

func countWindowModel(w bolts.Window) func(*model, testEvent) {
	seen := map[string][]testEvent{}
	return func(m *model, f testEvent) {
		seen[f.K] = append(seen[f.K], f)
		if first := int64(len(seen[f.K])) - w.Count; first >= 0 && first%w.Every == 0 {
			run := seen[f.K][first:]
			m.emitWindow(f.K, sortByTime(run)[0].TS, sortByTime(run)[len(run)-1].TS, run)
		}
	}
}

func sessionModel(w bolts.Window) func(*model, testEvent) {
	seen, emittedStarts := map[string][]testEvent{}, map[string]map[time.Time]bool{}
	findSession := func(f testEvent) []testEvent {
		all := sortByTime(seen[f.K])
		from := slices.Index(all, f)
		to := from + 1
		for from > 0 && all[from].TS.Sub(all[from-1].TS) < w.Gap {
			from--
		}
		for to < len(all) && all[to].TS.Sub(all[to-1].TS) < w.Gap {
			to++
		}
		return all[from:to]
	}
	return func(m *model, f testEvent) {
		if !f.TS.Add(w.Gap + w.Wait + w.Keep).After(m.now) {
			m.deadLetterCount++
			return
		} else if emittedStarts[f.K] == nil {
			emittedStarts[f.K] = map[time.Time]bool{}
		}
		seen[f.K] = append(seen[f.K], f)
		session := findSession(f)
		start, end := session[0].TS, session[len(session)-1].TS.Add(w.Gap)
		for _, old := range slices.SortedFunc(maps.Keys(emittedStarts[f.K]), time.Time.Compare) {
			if old.After(start) && old.Before(end) {
				m.emitWindow(f.K, old, old, nil)
				delete(emittedStarts[f.K], old)
			}
		}
		m.setTimer(end.Add(w.Wait), f.K, func() {
			if len(findSession(f)) == len(session) {
				m.emitWindow(f.K, start, end, session)
				emittedStarts[f.K][start] = true
			}
		})
	}
}

func joinModel(j bolts.Join) func(*model, testEvent) {
	var seen []testEvent
	matches := func(f testEvent) []testEvent {
		others := slices.DeleteFunc(sortByTime(seen), func(other testEvent) bool {
			return other.K != f.K || other.right == f.right || j.Within > 0 && other.TS.Sub(f.TS).Abs() > j.Within
		})
		if j.Within == 0 && len(others) > 0 {
			return others[len(others)-1:]
		}
		return others
	}
	return func(m *model, f testEvent) {
		emitIfUnmatched := func() {
			if j.Kind == "left" && !f.right && len(matches(f)) == 0 {
				m.emit(f.K, f.TS, 0, `"left":%v,"right":null`, f)
			}
		}
		if j.Within > 0 && m.now.Sub(f.TS) > j.Keep {
			m.deadLetterCount++
			return
		} else if j.Within > 0 {
			m.setTimer(f.TS.Add(j.Within), f.K, emitIfUnmatched)
		} else {
			emitIfUnmatched()
		}
		if seen = append(seen, f); j.Within == 0 && f.right { // a latest join stores only the right side
			return
		}
		for _, r := range matches(f) {
			l := f
			if f.right {
				l, r = r, l
			}
			m.emit(f.K, l.TS, r.V, `"left":%v,"right":%v`, l, r)
		}
	}
}

// patternModel searches a key's whole history at each tuple. The last step that is no absence must be named "final".
func patternModel(p bolts.Pattern, predicates []func(testEvent) bool) func(*model, testEvent) {
	type link struct{ step, firstAbsence int } // the steps from firstAbsence up to step are absences
	var chain []link
	trailing := 0
	for i, s := range p.Steps {
		for range s.Times {
			chain, trailing = append(chain, link{i, min(trailing, i)}), i+1
		}
	}
	matchesAny := func(from, to int, f testEvent) bool {
		return slices.ContainsFunc(predicates[from:to], func(predicate func(testEvent) bool) bool { return predicate(f) })
	}
	histories, used := map[string][]testEvent{}, map[string]int{}
	// latestStart returns the latest index in history at which a match of chain[:n+1] that ends with the last event can
	// start, or -1.
	var latestStart func(history []testEvent, n int) int
	latestStart = func(history []testEvent, n int) int {
		last := len(history) - 1
		if !predicates[chain[n].step](history[last]) {
			return -1
		} else if n == 0 {
			return last
		}
		best := -1
		for i := last - 1; i > best && history[last].TS.Sub(history[i].TS) <= p.Within; i-- {
			if best = max(best, latestStart(history[:i+1], n-1)); matchesAny(chain[n].firstAbsence, chain[n].step, history[i]) {
				break
			}
		}
		return best
	}
	processEvent := func(m *model, f testEvent) {
		history := append(histories[f.K], f)
		histories[f.K] = history
		first := latestStart(history, len(chain)-1)
		if first < 0 || f.TS.Sub(history[first].TS) > p.Within {
			return
		}
		start := history[first].TS
		emit := func(end time.Time) {
			if first >= used[f.K] {
				used[f.K] = len(history)
				m.emit(f.K, start, f.V, `"start":%s,"end":%s,"final":%v`, quoteTime(start), quoteTime(end), f)
			}
		}
		if trailing == len(predicates) {
			emit(f.TS)
			return
		}
		m.setTimer(start.Add(p.Within+p.Wait), f.K, func() {
			if !slices.ContainsFunc(histories[f.K][len(history):], func(later testEvent) bool { return matchesAny(trailing, len(predicates), later) }) {
				emit(start.Add(p.Within))
			}
		})
	}
	return func(m *model, f testEvent) {
		switch history := histories[f.K]; {
		case !matchesAny(0, len(predicates), f):
		case m.now.Sub(f.TS) > p.Within+p.Wait, len(history) > 0 && f.TS.Before(history[len(history)-1].TS):
			m.deadLetterCount++
		default:
			m.setTimer(f.TS.Add(p.Wait), f.K, func() { processEvent(m, f) })
		}
	}
}

func dedupeModel() func(*model, testEvent) {
	seen := map[string]bool{}
	return func(m *model, f testEvent) {
		if name := f.K + quoteTime(f.TS); !seen[name] {
			seen[name] = true
			m.emit(f.K, f.TS, f.V, `"ts":%s,"v":%d`, quoteTime(f.TS), f.V)
		}
	}
}

func runningSumModel() func(*model, testEvent) {
	sums := map[string]int{}
	return func(m *model, f testEvent) {
		sums[f.K] += f.V
		m.emit(f.K, f.TS, sums[f.K]%10, `"ts":%s,"v":%d`, quoteTime(f.TS), sums[f.K])
	}
}
