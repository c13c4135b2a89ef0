package bolts_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/headgate"
	"example.com/headgate/headgatetest"
)

// startFromFiles runs a headgate.yaml and one topology file from dir.
func startFromFiles(t *testing.T, dir, main, topology string) *headgatetest.Gateway {
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "topologies"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "headgate.yaml"), []byte(main), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "topologies", "test.yaml"), []byte(topology), 0o600))
	return headgatetest.Start(t, headgate.New(), headgatetest.Config(filepath.Join(dir, "headgate.yaml")))
}

// getDeadLetterErrors returns each dead letter's error by its payload.
func getDeadLetterErrors(g *headgatetest.Gateway) map[string]string {
	errs := map[string]string{}
	for _, letter := range g.DeadLetters() {
		errs[string(letter.Payload)] = letter.Error
	}
	return errs
}
