package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
)

func TestPublicSamplesReadBackByCQL(t *testing.T) {
	files := testserver.FindSamples(t, "*/*.json")
	node := cassandra.Node(t)
	g := startGateway(t, "--store", node.URL("samples"))

	type sent struct {
		file, label string
		body        []byte
	}
	expected := map[string]sent{} // by id
	for _, file := range files {
		body, err := os.ReadFile(file)
		require.NoError(t, err)
		label := filepath.Base(filepath.Dir(file))
		path := "/events/" + label
		switch label {
		case "json": // any value, not only an object
			body = []byte(`{"v":` + string(body) + `}`)
		case "activitystreams":
			path, label = "/activity.json", getActor(decode(t, body).(map[string]any)["actor"])
		}
		id, err := g.post(path, body)
		if strings.Contains(file, "duplicated_key") {
			assert.ErrorIs(t, err, errRejected, file)
			continue
		}
		require.NoError(t, err, file)
		expected[id] = sent{file, label, body}
	}
	g.drain()

	// Read with the plain driver, so that the check does not depend on Headgate's code.
	session, err := node.Cluster().CreateSession()
	require.NoError(t, err)
	defer session.Close()
	t.Logf("%d samples", len(expected))
	for _, query := range []string{"SELECT id, name, body FROM samples.events", "SELECT id, actor, body FROM samples.activities"} {
		iter := session.Query(query).Iter()
		for id, label, body := "", "", ""; iter.Scan(&id, &label, &body); {
			require.Contains(t, expected, id)
			assert.Equal(t, expected[id].label, label, expected[id].file)
			assert.Equal(t, decode(t, expected[id].body), decode(t, []byte(body)), expected[id].file)
			delete(expected, id)
		}
		require.NoError(t, iter.Close())
	}
	for _, missing := range expected {
		t.Errorf("%s got a 201 but has no row", missing.file)
	}
}

// decode parses JSON, keeping numbers as json.Number.
func decode(t *testing.T, text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

func getActor(actor any) string {
	switch a := actor.(type) {
	case []any:
		return getActor(a[0])
	case map[string]any:
		return getActor(cmp.Or(a["id"], a["name"]))
	}
	return actor.(string)
}
