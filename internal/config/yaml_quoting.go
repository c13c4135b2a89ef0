package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/parser"
	"go.yaml.in/yaml/v4"
)

// maxQuotingAttempts bounds how many values of a line are tried in quotes, because each attempt parses the whole file.
const maxQuotingAttempts = 64

var (
	// valuePrefix matches the text before a value of a mapping or an element of a sequence.
	valuePrefix  = regexp.MustCompile(`[^\s:]:\s+|^\s*-\s+|[\[,]\s*`)
	standardTag  = regexp.MustCompile(`^!!(?:str|int|float|bool|null|binary|timestamp|map|seq|set|omap|merge)\b`)
	functionCall = regexp.MustCompile(`\w\(`)
)

// findUnquotedExpression returns an error that names the expression that causes syntaxErr, or nil if there is none.
func (lines sourceLines) findUnquotedExpression(syntaxErr *yaml.LoadError) error {
	for _, lineNumber := range slices.Compact([]int{syntaxErr.Mark.Line, syntaxErr.ContextMark.Line}) {
		if lineNumber < 1 || lineNumber > len(lines) {
			continue
		}
		line := lines[lineNumber-1]
		for _, prefix := range valuePrefix.FindAllStringIndex(line, maxQuotingAttempts) {
			before, rest := line[:prefix[1]], line[prefix[1]:]
			source := cutExpression(rest, true)
			if !isExpression(source) {
				continue
			}
			corrected, quotedPrefix := slices.Clone(lines), before+quoteScalar(source)
			corrected[lineNumber-1] = quotedPrefix + rest[len(source):]
			// A remaining error is another mistake if it is after both the original error and the quoted value.
			addedColumns := utf8.RuneCountInString(quotedPrefix) - utf8.RuneCountInString(before+source)
			remaining := corrected.findSyntaxError()
			if remaining == nil || remaining.Mark.Line > syntaxErr.Mark.Line ||
				remaining.Mark.Line == syntaxErr.Mark.Line && remaining.Mark.Column > syntaxErr.Mark.Column+addedColumns {
				return newQuotingError(lineNumber, source)
			}
		}
	}
	return nil
}

// isExpression reports whether source has the syntax of an expression, and is not a YAML flow collection.
func isExpression(source string) bool {
	if strings.HasPrefix(source, "{") || strings.HasPrefix(source, "[") && strings.HasSuffix(source, "]") {
		return false
	}
	_, err := parser.Parse(source)
	return err == nil
}

// cutExpression returns the expression at the start of text. It ends at a comment or, if isInFlow, at the first comma or
// closing bracket that is outside its own brackets and strings.
func cutExpression(text string, isInFlow bool) string {
	depth := 0
	var quote rune
	for i, r := range text {
		switch {
		case quote != 0:
			if r == quote && text[i-1] != '\\' {
				quote = 0
			}
		case r == '"' || r == '\'':
			quote = r
		case strings.ContainsRune("([{", r):
			depth++
		case depth > 0 && strings.ContainsRune(")]}", r):
			depth--
		case depth == 0 && (isInFlow && strings.ContainsRune(",]}", r) || strings.HasPrefix(text[i:], " #")):
			return strings.TrimRight(text[:i], " ")
		}
	}
	return strings.TrimRight(text, " ")
}

// hasNegationAsTag reports whether n starts with a "!" that YAML has read as a tag, and so removed from the value.
func (lines sourceLines) hasNegationAsTag(n *yaml.Node) bool {
	text := lines.getTextFrom(n)
	return n.Kind == yaml.ScalarNode && strings.HasPrefix(text, "!") && !standardTag.MatchString(text)
}

// isSplitAtComma reports whether the child at index of a flow collection is the first part of an expression that YAML has
// split at a comma, as in {x: round(total, 2)}.
func isSplitAtComma(collection *yaml.Node, index int) bool {
	first, following := collection.Content[index], collection.Content[index+1:]
	if first.Kind != yaml.ScalarNode || first.Style != 0 || len(following) == 0 {
		return false
	}
	hasOpenParenthesis := strings.Count(first.Value, "(") > strings.Count(first.Value, ")")
	if collection.Kind == yaml.SequenceNode {
		return hasOpenParenthesis && functionCall.MatchString(first.Value) && slices.ContainsFunc(following, func(n *yaml.Node) bool {
			return n.Style == 0 && strings.Count(n.Value, ")") > strings.Count(n.Value, "(")
		})
	}
	// In a mapping, the text after the comma has become a key with no value.
	isValue, hasOpenString := index%2 == 1, strings.Count(first.Value, `"`)%2 == 1 || strings.Count(first.Value, "'")%2 == 1
	return isValue && (hasOpenParenthesis || hasOpenString) && following[1].ShortTag() == "!!null" && following[1].Value == ""
}

func quoteScalar(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func newQuotingError(lineNumber int, source string) error {
	return fmt.Errorf("line %d: the expression `%s` needs quotes, because YAML reads part of it as its own syntax; write %s",
		lineNumber, source, quoteScalar(source))
}
