package bolts_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/headgatetest"
	"example.com/headgate/internal/testserver"
)

const (
	shellToWrite = "  out: {use: write, from: py, with: {table: results, key: meta.tuple}}\n"
	shellToCount = "  out: {use: count, from: py, with: {table: results, key: n}}\n"
)

// pythonGateway is a gateway that runs one class of testdata/components.py, in a directory of its own.
type pythonGateway struct {
	*headgatetest.Gateway
	dir string
}

func startPython(t *testing.T, class, topology string) pythonGateway {
	testserver.Require(t, testserver.CheckPystorm())
	script, err := filepath.Abs("testdata/components.py")
	require.NoError(t, err)
	dir := t.TempDir()
	main := fmt.Sprintf("programs:\n  py: {command: [python3, %q, %s], env: {TOKEN: '${SHELL_TEST_TOKEN}'}, conf: {size: 7}}\n", script, class)
	if !strings.Contains(topology, "spouts:") {
		main += "routes: [{path: /in, handler: json, stream: in, fields: [n, do, v]}]\n"
	}
	return pythonGateway{startFromFiles(t, dir, main, topology), dir}
}

// readLines returns the lines of a file that the program has written.
func (p pythonGateway) readLines(name string) []string {
	text, _ := os.ReadFile(filepath.Join(p.dir, name)) // the file may not exist yet
	return strings.Fields(string(text))
}

// postCommands posts tuples numbered 1 to n. Each tuple's "do" field is commands[number], or else defaultCommand.
func (p pythonGateway) postCommands(n int, commands map[int]string, defaultCommand string) {
	var body []byte
	for i := 1; i <= n; i++ {
		body = fmt.Appendf(body, `{"n":%d,"do":%q}`, i, cmp.Or(commands[i], defaultCommand))
	}
	p.Post("/in", string(body))
}

// summarizeResults returns "TOTAL/DISTINCT" for the tuples that reached the results table.
func (p pythonGateway) summarizeResults(out string) string {
	if out == shellToCount {
		return p.Rows("SELECT sum(value) || '/' || count(*) AS r FROM results")[0]["r"].(string)
	}
	return p.Rows("SELECT count(*) || '/' || count(DISTINCT n) AS r FROM results")[0]["r"].(string)
}

