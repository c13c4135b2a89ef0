package bolts

import (
	"slices"

	"example.com/headgate/pipeline"
)

// Pairs builds a property from alternating arguments: name, expression, name, expression.
func Pairs(namesAndExpressions ...string) (pairs pipeline.Pairs[string]) {
	for pair := range slices.Chunk(namesAndExpressions, 2) {
		pairs = append(pairs, pipeline.Pair[string]{Name: pair[0]})
		if len(pair) == 2 { // an empty expression is refused when the bolt is declared
			pairs[len(pairs)-1].Value = pair[1]
		}
	}
	return pairs
}
