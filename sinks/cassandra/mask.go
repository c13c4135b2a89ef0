package cassandra

import (
	"regexp"
	"strings"
)

// literalPattern matches quoted names, strings and comments, in which keywords and "?" have no meaning.
var literalPattern = regexp.MustCompile(`(?s)"[^"]*"|'[^']*'|\$\$.*?\$\$|/\*.*?\*/|(?:--|//)[^\r\n]*`)

// maskLiterals replaces comments with spaces, and quoted names and strings with "_". Byte offsets are preserved.
func maskLiterals(statement string) string {
	return literalPattern.ReplaceAllStringFunc(statement, func(part string) string {
		if part[0] == '/' || part[0] == '-' {
			return strings.Repeat(" ", len(part))
		}
		return strings.Repeat("_", len(part))
	})
}
