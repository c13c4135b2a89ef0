package cli

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"example.com/headgate/internal/catalog"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/deployment"
	"example.com/headgate/internal/dryrun"
	"example.com/headgate/internal/engine"
)

type check struct{}

func (check) Run(in *invocation) error {
	c, err := in.loadConfig()
	if err = deployment.Check(c, err); err != nil {
		return err
	}
	warnings, outcome := listWarnings(c), "no mistakes"
	for _, warning := range warnings {
		fmt.Fprintln(in.stderr, "warning:", escapeControls(warning.Error()))
		outcome = english.Plural(len(warnings), "warning", "")
	}
	fmt.Fprintf(in.stderr, "%s in %d routes and %d topologies\n", outcome, len(c.Routes), len(c.Topologies))
	return nil
}

// listWarnings returns the warnings of those of c's topologies that compile.
func listWarnings(c *config.Config) (warnings []error) {
	environment := deployment.NewOfflineEnvironment(c)
	for _, spec := range c.Topologies {
		if topology, err := engine.Compile(spec, environment); err == nil {
			warnings = append(warnings, topology.Warnings()...)
		}
	}
	return warnings
}

type test struct {
	Files []string `arg:"" optional:"" help:"The tests to run (default: tests/*.yaml, beside the configuration file)."`
}

func (t test) Run(in *invocation) error {
	c, err := in.loadConfig()
	if err != nil {
		return err
	}
	if dir := filepath.Join(filepath.Dir(c.TopologyDir()), "tests"); len(t.Files) == 0 {
		if t.Files, err = config.ListYAMLFiles(dir); len(t.Files) == 0 {
			return errors.Join(fmt.Errorf("there is no test in %s", dir), err)
		}
	}
	failed := 0
	for _, path := range t.Files {
		differences, status := runTest(in, c, path), "ok  "
		if len(differences) > 0 {
			failed, status = failed+1, "FAIL"
		}
		fmt.Fprintln(in.stdout, status, path)
		for _, difference := range differences {
			fmt.Fprintln(in.stdout, "    ", escapeControls(difference))
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d tests failed", failed, len(t.Files))
	}
	return nil
}

func runTest(in *invocation, c *config.Config, path string) (differences []string) {
	var test dryrun.Test
	var t dryrun.DryRun
	var result dryrun.Result
	err := config.Decode(path, &test)
	if err == nil && c.FindTopology(test.Topology).Name == "" {
		err = fmt.Errorf("there is no topology %q", test.Topology)
	}
	if err == nil {
		t, err = test.NewDryRun(c.FindTopology(test.Topology), deployment.NewOfflineEnvironment(c))
	}
	if err == nil {
		result, err = t.Run(in.ctx)
	}
	if err != nil {
		return strings.Split(err.Error(), "\n")
	}
	return test.Compare(result)
}

type components struct {
	Name   string `arg:"" optional:"" help:"One component to describe."`
	Format string `enum:"text,json,markdown,schema" default:"text" help:"text, json, markdown, or schema for a JSON Schema of topology files." env:"-"`
}

func (cmd components) Run(in *invocation) error {
	c, err := in.loadConfig()
	if c == nil { // continue after an error in a topology, which the user may be trying to fix
		return err
	}
	sets := catalog.Describe(c.App().Sets)
	switch cmd.Format {
	case "json":
		return printJSON(in.stdout, sets)
	case "schema":
		return printSchema(in.stdout, sets)
	case "markdown":
		_, err := io.WriteString(in.stdout, catalog.FormatReference(sets))
		return err
	}
	var rows [][]any
	for _, set := range sets {
		for _, component := range set.Components {
			if component.Name == cmd.Name {
				describeComponent(in.stdout, component)
			}
			if cmd.Name == "" || component.Name == cmd.Name {
				rows = append(rows, []any{component.Name, component.Kind, strings.TrimSpace(set.Name + " " + set.Version), component.Description})
			}
		}
	}
	if len(rows) == 0 {
		return fmt.Errorf("there is no component %q", cmd.Name)
	} else if cmd.Name == "" {
		printTable(in.stdout, []string{"name", "kind", "set", "description"}, rows, func(row []any) []any { return row })
	}
	return nil
}

func describeComponent(w io.Writer, c catalog.Component) {
	fmt.Fprintf(w, "%s (%s): %s\n\n", c.Name, c.Kind, escapeControls(c.Description))
	printTable(w, []string{"property", "type", "default", "meaning"}, catalog.Flatten("", c.Properties), func(p catalog.Property) []any {
		return []any{p.Name, p.String(), p.DefaultText(), p.Description}
	})
}

func printSchema(w io.Writer, sets []catalog.SetDescription) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.WithIndent(" ")), catalog.GenerateTopologySchema(sets), json.Deterministic(true))
}
