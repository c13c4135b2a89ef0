// Package suggest builds the "did you mean" suffix of an error message about an unknown name.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Among returns `; did you mean "x"?` when one of the choices is close to name, or else lists them.
func Among(name string, choices []string) string {
	if len(choices) == 0 {
		return ""
	}
	if nearest, found := FindNearest(name, choices); found {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return "; the choices are " + strings.Join(slices.Sorted(slices.Values(choices)), ", ")
}

// FindNearest returns the choice that is most similar to name, and whether name could be a misspelling of it.
func FindNearest(name string, choices []string) (nearest string, found bool) {
	if len(choices) == 0 {
		return "", false
	}
	distance := func(choice string) int {
		return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(choice))
	}
	nearest = slices.MinFunc(slices.Sorted(slices.Values(choices)), func(a, b string) int { return distance(a) - distance(b) })
	return nearest, distance(nearest) <= min(2, len(name)/2)
}
