package docs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
)

// page is a Markdown file.
type page struct {
	path, prose string // prose is the text outside fenced blocks
	snippets    []snippet
}

// snippet is a fenced block.
type snippet struct {
	location, section, language, text string
}

func readPages(t *testing.T) (pages []page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/README.md"} {
		paths, _ := fs.Glob(os.DirFS(testserver.GetRepositoryRoot()), pattern)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			pages = append(pages, readPage(t, path))
		}
	}
	return pages
}

func readPage(t *testing.T, path string) page {
	p, section := page{path: path}, ""
	var open *snippet
	for i, line := range strings.SplitAfter(readRepositoryFile(t, path), "\n") {
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && open == nil:
			open = &snippet{location: fmt.Sprint(path, ":", i+2), section: section, language: language}
		case fence:
			p.snippets, open = append(p.snippets, *open), nil
		case open != nil:
			open.text += line
		default:
			if p.prose += line; strings.HasPrefix(line, "#") {
				section = strings.Trim(line, "# \n")
			}
		}
	}
	require.Nil(t, open, "a snippet has no end")
	return p
}

// getFileName returns the YAML file name in the snippet's first-line comment, or "".
func (s snippet) getFileName() string {
	return strings.Join(findMatches(`\A# (\S+\.yaml)`, s.text), "")
}

// command is a line for a shell, and what the page says that it prints.
type command struct{ line, output string }

func (s snippet) listCommands() (commands []command) {
	for line := range strings.Lines(strings.ReplaceAll(s.text, "\\\n", "")) {
		typed, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ ")
		if s.language == "sh" && typed != "" || s.language == "console" && prompted {
			commands = append(commands, command{line: typed})
		} else if s.language == "console" && commands != nil {
			commands[len(commands)-1].output += line
		}
	}
	return commands
}

// findMatches returns the first group of each match, in which ^ and $ stand for a line's ends.
func findMatches(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func TestEveryLinkResolves(t *testing.T) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, p := range readPages(t) {
		for _, link := range findMatches(`\]\(([^):\s]+)\)`, regexp.MustCompile("`[^`]*`").ReplaceAllString(p.prose, "")) {
			file, anchor, _ := strings.Cut(link, "#")
			target := p.path
			if file != "" {
				target = filepath.Join(filepath.Dir(p.path), file)
			}
			_, err := os.Stat(filepath.Join(testserver.GetRepositoryRoot(), target))
			if assert.NoError(t, err, "%s links to %s", p.path, link) && anchor != "" {
				var anchors []string
				for _, heading := range findMatches(`^#+ (.*)`, readPage(t, target).prose) {
					anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
				}
				assert.Contains(t, anchors, anchor, "%s links to %s", p.path, link)
			}
		}
	}
}