func TestPystormComponents(t *testing.T) {
	t.Setenv("SHELL_TEST_TOKEN", "hunter2")
	t.Setenv("OTHER", "not for the program")
	const py = "bolts:\n  py: {use: shell, from: in, fields: [n], with: {program: py}}\n"
	const batching = "bolts:\n  py: {use: shell, from: in, fields: [n], with: {program: py, tick: 20ms}}\n"

	t.Run("a bolt gets its context and exact values, and emits on streams and to tasks", func(t *testing.T) {
		p := startPython(t, "Describe", `bolts:
  py: {use: shell, from: in, fields: [text], with: {program: py, streams: {echo: [v]}}}
  echoes: {use: write, from: py.echo, with: {table: echoes, key: meta.tuple}}
  out: {use: write, from: {stream: py, grouping: direct}, with: {table: results, key: meta.tuple}}`)
		p.Post("/in", `{"v": [12345678901234567890123, "é\nend\n", {"a": null}]}`)
		assert.Equal(t, []headgatetest.Row{{"text": "test py in default echoes 7 hunter2 None"}}, p.Rows("SELECT text FROM results"))
		assert.Equal(t, []headgatetest.Row{{"big": "12345678901234567890123", "text": "é\nend\n", "object": `{"a":null}`}},
			p.Rows("SELECT v -> 0 AS big, v ->> 1 AS text, v -> 2 AS object FROM echoes"))
	})

	for name, out := range map[string]string{"without state": shellToWrite, "with state": shellToCount} {
		t.Run("a child that dies or hangs is replaced and results stay exact, "+name, func(t *testing.T) {
			t.Parallel()
			p := startPython(t, "Obey", "timeout: 2s\n"+py+out)
			p.postCommands(200, map[int]string{50: "exit once", 150: "hang once"}, "")
			assert.Equal(t, "200/200", p.summarizeResults(out))
			assert.Empty(t, p.DeadLetters())
			assert.Len(t, p.readLines("hung"), 2)
		})
		t.Run("only the tuple that kills the child is a dead letter, "+name, func(t *testing.T) {
			t.Parallel()
			p := startPython(t, "Obey", py+out)
			p.postCommands(200, map[int]string{20: "raise", 120: "exit"}, "")
			assert.Equal(t, "198/198", p.summarizeResults(out))
			dead := getDeadLetterErrors(p.Gateway)
			assert.Len(t, dead, 2)
			assert.Contains(t, dead[`{"n":20,"do":"raise"}`], "ValueError: bad ***")
			assert.Contains(t, dead[`{"n":120,"do":"exit"}`], "exit status 3")
		})
		t.Run("a batching bolt loses only the tuple that fails its batch, "+name, func(t *testing.T) {
			t.Parallel()
			p := startPython(t, "Batch", batching+out)
			p.postCommands(16, nil, "")
			assert.Less(t, len(p.readLines("batches")), 4)
			p.postCommands(16, map[int]string{9: "raise"}, "")
			assert.Equal(t, "31/16", p.summarizeResults(out))
			assert.Len(t, p.DeadLetters(), 1)
		})
		t.Run("a tuple given to a child that is already dying has no failure counted, "+name, func(t *testing.T) {
			t.Parallel()
			p := startPython(t, "Batch", batching+out)
			p.postCommands(2, map[int]string{1: "raise"}, "")
			assert.Equal(t, "1/1", p.summarizeResults(out))
			assert.Len(t, p.DeadLetters(), 1)
		})
	}

	t.Run("a tuple that is failed, or whose emission does not fit, is a dead letter", func(t *testing.T) {
		t.Parallel()
		p := startPython(t, "Obey", py+shellToWrite)
		p.postCommands(3, map[int]string{1: "fail", 2: "extra"}, "")
		assert.Equal(t, map[string]string{
			`{"n":1,"do":"fail"}`:  `failed 5 times, last with: program "py" failed the tuple`,
			`{"n":2,"do":"extra"}`: "program \"py\": emitted 2 values on stream \"default\", whose fields are [n]; name them with `fields:` or `streams:`",
		}, getDeadLetterErrors(p.Gateway))
		assert.Len(t, p.readLines("pids"), 1)
	})

	t.Run("a tuple that is never acked is replayed", func(t *testing.T) {
		t.Parallel()
		p := startPython(t, "Forget", "timeout: 1s\n"+py+shellToWrite)
		p.postCommands(3, map[int]string{2: "forget once"}, "")
		assert.Equal(t, "3/3", p.summarizeResults(shellToWrite))
		assert.Len(t, p.readLines("forgot"), 2)
	})

	t.Run("waiting behind other tuples is no timeout", func(t *testing.T) {
		t.Parallel()
		p := startPython(t, "Obey", "timeout: 1500ms\n"+py+shellToWrite)
		p.postCommands(25, nil, "sleep")
		assert.Equal(t, "25/25", p.summarizeResults(shellToWrite))
		assert.Len(t, p.readLines("pids"), 1)
	})

	t.Run("a program that cannot start is an outage", func(t *testing.T) {
		t.Parallel()
		p := startPython(t, "Unready", py+shellToWrite)
		p.postCommands(1, nil, "")
		assert.Equal(t, "1/1", p.summarizeResults(shellToWrite))
		assert.Len(t, p.readLines("starts"), 7)
	})

	t.Run("a spout is acked with its own ids, and started again", func(t *testing.T) {
		t.Parallel()
		p := startPython(t, "Numbers", "spouts:\n  py: {use: shell, fields: [n], with: {program: py}}\nbolts:\n"+shellToCount)
		require.Eventually(t, func() bool { return strings.HasSuffix(strings.Join(p.readLines("acked"), " "), " 100") }, time.Minute, 10*time.Millisecond)
		p.Restart()
		assert.Regexp(t, `/100$`, p.summarizeResults(shellToCount))
		assert.NotEmpty(t, p.readLines("died"))
		assert.Len(t, p.readLines("deactivated"), 1)
	})
}
