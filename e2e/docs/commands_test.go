package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/cli"
	"example.com/headgate/internal/testserver"
)

// Each README section runs in its own terminal, and all sections share one clone.
func TestREADMECommandsPrintDocumentedOutput(t *testing.T) {
	dir, snippets := cloneRepository(t), readPage(t, "README.md").snippets
	require.NotEmpty(t, snippets)
	for len(snippets) > 0 {
		n := 1
		for n < len(snippets) && snippets[n].section == snippets[0].section {
			n++
		}
		t.Run(snippets[0].section, func(t *testing.T) {
			term := newTerminal(t, dir)
			for _, s := range snippets[:n] {
				if s.getFileName() != "" {
					writeFile(t, filepath.Join(dir, s.getFileName()), s.text)
					t.Cleanup(func() { assert.NoError(t, os.Remove(filepath.Join(dir, s.getFileName()))) })
				}
				for _, c := range s.listCommands() {
					term.runDocumentedCommand(c)
				}
			}
		})
		snippets = snippets[n:]
	}
}

func (term *terminal) runDocumentedCommand(c command) {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(c.line, prefix) }
	switch {
	case hasPrefix("export "):
		term.profile += c.line + "\n"
	case hasPrefix("make test"), hasPrefix("make bench"): // dry run, because make test is what runs this test
		term.run(strings.Replace(c.line, "make", "make --dry-run", 1))
	case hasPrefix("make cassandra"):
		testserver.Require(term.t, testserver.CheckCassandraTools(term.t.Context()))
		term.serve(c.line)
	case hasPrefix("make run"):
		term.serve(c.line)
	case hasPrefix("bin/gateway query"):
		term.waitForOutput(c.line, c.output)
	default:
		require.Contains(term.t, term.run(c.line), c.output)
	}
}

var (
	// gatewayLine matches the arguments of the stock binary or of an example, up to the first shell operator or
	// comment.
	gatewayLine = `(?:^|&& |\$\(|exec gateway |-u headgate )(?:gateway|bin/gateway|go run \./cmd/gateway|go run \./examples/(?:orders|wordcount)) ` +
		`((?:'[^']*'|"[^"]*"|[^#&|>)'"\n])+)`
	shellWord = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
)

// checkCommandLines checks that each gateway command line in text parses, and returns their number. If isProse, a line
// may omit required arguments.
func checkCommandLines(t *testing.T, location, text string, isProse bool) int {
	lines := findMatches(gatewayLine, text)
	for _, line := range lines {
		args := shellWord.FindAllString(line, -1)
		for i := range args {
			args[i] = strings.Trim(args[i], `'"`)
		}
		if isProse {
			args = append(args, "--help")
		}
		assert.NoError(t, cli.Parse(args), "%s: gateway %s", location, line)
	}
	return len(lines)
}

func TestTheDocsCommandLinesParse(t *testing.T) {
	lines, targets := 0, strings.Fields(findMatches(`^\.PHONY:(.*)`, readRepositoryFile(t, "Makefile"))[0])
	for _, p := range readPages(t) {
		code := strings.Join(findMatches("`([^`]+)`", strings.ReplaceAll(p.prose, "\n", " ")), "\n")
		lines += checkCommandLines(t, p.path, code, true)
		for _, s := range p.snippets {
			for _, c := range s.listCommands() {
				lines += checkCommandLines(t, s.location, c.line, false)
				code += "\n" + c.line
			}
		}
		assert.Subset(t, targets, findMatches(`^make (\w+)`, code), p.path)
	}
	assert.Greater(t, lines, 50)
}

func TestEveryCommandsHelpHasExamplesThatParse(t *testing.T) {
	var visit func(command string) int
	visit = func(command string) (visited int) {
		help, status := runGatewayCommand(t, append(strings.Fields(command), "--help")...)
		require.Zero(t, status, help)
		usage, examples, _ := strings.Cut(help, "\nExamples:")
		assert.Contains(t, examples, strings.TrimSpace("gateway "+command))
		assert.NotZero(t, checkCommandLines(t, command+" --help", strings.ReplaceAll(examples, "\n  ", "\n"), false), command)
		for _, subcommand := range findMatches(`^  ([a-z-]+(?: [a-z]+)?)  `, usage) {
			visited += visit(subcommand)
		}
		return visited + 1
	}
	assert.Greater(t, visit(""), 30)
}
