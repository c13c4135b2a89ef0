package cli_test

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// flipBit flips one bit of text in the file that matches pattern and contains it.
func (s *testGateway) flipBit(pattern, text string) {
	paths, _ := filepath.Glob(s.path(pattern))
	for _, path := range paths {
		if b, _ := os.ReadFile(path); bytes.Contains(b, []byte(text)) {
			require.NoError(s, os.WriteFile(path, bytes.ReplaceAll(b, []byte(text), append([]byte{text[0] ^ 1}, text[1:]...)), 0o600))
			return
		}
	}
	s.Fatalf("no %s has %q", pattern, text)
}

func TestDamageToTheLogIsNamedUntilItIsRepaired(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.start()
	s.mustRun("pause", "t")
	for _, k := range []string{"first", "second", "third"} {
		s.post(`{"k":"` + k + `"}`)
	}
	assert.Contains(t, s.mustFail("log", "verify"), "stop the gateway first")
	s.stop()
	assert.Equal(t, "3 of the log's 3 entries are readable\n", s.mustRun("log", "verify"))
	assert.Regexp(t, `^\{"seq":2,"id":"[^"]+","received":"[^"]+","stream":"in","payload":\{"k":"second"\}\}\n$`, s.mustRun("log", "dump", "--json", "--from", "2", "--to", "2"))

	s.flipBit("data/log/*/*.sst", "second")
	assert.Contains(t, s.mustFail("log", "verify", "--json"), `"lost":[{"from":2,"to":2}]`)
	assert.Regexp(t, `(?s)first.*third.*entries 2 to 2 of the log cannot be read`, s.mustFail("log", "dump"))
	assert.Contains(t, s.mustFail("log", "repair"), "If you go on, entries 2 to 2 are given up, 2 readable entries stay")
	assert.NoDirExists(t, s.path("data/aside"))
	s.mustRun("log", "repair", "--yes")
	s.mustRun("log", "verify")
	aside, _ := filepath.Glob(s.path("data/aside/*/*/*.sst"))
	assert.Len(t, aside, 1)

	s.start()
	s.mustRun("resume", "t")
	s.waitForValue(total, "2")
	assert.Contains(t, s.mustRun("dead", "list"), "skips entries 2 to 2")
}

func TestALostLogContinuesFromTheHighestCursor(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.start()
	s.post(`{"k":"a"} {"k":"a"}`)
	s.waitForValue(total, "2")
	s.stop()
	require.NoError(t, os.RemoveAll(s.path("data/log")))
	s.start()
	s.post(`{"k":"a"}`)
	s.waitForValue(total, "3")
	s.stop()
	assert.Regexp(t, `(?s)^3 .*entries 1 to 2 of the log cannot be read`, s.mustFail("log", "dump"))
}

func TestAFlippedBitInStateStopsItsTopologyAlone(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.start()
	s.post(`{"k":"needle"}`)
	s.waitForValue(total, "1")
	s.stop()
	s.flipBit("data/checkpoints/t.db", "needle")
	assert.Contains(t, s.mustFail("log", "verify"), "its checkpoint cannot be read")
	s.start()
	s.post(`{"k":"needle"}`)
	s.waitUntil(func() bool { return s.getStatus().State == "damaged" })
	assert.Equal(t, "1", s.queryValue(total))
	s.mustRun("reset", "t", "--yes")
	s.post(`{"k":"needle"}`)
	s.waitForValue(total, "2")
}

func TestARestoreReturnsToTheTimeOfTheBackup(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.start()
	s.post(`{"k":"a"}`)
	s.waitForValue(total, "1")
	s.mustRun("pause", "t")
	s.post(`{"k":"a"}`)
	assert.Contains(t, s.mustRun("backup", s.path("backup")), "up to entry 2")
	assert.Contains(t, s.mustFail("backup", s.path("backup")), "is not empty")
	assert.Contains(t, s.mustFail("backup", s.path("data/inside")), "inside the data directory")
	s.mustRun("resume", "t")
	s.post(`{"k":"a"}`)
	s.waitForValue(total, "3")
	assert.Contains(t, s.mustFail("restore", s.path("backup"), "--yes"), "another process")
	s.stop()

	assert.Contains(t, s.mustFail("restore", s.path("topologies"), "--yes"), "is not a whole backup")
	assert.Contains(t, s.mustFail("restore", s.path("backup")), "with all that was accepted since, moves to")
	assert.Equal(t, "3", s.queryValue(total))
	s.mustRun("restore", s.path("backup"), "--yes")
	assert.Equal(t, "1", s.queryValue(total))
	s.start()
	s.mustRun("resume", "t")
	s.waitForValue(total, "2")
	s.stop()

	require.NoError(t, os.Mkdir(s.path("data/restoring"), 0o700))
	assert.Contains(t, s.mustFail("run"), "has not finished")
	s.flipBit("backup/checkpoints/t.db", "tally")
	assert.Contains(t, s.mustFail("restore", s.path("backup"), "--yes"), "the backup is damaged")
	assert.Equal(t, "2", s.queryValue(total))
}

func TestABackupHoldsTheIdempotencyKeysOfItsTime(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	s.start()
	send := func(key string) {
		require.Equal(t, http.StatusCreated, s.sendRequest(http.MethodPost, s.listen+"/in", `{"k":"a"}`, "Idempotency-Key", key))
	}
	send("before")
	s.waitForValue(total, "1")
	s.mustRun("backup", s.path("backup"))
	send("after")
	s.stop()

	index, err := os.ReadDir(s.path("backup/keys"))
	require.NoError(t, err)
	assert.NotEmpty(t, index)
	s.mustRun("restore", s.path("backup"), "--yes")
	s.start()
	send("before")
	s.waitForEmptyBacklog()
	assert.Equal(t, "1", s.queryValue(total))
	send("after")
	s.waitForEmptyBacklog()
	assert.Equal(t, "2", s.queryValue(total))
}

func TestALaterFormatIsRefusedUntouched(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	require.NoError(t, os.MkdirAll(s.path("data/log"), 0o700))
	s.writeFile("data/format", strings.Repeat("headgate data format 3\n", 2))
	for _, command := range []string{"run", "status", "log verify", "log repair --yes", "drain"} {
		assert.Contains(t, s.mustFail(strings.Fields(command)...), "has format version 3, and this release reads 2", command)
	}
	names, _ := fs.Glob(os.DirFS(s.path("data")), "*")
	assert.Equal(t, []string{"format", "log"}, names)

	s.writeFile("data/format", "headgate data format 3\nheadgate data format 2\n") // a flipped bit
	s.start()
}

func TestAnEventThatARepairDiscardedCanBeSentAgainWithItsKey(t *testing.T) {
	s := newTestGateway(t, saveAndCount)
	send := func(k string) {
		require.Equal(t, http.StatusCreated, s.sendRequest(http.MethodPost, s.listen+"/in", `{"k":"`+k+`"}`, "Idempotency-Key", k))
	}
	s.start()
	s.mustRun("pause", "t")
	send("damaged")
	send("sound")
	s.stop()
	s.flipBit("data/log/*/*.sst", "damaged")
	s.mustRun("log", "repair", "--yes")
	s.start()
	send("damaged")
	send("sound")
	s.mustRun("resume", "t")
	s.waitForValue("SELECT group_concat(key || value ORDER BY key) FROM totals", "damaged1,sound1")
}
