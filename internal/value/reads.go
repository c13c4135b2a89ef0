package value

import "slices"

// FieldRead is a path that a bolt reads from the tuples of Streams, none of which declares it.
type FieldRead struct {
	Path    string
	Streams []string
}

// ReadRecorder collects the undeclared paths that [CheckField] accepts while one bolt is declared.
type ReadRecorder struct {
	reads   []FieldRead
	stopped bool
}

// WithRecorder returns a copy of s for which [CheckField] reports to recorder, which may be nil.
func WithRecorder(s Schema, recorder *ReadRecorder) Schema {
	s.recorder = recorder
	return s
}

// Stop returns the recorded reads. Later checks, which a bolt's tasks may make concurrently, are not recorded.
func (r *ReadRecorder) Stop() []FieldRead {
	r.stopped = true
	return r.reads
}

func recordRead(inputs []Schema, path string) {
	r := inputs[0].recorder
	if r == nil || r.stopped || path == "" {
		return
	}
	read := FieldRead{Path: path}
	for _, input := range inputs {
		if _, declared := FindField(input, path); declared {
			return
		}
		read.Streams = append(read.Streams, input.Name)
	}
	if !slices.ContainsFunc(r.reads, func(other FieldRead) bool { return other.Path == path && slices.Equal(other.Streams, read.Streams) }) {
		r.reads = append(r.reads, read)
	}
}

// Presence is what a JSON Schema says about a field. A higher value is stronger evidence that the field is absent.
type Presence uint8

// The values of Presence.
const (
	Possible  Presence = iota // the schema lists the field, or does not describe the object that would have it
	Unlisted                  // the schema lists other fields, but allows more
	Forbidden                 // no valid tuple has the field
)

// FieldLookup returns the presence of the field at path in a stream's JSON Schema, and the listed paths that path may be
// a misspelling of. It is separate from [Schema].Fields, which also determines value types and table columns.
type FieldLookup func(path string) (presence Presence, candidates []string)

// MergeLookups returns the lookup for tuples that may match any one of lookups.
func MergeLookups(lookups []FieldLookup) FieldLookup {
	return func(path string) (Presence, []string) {
		merged, all := Forbidden, []string(nil)
		for _, lookup := range lookups {
			presence, candidates := lookup(path)
			merged, all = min(merged, presence), append(all, candidates...)
		}
		slices.Sort(all)
		return merged, slices.Compact(all)
	}
}
