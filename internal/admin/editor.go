package admin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"example.com/headgate/internal/config"
	"example.com/headgate/internal/datadir"
	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/disk"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/retry"
	"example.com/headgate/pipeline"
)

// TopologySource is a topology's YAML file as it is on disk now. Text is empty if the file does not exist.
type TopologySource struct {
	Text     string            `json:"text"`
	Revision string            `json:"revision" doc:"A deploy must name it, and is refused if the file has changed since."`
	Editable bool              `json:"editable" doc:"False for a topology from Go, for a consumer, and in a directory that is read-only."`
	History  []datadir.Version `json:"history" doc:"What the last 20 deploys replaced, the latest first."`
}

// readTopologySource reads a topology's file.
func readTopologySource(_ context.Context, g *gateway.Gateway, request TopologyRequest) (s TopologySource, err error) {
	path, err := getTopologyPath(g, request.Topology)
	if err != nil {
		return s, err
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	c := g.Deployment().Config
	_, hasFile := c.Files[request.Topology]
	fromGo := !hasFile && slices.ContainsFunc(c.Topologies, func(t pipeline.Spec) bool { return t.Name == request.Topology })
	s = TopologySource{Text: strings.ToValidUTF8(string(text), "?"), Editable: !fromGo && isWritable(c.TopologyDir())}
	if len(text) > 0 {
		s.Revision = fmt.Sprintf("%.12x", sha256.Sum256(text))
	}
	s.History, err = datadir.GetHistory(g.DataDir(), request.Topology).ListVersions()
	return s, err
}

func getTopologyPath(g *gateway.Gateway, name string) (string, error) {
	if err := engine.CheckName(name); err != nil {
		return "", operation.RequestError{Err: err}
	}
	c := g.Deployment().Config
	return cmp.Or(c.Files[name].Path, filepath.Join(c.TopologyDir(), name+".yaml")), nil
}

// isWritable reports whether files can be made in dir, which need not exist yet.
func isWritable(dir string) bool {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		return isWritable(filepath.Dir(dir))
	}
	return disk.IsWritable(dir)
}

// DraftRequest is the unsaved YAML of a topology that is being edited.
type DraftRequest struct {
	TopologyRequest
	Text  string         `json:"text" doc:"Its YAML."`
	Model jsontext.Value `json:"model,omitempty" doc:"If given, the content to which the text is first changed. Its comments stay."`
}

// DraftResult is a draft after its edit is applied, with its errors, graph and diff.
type DraftResult struct {
	Text   string         `json:"text"`
	Model  jsontext.Value `json:"model,omitempty" doc:"The text as JSON, with its keys in order. Absent if it is not YAML."`
	Errors []string       `json:"errors" doc:"What a deploy would be refused for."`
	Bolts  []BoltView     `json:"bolts" doc:"Its graph, if it has no mistake."`
	Diff   string         `json:"diff" doc:"From the file on disk, as a unified diff."`
}

// checkDraft checks a topology's YAML as a deploy would, and changes nothing.
func checkDraft(ctx context.Context, g *gateway.Gateway, request DraftRequest) (d DraftResult, err error) {
	source, err := readTopologySource(ctx, g, request.TopologyRequest)
	if d.Text = request.Text; err != nil {
		return d, err
	}
	if len(request.Model) > 0 {
		if d.Text, err = config.Edit(request.Text, request.Model); err != nil {
			return d, operation.RequestError{Err: err}
		}
	}
	d.Model, _ = config.ConvertToJSON(config.File{Text: d.Text}) // validateDraft reports a syntax error
	c, err := validateDraft(g, request.Topology, d.Text)
	if err != nil {
		d.Errors = strings.Split(retry.TruncateError(err), "\n")
	}
	if c != nil && !slices.Contains(c.Routes, nil) {
		if t, err := engine.Compile(c.FindTopology(request.Topology), deployment.NewOfflineEnvironment(c)); err == nil {
			d.Bolts = newBoltViews(t)
		}
	}
	diff := udiff.Unified("file", "draft", source.Text, d.Text)
	d.Diff = strings.TrimPrefix(diff, "--- file\n+++ draft\n") // the API gives the hunks alone
	return d, nil
}

// validateDraft returns the configuration in which text is the file of topology name, and every reason to reject its
// deploy.
func validateDraft(g *gateway.Gateway, name, text string) (*config.Config, error) {
	c, err := g.Deployment().Config.Reload(map[string]string{name: text})
	if err = deployment.Check(c, err); err != nil {
		return c, err
	}
	topologies, _, err := deployment.Compile(c, deployment.NewPlaceholderStores(c))
	return c, errors.Join(err, g.Runners.CheckState(topologies))
}

// DeployRequest writes a topology's file and starts that version.
type DeployRequest struct {
	TopologyRequest
	Text     string `json:"text" validate:"required"`
	Revision string `json:"revision,omitempty" doc:"That of the source from which the text was made. Absent for a new topology."`
}

// deployTopology writes the file and reloads. If the reload fails, it restores the previous file.
func deployTopology(ctx context.Context, g *gateway.Gateway, request DeployRequest) (TopologySource, error) {
	g.Runners.ChangeMu.Lock()
	defer g.Runners.ChangeMu.Unlock()
	before, err := readTopologySource(ctx, g, request.TopologyRequest)
	switch {
	case err != nil:
		return before, err
	case !before.Editable:
		return before, operation.Reject("topology %q is written in Go, or is a consumer, or its directory is read-only", request.Topology)
	case before.Revision != request.Revision:
		return before, operation.Reject("someone else has changed the file of topology %q since you read it", request.Topology)
	}
	if _, err := validateDraft(g, request.Topology, request.Text); err != nil {
		return before, operation.RequestError{Err: err}
	}
	path, _ := getTopologyPath(g, request.Topology) // readTopologySource has checked the name
	if err = datadir.GetHistory(g.DataDir(), request.Topology).Add(before.Text); err == nil {
		err = disk.Replace(path, []byte(request.Text))
	}
	if err != nil {
		return before, err
	}
	if _, err := g.ReloadLocked(ctx); err != nil && before.Revision == "" {
		return before, errors.Join(err, disk.Remove(path))
	} else if err != nil {
		return before, errors.Join(err, disk.Replace(path, []byte(before.Text)))
	}
	return readTopologySource(ctx, g, request.TopologyRequest)
}
