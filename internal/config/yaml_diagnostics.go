package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// invisible matches a character that looks like a space or like nothing, and that YAML treats as a letter.
const invisible = `[\x{A0}\x{2000}-\x{200B}\x{202F}\x{205F}\x{2060}\x{3000}\x{FEFF}]`

var (
	invisibleCharacter = regexp.MustCompile(invisible)
	// invisibleSeparator matches an invisible character where YAML's syntax needs a space. Elsewhere it may be text.
	invisibleSeparator = regexp.MustCompile(`^(?:[ -]*|[ -]*[\w.-]+: *)` + invisible + `|` + invisible + `(?:#|$)`)
	tabIndentation     = regexp.MustCompile(`^[ \t-]*\t`)
)

// sourceLines are the lines of a YAML file. They are used to name the mistake behind a syntax error, and the mistakes
// that are valid YAML.
type sourceLines []string

func splitLines(text []byte) sourceLines {
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // the parser reports an invalid encoding
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")
}

// findSyntaxError returns the first syntax error in lines, or nil.
func (lines sourceLines) findSyntaxError() *yaml.LoadError {
	for decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines, "\n"))); ; {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			if syntaxErr, ok := errors.AsType[*yaml.LoadError](err); ok {
				return syntaxErr
			}
			return new(yaml.LoadError)
		}
	}
}

// explainSyntaxError names the cause of the parser's error err. A suspected cause is reported only if correcting it
// changes the parser's result, because a tab or a no-break space is valid inside text.
func (lines sourceLines) explainSyntaxError(err error) error {
	syntaxErr, ok := errors.AsType[*yaml.LoadError](err)
	if !ok || syntaxErr.Mark.Line < 1 {
		return describeYAMLError(err)
	}
	isFixedBy := func(pattern *regexp.Regexp, replacement string) bool {
		corrected := slices.Clone(lines)
		for i, line := range lines {
			corrected[i] = pattern.ReplaceAllString(line, replacement)
		}
		remaining := corrected.findSyntaxError()
		return remaining == nil || remaining.Mark.Line != syntaxErr.Mark.Line || remaining.Message != syntaxErr.Message
	}
	preceding := lines[:min(syntaxErr.Mark.Line, len(lines))]
	if last := len(preceding) - 1; tabIndentation.MatchString(lines[last]) && isFixedBy(tabIndentation, "  ") {
		return fmt.Errorf("line %d: the indentation has a tab, which YAML does not allow; indent with spaces", last+1)
	}
	if slices.ContainsFunc(preceding, invisibleCharacter.MatchString) && isFixedBy(invisibleCharacter, " ") {
		for _, pattern := range []*regexp.Regexp{invisibleSeparator, invisibleCharacter} {
			if i := slices.IndexFunc(preceding, pattern.MatchString); i >= 0 {
				return newInvisibleCharacterError(i+1, lines[i])
			}
		}
	}
	if quotingErr := lines.findUnquotedExpression(syntaxErr); quotingErr != nil {
		return quotingErr
	}
	return describeYAMLError(err)
}

// describeYAMLError keeps the line and the cause of a parser's error, and drops the name of its internal stage.
func describeYAMLError(err error) error {
	if loadErr, ok := errors.AsType[*yaml.LoadError](err); ok {
		return fmt.Errorf("line %d: %s", loadErr.Mark.Line, loadErr.Message)
	}
	return err
}

// checkNode returns the first mistake under n that is valid YAML, but not what the author meant.
func (lines sourceLines) checkNode(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode && n.Style == 0 && invisibleSeparator.MatchString(n.Value) {
		first := min(n.Line, len(lines)) - 1 // a plain scalar may continue on later lines
		offset := max(0, slices.IndexFunc(lines[first:], invisibleCharacter.MatchString))
		return newInvisibleCharacterError(first+offset+1, n.Value)
	}
	for i, child := range n.Content {
		isInFlow := n.Style&yaml.FlowStyle != 0
		if lines.hasNegationAsTag(child) || isInFlow && isSplitAtComma(n, i) {
			return newQuotingError(child.Line, cutExpression(lines.getTextFrom(child), isInFlow))
		}
		if err := lines.checkNode(child); err != nil {
			return err
		}
	}
	return nil
}

// getTextFrom returns the rest of the line on which n starts.
func (lines sourceLines) getTextFrom(n *yaml.Node) string {
	if n.Line < 1 || n.Line > len(lines) { // YAML also counts other characters as line breaks
		return ""
	}
	text := lines[n.Line-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(text)
		text = text[size:]
	}
	return text
}

// newInvisibleCharacterError names the first invisible character in text, which is on line lineNumber.
func newInvisibleCharacterError(lineNumber int, text string) error {
	name := "an invisible character"
	character, _ := utf8.DecodeRuneInString(invisibleCharacter.FindString(text))
	if character == '\u00A0' || character == '\u2007' || character == '\u202F' {
		name = "a no-break space"
	}
	return fmt.Errorf("line %d: %.60q has %s (%U), which YAML does not treat as a space; replace it with a space, or put the text in quotes",
		lineNumber, strings.Trim(text, " "), name, character)
}
