package cli

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/headgate/internal/catalog"
)

// projects holds the project templates. Their Go files end in .txt, so that they are not part of this module.
//
//go:embed project
var projects embed.FS

type initialize struct {
	Dir    string `arg:"" help:"A directory that is new or empty."`
	Go     bool   `help:"Write a Go module instead of YAML." env:"-"`
	Source string `help:"With --go, the checkout of Headgate to build against (default: the one that holds this binary)." type:"existingdir" placeholder:"DIR" env:"-"`
}

func (i initialize) Run(in *invocation) error {
	if existing, _ := os.ReadDir(i.Dir); len(existing) > 0 {
		return fmt.Errorf("%s is not empty", i.Dir)
	}
	files, kind, next := map[string]string{".gitignore": "/data/\n"}, "project/yaml", "gateway test && gateway run"
	if i.Go {
		source, err := i.findCheckout()
		if err != nil {
			return err
		}
		kind, next = "project/go", "go mod tidy && go test && go run . run"
		files["go.mod"] = fmt.Sprintf("module gateway\n\ngo 1.27\n\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", modulePath, filepath.ToSlash(source))
	} else {
		var schema strings.Builder
		if err := printSchema(&schema, catalog.Describe(in.app.Sets)); err != nil {
			return err
		}
		files["topology.schema.json"] = schema.String()
	}
	err := fs.WalkDir(projects, kind, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = projects.ReadFile(path)
			files[strings.TrimSuffix(path[len(kind)+1:], ".txt")] = string(text)
		}
		return err
	})
	for name, text := range files {
		path := filepath.Join(i.Dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	if err == nil {
		fmt.Fprintf(in.stderr, "Wrote a project in %s. In it, run: %s\n", i.Dir, next)
	}
	return err
}

const modulePath = "example.com/headgate"

// findCheckout returns Headgate's source directory, which no module proxy serves: --source, the parent of the binary's
// directory, or the working directory.
func (i initialize) findCheckout() (string, error) {
	self, _ := os.Executable() // after an error, only the other candidates can match
	candidates := []string{filepath.Dir(filepath.Dir(self)), "."}
	if i.Source != "" {
		candidates = []string{i.Source}
	}
	for _, dir := range candidates {
		if text, _ := os.ReadFile(filepath.Join(dir, "go.mod")); strings.HasPrefix(string(text), "module "+modulePath) {
			return filepath.Abs(dir)
		}
	}
	return "", errors.New("a Go project builds against a checkout of Headgate; name one with --source")
}
