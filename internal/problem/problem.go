// Package problem bounds the size of the problem documents that package routes and the HTTP server build.
package problem

import "fmt"

const (
	// MaxFaults is the number of faults that one response lists. Validation stops once it has found that many.
	MaxFaults = 20
	// maxQuotedLength is the number of characters of the sender's input that a response repeats in one place.
	maxQuotedLength = 300
)

// Truncate shortens text, which may come from the sender, to the length that a response may quote.
func Truncate(text string) string { return fmt.Sprintf("%.*s", maxQuotedLength, text) }
