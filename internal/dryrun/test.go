package dryrun

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"example.com/headgate/internal/decimal"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/suggest"
	"example.com/headgate/internal/timeparse"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// Test is a file for `gateway test`.
type Test struct {
	Topology string           `json:"topology"`
	Tables   map[string]Table `json:"tables"`
	Events   []testEvent      `json:"events"`
	Advance  time.Duration    `json:"advance"`
	Expect   struct {
		Streams map[string][]jsontext.Value `json:"streams"`
		Tables  map[string][]jsontext.Value `json:"tables"`
		Dead    []jsontext.Value            `json:"dead"`
	} `json:"expect"`
}

type testEvent struct {
	Stream string         `json:"stream"`
	Value  jsontext.Value `json:"value"`
	At     string         `json:"at"`
	After  time.Duration  `json:"after"`
}

// NewDryRun returns the dry run of spec that t describes. An event without a time is received now.
func (t Test) NewDryRun(spec pipeline.Spec, env engine.Environment) (dryRun DryRun, err error) {
	dryRun = DryRun{Spec: spec, Env: env, Tables: t.Tables, Advance: t.Advance}
	if len(t.Expect.Streams)+len(t.Expect.Tables)+len(t.Expect.Dead) == 0 {
		return dryRun, errors.New("the test expects nothing; add streams, tables or dead under expect")
	}
	at := time.Now()
	for i, e := range t.Events {
		if e.At != "" {
			if at, err = timeparse.Value(e.At, nil); err != nil {
				return dryRun, fmt.Errorf("event %d: at %w", i+1, err)
			}
		}
		if at = at.Add(e.After); len(e.Value) == 0 {
			return dryRun, fmt.Errorf("event %d has no value", i+1)
		}
		if slices.ContainsFunc(spec.Spouts, func(s pipeline.SpoutSpec) bool { return s.Name == strings.Split(e.Stream, ".")[0] }) {
			e.Stream = spec.Name + "/" + e.Stream
		}
		dryRun.Events = append(dryRun.Events, Event{e.Stream, e.Value, at})
	}
	return dryRun, nil
}

// Compare returns the differences between r and the test's expectations. Any unexpected dead letter is a difference.
func (t Test) Compare(r Result) (differences []string) {
	compareAll := func(kind string, expected, actual map[string][]jsontext.Value) {
		for _, name := range slices.Sorted(maps.Keys(expected)) {
			if _, known := actual[name]; !known {
				differences = append(differences, fmt.Sprintf("there is no %s %q%s", kind, name, suggest.Among(name, slices.Collect(maps.Keys(actual)))))
			} else {
				differences = append(differences, diffUnordered(kind+" "+name, expected[name], actual[name], matches)...)
			}
		}
	}
	compareAll("stream", t.Expect.Streams, r.Streams)
	compareAll("table", t.Expect.Tables, r.Tables)
	var dead []jsontext.Value
	for _, d := range r.Dead {
		encoded, _ := value.AppendJSON(nil, d) // its parts are valid
		dead = append(dead, encoded)
	}
	return append(differences, diffUnordered("dead letters", t.Expect.Dead, dead, func(expected, actual any) bool {
		// A substring of the error is a match.
		expectedFields, _ := expected.(map[string]any)
		if part, ok := expectedFields["error"].(string); ok && strings.Contains(actual.(map[string]any)["error"].(string), part) {
			delete(expectedFields, "error")
		}
		return matches(expected, actual)
	})...)
}

// diffUnordered matches expected with actual values in any order, and describes the values that have no match.
func diffUnordered(where string, expected, actual []jsontext.Value, match func(expected, actual any) bool) (differences []string) {
	matchedBy := slices.Repeat([]int{-1}, len(actual))
	// findMatch finds a match for expected[w], reassigning earlier matches if necessary (bipartite matching).
	var findMatch func(w int, tried map[int]bool) bool
	findMatch = func(w int, tried map[int]bool) bool {
		for g := range actual {
			if tried[g] || !match(pipeline.DecodeValue(expected[w]), pipeline.DecodeValue(actual[g])) {
				continue
			}
			if tried[g] = true; matchedBy[g] < 0 || findMatch(matchedBy[g], tried) {
				matchedBy[g] = w
				return true
			}
		}
		return false
	}
	for w := range expected {
		if !findMatch(w, map[int]bool{}) {
			differences = append(differences, fmt.Sprintf("%s: missing    %s", where, expected[w]))
		}
	}
	for g, w := range matchedBy {
		if w < 0 {
			differences = append(differences, fmt.Sprintf("%s: unexpected %s", where, actual[g]))
		}
	}
	return differences
}

// matches reports whether actual equals expected. An object may have additional members, and numbers compare by value.
func matches(expected, actual any) bool {
	switch w := expected.(type) {
	case map[string]any:
		g, ok := actual.(map[string]any)
		for name, member := range w {
			ok = ok && matches(member, g[name])
		}
		return ok
	case []any:
		g, ok := actual.([]any)
		return ok && slices.EqualFunc(w, g, matches)
	}
	number := func(value any) *big.Rat { r, _ := decimal.Rat(value); return r }
	if a, b := number(expected), number(actual); a != nil && b != nil {
		return a.Cmp(b) == 0
	}
	return reflect.DeepEqual(expected, actual)
}
