package docs

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"example.com/headgate/internal/testserver"
)

// getImageEnvironment returns the Dockerfile's ENV assignments, with their paths moved under root.
func getImageEnvironment(t *testing.T, root string) string {
	return strings.ReplaceAll(findMatches(`^ENV (.*)`, readRepositoryFile(t, "Dockerfile"))[0], "=/", "="+root+"/")
}

func TestTheDockerfilesStepsGiveAGatewayThatNeedsItsToken(t *testing.T) {
	dockerfile, root, builder := readRepositoryFile(t, "Dockerfile"), t.TempDir(), newTerminal(t, cloneRepository(t))
	assert.Contains(t, readRepositoryFile(t, "go.mod"), "\ngo "+findMatches(`^FROM golang:(\S+)`, dockerfile)[0])
	for _, line := range findMatches(`^RUN (.*)`, dockerfile) {
		builder.run(line)
	}
	for _, paths := range findMatches(`^COPY --from=build.* /src/(\S+ \S+)$`, dockerfile) {
		from, to, _ := strings.Cut(paths, " ")
		builder.run(fmt.Sprintf("mkdir -p %q && cp -R %q %q", filepath.Dir(root+to), from, root+to))
	}
	var command []string
	for _, list := range findMatches(`^(?:ENTRYPOINT|CMD) (.*)`, dockerfile) {
		var words []string
		require.NoError(t, json.Unmarshal([]byte(list), &words))
		command = append(command, words...)
	}

	term := newTerminal(t, root)
	term.addToPath(filepath.Dir(root + command[0]))
	term.export(getImageEnvironment(t, root))
	for _, token := range []string{"", "HEADGATE_TOKEN= "} {
		output, err := term.tryRun(token + "gateway check")
		assert.Error(t, err)
		assert.Contains(t, output, "HEADGATE_TOKEN")
	}
	term.export("HEADGATE_TOKEN=secret")
	term.run("gateway check") // fails if a route on the image's address has no auth
	term.export("HEADGATE_LISTEN=" + term.listen)
	term.serve(root + strings.Join(command, " "))
	assert.Contains(t, term.run(postActivity), "401 Unauthorized")
	term.requireActivityIsStored("-H 'Authorization: Bearer secret'")
	assert.FileExists(t, filepath.Join(root, findMatches(`^VOLUME (.*)`, dockerfile)[0], "results.db"))
}

func TestComposeGivesTheGatewayAPrivateCassandraThatSyncs(t *testing.T) {
	var compose struct {
		Services map[string]struct {
			Entrypoint, Command, Ports []string
			Environment                map[string]string
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(readRepositoryFile(t, "deploy/compose.yaml")), &compose))
	term, root := newTerminalWithGateway(t), t.TempDir()
	writeFile(t, root+"/etc/headgate/headgate.yaml", readRepositoryFile(t, "deploy/headgate.yaml"))
	term.export(getImageEnvironment(t, root), "HEADGATE_TOKEN=secret")
	for name, value := range compose.Services["gateway"].Environment {
		term.export(fmt.Sprintf("%s=%q", name, value))
	}
	assert.Contains(t, term.run("gateway check && gateway schema"), "CREATE KEYSPACE")

	node := compose.Services["cassandra"]
	assert.Empty(t, node.Ports)
	writeFile(t, root+"/cassandra.yaml", "commitlog_sync: periodic\ncommitlog_sync_period: 10000ms\nnum_tokens: 16\n")
	writeFile(t, root+"/docker-entrypoint.sh", `#!/bin/sh`+"\n"+`echo "$@"; cat "$CASSANDRA_CONF/cassandra.yaml"`)
	term.run(fmt.Sprintf("chmod +x %q/docker-entrypoint.sh", root))
	term.addToPath(root)
	term.export("CASSANDRA_CONF=" + root)
	script := strings.NewReplacer("$$", "$", "'", `'\''`).Replace(node.Command[0])
	assert.Equal(t, "cassandra -f\ncommitlog_sync: batch\nnum_tokens: 16\n", term.run(strings.Join(node.Entrypoint, " ")+" '"+script+"'"))
}

func TestTheUnitsCommandsStartReloadAndStopAGateway(t *testing.T) {
	testserver.Require(t, testserver.CheckProgram("systemd-analyze", "apt-get install systemd"))
	root, bin := t.TempDir(), filepath.Dir(testserver.BuildGateway(t))
	unit := strings.NewReplacer("/usr/local/bin", bin, "/etc/", root+"/etc/", "/var/", root+"/var/").Replace(readRepositoryFile(t, "deploy/headgate.service"))
	setting := func(name string) string { return findMatches("^"+name+"=(.*)", unit)[0] }
	writeFile(t, root+"/headgate.service", unit)
	assert.NotContains(t, newTerminal(t, root).run(fmt.Sprintf("systemd-analyze verify ./headgate.service; mkdir -p etc/%s var/lib/%s",
		setting("ConfigurationDirectory"), setting("StateDirectory"))), "headgate.service")

	term := newTerminal(t, setting("WorkingDirectory"))
	term.addToPath(bin)
	term.export(setting("Environment"))
	gateway := term.serve("exec " + setting("ExecStart"))
	term.requireActivityIsStored("")
	assert.FileExists(t, filepath.Join(root, "var/lib", setting("StateDirectory"), "results.db"))
	term.run("echo 'stock: {auth: {bearer: secret}}' > headgate.yaml; " + setting("ExecReload"))
	assert.Contains(t, term.run(postActivity), "401 Unauthorized")
	_, err := term.tryRun("echo 'stok: true' > headgate.yaml; " + setting("ExecReload"))
	assert.Error(t, err)
	gateway.Stop(syscall.SIGTERM, waitTimeout)
	assert.Zero(t, gateway.ExitCode())
}

func TestDashboardAndAlertsUseExistingMetrics(t *testing.T) {
	term := newTerminalWithGateway(t)
	term.serve("gateway run")
	term.requireActivityIsStored("")
	served := "\n" + term.run("curl -s localhost:8080/activity.json -d '{}' >/dev/null; curl -s localhost:8081/metrics")

	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(readRepositoryFile(t, "deploy/dashboard.json")), &dashboard))
	queries := findMatches(`expr: (headgate_.*|.*\(headgate_.*)`, readRepositoryFile(t, "deploy/alerts.yaml"))
	require.NotEmpty(t, queries)
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		queries = append(queries, panel.Targets[0].Expr+" "+panel.Targets[0].LegendFormat)
	}
	for _, query := range queries {
		metrics := findMatches(`\b((?:headgate|process)_\w+)`, query)
		require.Len(t, metrics, 1, query)
		series := findMatches(`^(`+metrics[0]+`[{ ].*)`, served)
		require.NotEmpty(t, series, "no gateway serves %s", metrics[0])
		labels := strings.Join(append(findMatches(`by \((.*?)\)`, query), findMatches(`\{\{?(\w+)`, query)...), " ")
		for _, label := range findMatches(`(\w+)`, labels) {
			if label != "instance" { // which Prometheus adds
				assert.Regexp(t, `[{,]`+label+`="`, series[0], query)
			}
		}
	}
}
