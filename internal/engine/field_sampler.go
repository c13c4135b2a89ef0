package engine

import (
	"encoding/json/jsontext"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/headgate/internal/suggest"
	"example.com/headgate/internal/value"
)

const (
	// maxLookupsPerSecond bounds the field lookups that sampling adds to a bolt, over all of its tasks.
	maxLookupsPerSecond = 2048
	// maxSamplesPerBatch leaves most of a second's lookups for later batches.
	maxSamplesPerBatch = 128
	// A field that a tuple once had is reported only after this many misses over this time, because it may be optional.
	minMissCount    = 1000
	minMissDuration = 10 * time.Minute
	// Senders choose the field names, so these bound the search for a suggestion.
	maxCandidateCount  = 256
	maxCandidateLength = 128
	// suggestionInterval is the number of misses from one search to the next, after the first so many.
	suggestionInterval = 32
)

// MissingField is a field that a bolt reads, and that no recent tuple had.
type MissingField struct {
	Bolt       string `json:"bolt"`
	Field      string `json:"field"`
	Suggestion string `json:"suggestion,omitempty" doc:"A field with a similar name that a recent tuple had."`
}

// fieldSampler looks for a bolt's undeclared fields in a sample of its tuples. Its memory does not grow with the tuples.
type fieldSampler struct {
	fields []sampledField

	mu          sync.Mutex // also guards the counters of fields; never held while a tuple is read
	windowStart time.Time
	lookupCount int // since windowStart
}

type sampledField struct {
	value.FieldRead
	lastSeen   time.Time
	missCount  int // since lastSeen
	isMissing  bool
	suggestion string
}

func (s *fieldSampler) setReads(reads []value.FieldRead) {
	for _, read := range reads {
		s.fields = append(s.fields, sampledField{FieldRead: read})
	}
}

// sampleTuples examines evenly spaced tuples, up to the last one, within the limit on lookups.
func (s *fieldSampler) sampleTuples(tuples []*trackedTuple, now time.Time) {
	if len(s.fields) == 0 {
		return
	}
	sampleCount := s.reserveSamples(min(len(tuples), maxSamplesPerBatch), now)
	for i := range sampleCount {
		tuple := tuples[(i+1)*len(tuples)/sampleCount-1]
		_ = recoverPanic(func() error { // the bolt reports a tuple that cannot be read
			for j := range s.fields {
				if field := &s.fields[j]; !tuple.isEmptyMarker && slices.Contains(field.Streams, tuple.stream.Name) {
					s.sampleField(field, tuple, now)
				}
			}
			return nil
		})
	}
}

// reserveSamples returns how many of tupleCount tuples may be examined now.
func (s *fieldSampler) reserveSamples(tupleCount int, now time.Time) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.windowStart) >= time.Second {
		s.windowStart, s.lookupCount = now, 0
	}
	sampleCount := min(tupleCount, (maxLookupsPerSecond-s.lookupCount)/len(s.fields))
	s.lookupCount += sampleCount * len(s.fields)
	return sampleCount
}

func (s *fieldSampler) sampleField(field *sampledField, tuple *trackedTuple, now time.Time) {
	_, present := tuple.Field(field.Path)
	s.mu.Lock()
	if field.missCount++; present {
		field.lastSeen, field.missCount, field.suggestion = now, 0, ""
	}
	field.isMissing = field.lastSeen.IsZero() || field.missCount >= minMissCount && now.Sub(field.lastSeen) >= minMissDuration
	shouldSuggest := field.isMissing && (field.missCount < suggestionInterval || field.missCount%suggestionInterval == 0)
	s.mu.Unlock()
	if !shouldSuggest {
		return
	}
	if suggestion := findSimilarPath(tuple, field.Path); suggestion != "" {
		s.mu.Lock()
		field.suggestion = suggestion
		s.mu.Unlock()
	}
}

// findSimilarPath returns path with its first absent name replaced by a similar one from tuple, or "" if there is none.
func findSimilarPath(tuple *trackedTuple, path string) string {
	var candidates []string
	addCandidate := func(name string) bool {
		if len(name) <= maxCandidateLength {
			candidates = append(candidates, name)
		}
		return len(candidates) < maxCandidateCount
	}
	names := strings.Split(path, ".")
	depth := len(names) - 1
	for ; depth > 0; depth-- {
		if parent, present := tuple.Field(strings.Join(names[:depth], ".")); present {
			object, _ := parent.(jsontext.Value)
			for key := range value.Parse(object).ForEach {
				if key.Str == "" || !addCandidate(key.Str) { // the elements of a list have no names
					break
				}
			}
			break
		}
	}
	if depth == 0 {
		for name := range tuple.Fields() {
			if !addCandidate(name) {
				break
			}
		}
	}
	nearest, found := suggest.FindNearest(names[depth], candidates)
	if !found {
		return ""
	}
	names[depth] = strings.Clone(nearest) // it may share the tuple's memory
	return strings.Join(names, ".")
}

func (s *fieldSampler) listMissingFields(boltName string) (missing []MissingField) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, field := range s.fields {
		if field.isMissing && !slices.ContainsFunc(missing, func(m MissingField) bool { return m.Field == field.Path }) {
			missing = append(missing, MissingField{boltName, field.Path, field.suggestion})
		}
	}
	return missing
}
