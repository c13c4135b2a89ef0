package expression

import (
	"strings"
	"unicode"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"

	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// checkHyphens fails if source has names joined by hyphens without spaces, such as status-code. That would subtract one
// missing field from another, and give null. It is a subtraction only where the second name is known to exist: as a
// variable, or as a declared field of inputs.
func checkHyphens(source string, inputs []pipeline.Schema) {
	tokens, err := lexer.Lex(file.NewSource(source))
	if err != nil {
		return // the parser reports it
	}
	knownNames := []string{"meta"}
	for _, input := range inputs {
		for _, f := range input.Fields {
			knownNames = append(knownNames, f.Name)
		}
	}
	for i := 0; i+3 < len(tokens); i++ { // the last token is EOF
		if tokens[i].Is(lexer.Operator, "let") {
			knownNames = append(knownNames, tokens[i+1].Value)
		}
		words := readHyphenatedWords(tokens[i:])
		if len(words) < 2 {
			continue
		}
		name := strings.Join(words, "-")
		if value.FindName(knownNames, words[1]) >= 0 && value.FindName(knownNames, name) < 0 {
			continue
		}
		spelling := `field("` + name + `")`
		if i > 0 && tokens[i-1].Is(lexer.Operator, ".", "?.") {
			spelling = `["` + name + `"] in place of .` + name
		}
		fail("%s is ambiguous: write %s to read that field, or put spaces around the - to subtract", name, spelling)
	}
}

// readHyphenatedWords returns the names at the start of tokens that are joined by hyphens without spaces. A name that is
// called as a function is not one of them.
func readHyphenatedWords(tokens []lexer.Token) (words []string) {
	if !isWord(tokens[0]) || tokens[0].Kind == lexer.Operator && tokens[0].Value != "in" { // in-stock, but not `or-x`
		return nil
	}
	words = append(words, tokens[0].Value)
	for ; len(tokens) > 3; tokens = tokens[2:] {
		left, hyphen, right := tokens[0], tokens[1], tokens[2]
		isAdjacent := left.To == hyphen.From && hyphen.To == right.From
		if !hyphen.Is(lexer.Operator, "-") || !isAdjacent || !isWord(right) || tokens[3].Is(lexer.Bracket, "(") {
			break
		}
		words = append(words, right.Value)
	}
	return words
}

// isWord reports whether t is a name or a keyword, such as the "in" of opt-in.
func isWord(t lexer.Token) bool {
	return t.Kind == lexer.Identifier || t.Kind == lexer.Operator && unicode.IsLetter(rune(t.Value[0]))
}
