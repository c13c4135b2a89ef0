package config

import (
	"encoding/json/jsontext"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// restoreBlankLines inserts a blank line before each key of edited that had one in text, because the YAML library drops
// them. Both arguments must be valid YAML with LF line endings.
func restoreBlankLines(text, edited string) string {
	before, after := strings.Split(text, "\n"), strings.Split(edited, "\n")
	originalStarts := findKeyStartLines(text, before)
	var blankLineIndexes []int
	for key, start := range findKeyStartLines(edited, after) {
		if followsBlankLine(before, originalStarts[key]) && start > 0 && !followsBlankLine(after, start) {
			blankLineIndexes = append(blankLineIndexes, start)
		}
	}
	slices.Sort(blankLineIndexes)
	for _, lineIndex := range slices.Backward(blankLineIndexes) {
		after = slices.Insert(after, lineIndex, "")
	}
	return strings.Join(after, "\n")
}

func followsBlankLine(lines []string, i int) bool {
	return i > 0 && strings.TrimSpace(lines[i-1]) == ""
}

// findKeyStartLines finds the line on which each key of nested block mappings starts, with the comments above it.
func findKeyStartLines(text string, lines []string) map[jsontext.Pointer]int {
	starts := map[jsontext.Pointer]int{}
	var walk func(*yaml.Node, jsontext.Pointer)
	walk = func(n *yaml.Node, pointer jsontext.Pointer) {
		if n.Kind != yaml.MappingNode || n.Style&yaml.FlowStyle != 0 {
			return
		}
		for pair := range slices.Chunk(n.Content, 2) {
			key, start := pointer.AppendToken(pair[0].Value), min(pair[0].Line, len(lines))-1 // YAML also counts other characters as line breaks
			for start > 0 && strings.HasPrefix(strings.TrimSpace(lines[start-1]), "#") {
				start--
			}
			starts[key] = start
			walk(pair[1], key)
		}
	}
	if root, _ := parseYAML([]byte(text)); !root.IsZero() {
		walk(root.Content[0], "")
	}
	return starts
}
