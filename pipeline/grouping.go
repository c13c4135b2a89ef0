package pipeline

// Grouping says which of a bolt's tasks get a tuple.
type Grouping struct {
	// Kind defaults to [Fields] if Fields is not empty, and otherwise to [Shuffle].
	Kind   GroupingKind
	Fields []string
	// Choose is the function of a Custom grouping.
	Choose func(tuple *Tuple, tasks int) []int
}

// GroupingKind is a grouping's name in YAML.
type GroupingKind string

// The groupings. [Stream] has a method for each. Storm's "none" and "local_or_shuffle" mean Shuffle.
const (
	Shuffle    GroupingKind = "shuffle"
	Fields     GroupingKind = "fields"
	PartialKey GroupingKind = "partial_key"
	All        GroupingKind = "all"
	Global     GroupingKind = "global"
	Direct     GroupingKind = "direct"
	Custom     GroupingKind = "custom"
)
