package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
)

func TestNoProgramOutlivesTheGatewayEvenWhenItHangs(t *testing.T) {
	testserver.Require(t, testserver.CheckPystorm())
	script, err := filepath.Abs("../bolts/testdata/components.py")
	require.NoError(t, err)
	for _, c := range []struct {
		name, body string
		processes  int
		end        func(*gateway)
	}{
		{"SIGKILL", `{"do":"start a helper"}{"do":"hang once"}`, 2, (*gateway).Kill},
		{"SIGTERM", `{"do":"start a helper"}{"do":"hang once"}`, 2, func(g *gateway) { g.terminate(func() {}) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			config := writeConfig(t, fmt.Sprintf("routes: [{path: /in, handler: json, stream: in, fields: [n, do]}]\nprograms: {py: {command: [python3, %q, Obey]}}", script),
				"bolts: {py: {use: shell, from: in, fields: [n], with: {program: py}}}")
			g := startGateway(t, "--config", config)
			_, err := g.post("/in", []byte(c.body))
			require.NoError(t, err)
			g.waitUntil(func() error { _, err := os.Stat(filepath.Join(filepath.Dir(config), "hung")); return err })
			pids, err := os.ReadFile(filepath.Join(filepath.Dir(config), "pids"))
			require.NoError(t, err)
			require.Len(t, strings.Fields(string(pids)), c.processes)
			c.end(g)
			for pid := range strings.FieldsSeq(string(pids)) {
				require.Eventually(t, func() bool {
					stat, err := os.ReadFile("/proc/" + pid + "/stat")
					return errors.Is(err, os.ErrNotExist) || strings.Contains(string(stat), ") Z ")
				}, waitTimeout/10, requestInterval, "process %s still runs", pid)
			}
		})
	}
}
