package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// series has one measurement from each round, in ascending order.
type series []float64

func collectSeries[R any](rounds []R, measurement func(R) float64) (s series) {
	for _, r := range rounds {
		s = append(s, measurement(r))
	}
	slices.Sort(s)
	return s
}

func (s series) median() float64 { return (s[(len(s)-1)/2] + s[len(s)/2]) / 2 }

func (s series) formatRange() string {
	return formatInteger(s[0]) + " to " + formatInteger(s[len(s)-1])
}

func formatInteger(n float64) string { return humanize.Comma(int64(math.Round(n))) }

// printTableHeader starts a Markdown table whose first column is text and whose others are figures.
func printTableHeader(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n", title)
	printRow(columns...)
	fmt.Println("|---|" + strings.Repeat("--:|", len(columns)-1))
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// targetReport is a table of measurements and their targets.
type targetReport struct {
	rows   [][]string
	missed int
}

func (v *targetReport) atLeast(description string, actual, target float64) {
	v.add(description, fmt.Sprintf("%.2fx", actual), "at least "+fmt.Sprintf("%.2fx", target), actual >= target)
}

func (v *targetReport) atMost(description string, actual, target float64, format string) {
	v.add(description, fmt.Sprintf(format, actual), "at most "+fmt.Sprintf(format, target), actual <= target)
}

func (v *targetReport) add(description, actual, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "**missed**"
		v.missed++
	}
	v.rows = append(v.rows, []string{description, actual, target, verdict})
}

// print returns an error if a target was missed.
func (v *targetReport) print(title string) error {
	if len(v.rows) == 0 {
		return nil
	}
	printTableHeader(title, "what", "Headgate", "target", "verdict")
	for _, row := range v.rows {
		printRow(row...)
	}
	if v.missed > 0 {
		return fmt.Errorf("%d of %d targets missed", v.missed, len(v.rows))
	}
	return nil
}
