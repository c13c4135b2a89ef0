package docs

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"example.com/headgate"
	"example.com/headgate/internal/cli"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/dryrun"
	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/testserver"
)

// runGatewayCommand runs a command in this process.
func runGatewayCommand(t *testing.T, args ...string) (output string, status int) {
	var printed strings.Builder
	status = cli.Main(t.Context(), *handle.Pointer(headgate.New()), args, nil, &printed, &printed)
	return printed.String(), status
}

type object = map[string]any

// A topology snippet is checked against the nearest preceding headgate.yaml snippet on its page.
func TestTheDocsYAMLPassesCheck(t *testing.T) {
	checked := 0
	for _, p := range readPages(t) {
		settings := "{}"
		for _, s := range p.snippets {
			if s.language != "yaml" {
				continue
			}
			checked++
			t.Run(s.location, func(t *testing.T) {
				var keys object
				require.NoError(t, yaml.Unmarshal([]byte(s.text), &keys))
				switch {
				case strings.Contains(s.text, "org.apache.storm"): // a Flux topology: check only its gateway command
					words := strings.ReplaceAll(findMatches(`\[(gateway, .*)\]`, s.text)[0], ",", "")
					assert.Equal(t, 1, checkCommandLines(t, s.location, words, false))
				case keys["expect"] != nil:
					path := filepath.Join(t.TempDir(), s.getFileName())
					writeFile(t, path, s.text)
					assert.NoError(t, config.Decode(path, new(dryrun.Test)))
				case keys["bolts"] != nil:
					checkConfig(t, settings, s.text)
				case strings.Contains(s.text, "use: "):
					checkConfig(t, settings, "bolts:\n"+indent(s.text))
				case keys["where"] != nil:
					where, rest, _ := strings.Cut(s.text, "\n")
					checkConfig(t, settings, "bolts:\n"+formatBolt("filter", where)+formatBolt("map", rest))
				default:
					settings = s.text
					checkConfig(t, settings, "")
				}
			})
		}
	}
	assert.Greater(t, checked, 30)
}

func indent(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

func formatBolt(use, with string) string {
	return indent(fmt.Sprintf("%s:\n  use: %[1]s\n  from: in\n  with:\n%s", use, indent(indent(with)))) + "\n"
}

// checkConfig runs `gateway check` on a snippet, after adding what snippets omit: secrets, files, a route for each
// stream that is read, and a subscriber for each route's stream.
func checkConfig(t *testing.T, settings, topology string) {
	t.Chdir(t.TempDir())
	for _, name := range findMatches(`\$\{([A-Z_]+)\}`, settings) {
		t.Setenv(name, "whsec_"+fmt.Sprintf("%064x", name))
	}
	for _, name := range findMatches(`([\w.]+\.(?:pem|next|schema\.json))`, settings) {
		writeFile(t, name, newSampleFile(t, name))
	}

	var main object
	var graph struct {
		Spouts object
		Bolts  map[string]struct{ From any }
	}
	require.NoError(t, yaml.Unmarshal([]byte(settings), &main))
	require.NoError(t, yaml.Unmarshal([]byte(topology), &graph))
	routes, _ := main["routes"].([]any)
	routed, consumed := findStreamNames(routes), findStreamNames(main["consumers"])
	for _, bolt := range graph.Bolts {
		for _, stream := range findStreamNames(bolt.From) {
			name, _, _ := strings.Cut(stream, ".")
			if _, inner := graph.Bolts[name]; !inner && graph.Spouts[name] == nil && !slices.Contains(routed, stream) {
				routes, routed = append(routes, object{"path": "/given/" + stream, "handler": "json", "stream": stream}), append(routed, stream)
			}
			consumed = append(consumed, stream)
		}
	}
	for _, stream := range routed {
		if !slices.Contains(consumed, stream) {
			writeFile(t, "topologies/given_"+stream+".yaml", "bolts: {given: {use: log, from: "+stream+"}}")
		}
	}
	if topology != "" {
		writeFile(t, "topologies/snippet.yaml", topology)
		main["routes"] = routes
		completed, err := yaml.Marshal(main)
		require.NoError(t, err)
		settings = string(completed)
	}
	writeFile(t, "headgate.yaml", settings)
	output, status := runGatewayCommand(t, "check")
	assert.Zero(t, status, output)
}

// findStreamNames finds the names in a `from`, in routes or in consumers.
func findStreamNames(value any) (names []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			names = append(names, findStreamNames(item)...)
		}
	case object:
		for _, key := range []string{"stream", "among", "from"} {
			if value[key] != nil {
				return findStreamNames(value[key])
			}
		}
		return findStreamNames(slices.Collect(maps.Values(value)))
	}
	return names
}

func newSampleFile(t *testing.T, name string) string {
	if filepath.Ext(name) != ".pem" {
		return `{"type":"object"}` // valid both as a JSON Schema and as a token
	}
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

var (
	imports = map[string]string{
		"context": "context", "slog": "log/slog", "errors": "errors", "fmt": "fmt", "http": "net/http", "time": "time", "headgate": "example.com/headgate",
		"bolts": "example.com/headgate/bolts", "pipeline": "example.com/headgate/pipeline", "routes": "example.com/headgate/routes",
		"sinks": "example.com/headgate/sinks",
	}
	// implicitDeclarations are what a snippet may use without declaring it.
	implicitDeclarations = map[string]string{
		"type Order":   "struct{ Total float64 }",
		"var app":      "*headgate.App",
		"var t":        "*pipeline.Spec",
		"var orders":   "pipeline.Stream[Order]",
		"var readings": "pipeline.Stream[any]",
	}
	declaration = regexp.MustCompile(`(?ms)^(?:type|func|var) (?:[^\n]*[^{\n]$|.*?^}$)`)
)

func TestTheDocsGoCompiles(t *testing.T) {
	dir, overlay, packages := t.TempDir(), map[string]string{}, ""
	for _, p := range readPages(t) {
		for _, s := range p.snippets {
			if s.language == "go" {
				name := regexp.MustCompile(`\W`).ReplaceAllString(s.location, "_")
				writeFile(t, filepath.Join(dir, name), wrapGoSnippet(s.text))
				overlay[filepath.Join(testserver.GetRepositoryRoot(), name, "snippet.go")] = filepath.Join(dir, name)
				packages += " ./" + name
			}
		}
	}
	require.NotEmpty(t, packages)
	encoded, err := json.Marshal(object{"Replace": overlay})
	require.NoError(t, err)
	writeFile(t, filepath.Join(dir, "overlay.json"), string(encoded))
	newTerminal(t, testserver.GetRepositoryRoot()).run(fmt.Sprintf("go build -overlay %q/overlay.json %s", dir, packages))
}

// wrapGoSnippet puts a snippet's statements in a function, after its declarations.
func wrapGoSnippet(text string) string {
	body := strings.Join(declaration.FindAllString(text, -1), "\n") + "\nfunc _() {\n" + declaration.ReplaceAllString(text, "") + "}\n"
	for name, kind := range implicitDeclarations {
		if !strings.Contains(text, name+" ") {
			body += name + " " + kind + "\n"
		}
	}
	for name, path := range imports {
		if regexp.MustCompile(`\b` + name + `\.[A-Z]`).MatchString(body) {
			body = fmt.Sprintf("import %q\n%s", path, body)
		}
	}
	return "package snippet\n" + body
}
