package sqlite

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/memlog"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/internal/contract"
)

func openTemp(t testing.TB) *Store {
	store, err := Open(filepath.Join(t.TempDir(), "results.db"), Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

// openOtherClient returns a function that runs statements on a connection of its own.
func openOtherClient(t *testing.T, store *Store) func(string) {
	db, err := sql.Open("sqlite", store.path+"?_busy_timeout=10000")
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	return func(statement string) {
		_, err := db.Exec(statement)
		require.NoError(t, err)
	}
}

func TestContract(t *testing.T) {
	contract.Run(t, func(t *testing.T) contract.Database {
		store := openTemp(t)
		return contract.Database{Store: store, Exec: openOtherClient(t, store)}
	})
}

func TestOtherReadersSeeTimesAndIDsAsTextThatSorts(t *testing.T) {
	store := openTemp(t)
	contract.Start(t, store, contract.WriteActivities("activities"), contract.Activities).Store(
		`{"actor":"a","verb":"v","published":"2026-01-02T05:04:05+02:00","body":{}}`)

	assert.Equal(t, []string{"id,actor,verb,object,target,published,received,body,_version"},
		contract.QueryLines(t, store, `SELECT group_concat(name) FROM pragma_table_info('activities')`))
	assert.Equal(t, [][]any{{"2026-01-02T03:04:05.000000000Z", memlog.EntryID(1).String()}},
		contract.QueryRows(t, store, `SELECT +published, +id FROM activities WHERE published BETWEEN '2026' AND '2027'`))
}

func TestACommitIsSyncedToAPrivateFile(t *testing.T) {
	store, err := Open(filepath.Join(t.TempDir(), "odd ?#%20", "results.db"), Options{})
	require.NoError(t, err)
	defer store.Close()
	contract.Start(t, store, sinks.Write("t", "id")).Store(`{"id":1}`)

	var synchronous int
	require.NoError(t, store.writer.QueryRow("PRAGMA synchronous").Scan(&synchronous))
	assert.Equal(t, 2, synchronous, "FULL")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		info, err := os.Stat(store.path + suffix)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	}
}

func TestAnUnwritableFileIsAnOutage(t *testing.T) {
	onWriter := func(t *testing.T, store *Store, pragma string) {
		_, err := store.writer.Exec(pragma)
		require.NoError(t, err)
	}
	for expected, disable := range map[string]func(*testing.T, *Store) (repair func()){
		"locked": func(t *testing.T, store *Store) func() {
			exec := openOtherClient(t, store)
			exec("BEGIN IMMEDIATE")
			return func() { exec("COMMIT") }
		},
		"full": func(t *testing.T, store *Store) func() {
			onWriter(t, store, "PRAGMA max_page_count = 1")
			return func() { onWriter(t, store, "PRAGMA max_page_count = 1000000") }
		},
		"readonly": func(t *testing.T, store *Store) func() {
			// Root ignores file modes, so make the connection itself read-only.
			onWriter(t, store, "PRAGMA query_only = 1")
			return func() {}
		},
		"removed": func(t *testing.T, store *Store) func() {
			require.NoError(t, os.Rename(store.path, store.path+".away"))
			return func() { require.NoError(t, os.Rename(store.path+".away", store.path)) }
		},
	} {
		t.Run(expected, func(t *testing.T) {
			store := openTemp(t)
			fixture := contract.Start(t, store, sinks.Write("t", "id"))
			fixture.Store(`{"id":1,"s":"x"}`)
			repair := disable(t, store)
			assert.Contains(t, fixture.SendUntilOutage(`{"id":2,"s":"`+strings.Repeat("x", 1<<16)+`"}`), expected)
			repair()
			fixture.Store()
			assert.Equal(t, []string{"1", "2"}, contract.QueryLines(t, store, "SELECT id FROM t"))
		})
	}
}

func TestAConstraintViolationIsOneDeadLetter(t *testing.T) {
	store := openTemp(t)
	openOtherClient(t, store)(`
		CREATE TABLE t (serial INTEGER PRIMARY KEY, id TEXT UNIQUE, mail TEXT UNIQUE ON CONFLICT REPLACE,
			n NUMERIC CHECK (n > 0), state TEXT NOT NULL DEFAULT 'new');
		CREATE TRIGGER veto BEFORE INSERT ON t WHEN new.n = 13 BEGIN SELECT RAISE(ROLLBACK, 'unlucky'); END`)

	dead := contract.StartSplit(t, store, sinks.Write("t", "id")).Send(`[{"id":"a","mail":"m","n":1}, {"id":"b","n":0}, {"id":"c","mail":"m"},
		{"id":"d","n":13}, {"id":"e","n":2}, {"id":"e","n":-2}, {"id":"f","n":0.1234567890123456789}, {"id":"g"}]`)

	assert.Len(t, dead, 5)
	for _, expected := range []string{"CHECK constraint", "UNIQUE constraint", "unlucky", "would lose digits"} {
		assert.Contains(t, strings.Join(dead, "\n"), expected)
	}
	assert.Equal(t, []string{"a|1|new", "e|2|new", "g|null|new"}, contract.QueryLines(t, store, "SELECT id, n, state FROM t ORDER BY id"))
}

func TestAVersionColumnGuardsAnExistingTable(t *testing.T) {
	store := openTemp(t)
	openOtherClient(t, store)(`CREATE TABLE t (id TEXT PRIMARY KEY, s TEXT, _version INTEGER); INSERT INTO t VALUES ('a', 'theirs', NULL)`)
	contract.Start(t, store, sinks.Write("t", "id")).Store(`{"id":"a","s":"old"}`, `{"id":"a","s":"new"}`)
	contract.Start(t, store, sinks.Write("t", "id")).Store(`{"id":"a","s":"old"}`)
	assert.Equal(t, []string{"new"}, contract.QueryLines(t, store, "SELECT s FROM t"))
}

func TestAReplayUndoesNothingInATableWithNoVersions(t *testing.T) {
	store := openTemp(t)
	openOtherClient(t, store)(`CREATE TABLE t (mail TEXT COLLATE NOCASE, n INTEGER, s TEXT NOT NULL, _expires INTEGER, PRIMARY KEY (mail, n)) WITHOUT ROWID`)
	bolt := sinks.Write("t", "mail", "n").For(20 * 365 * 24 * time.Hour)
	fixture := contract.Start(t, store, bolt)
	fixture.Store(`{"mail":"A@b","n":1,"s":"old"}`)
	fixture.Store(`{"mail":"a@B","n":"1","s":"new"}`)
	openOtherClient(t, store)(`UPDATE t SET _expires = 9999999999`)
	contract.Start(t, store, bolt).Store(`{"mail":"A@b","n":1,"s":"old"}`)
	assert.Equal(t, []string{"new|9999999999"}, contract.QueryLines(t, store, "SELECT s, _expires FROM t"))
}

func TestTheVersionsOfDeletedRowsArePruned(t *testing.T) {
	store := openTemp(t)
	exec := openOtherClient(t, store)
	exec(`CREATE TABLE t (id INTEGER PRIMARY KEY)`)
	fixture := contract.Start(t, store, sinks.Write("t", "id"))
	fixture.Store(`{"id":1}`, `{"id":2}`)
	exec(`DELETE FROM t`)
	fixture.Store(`{"id":3}`)
	assert.Equal(t, []string{"3"}, contract.QueryLines(t, store, `SELECT id FROM "headgate_versions of t (id)"`))
}

func TestAReaderWorksBesideAWriterAndMakesNoFile(t *testing.T) {
	store := openTemp(t)
	contract.Start(t, store, sinks.Write("t", "id")).Store(`{"id":1}`)
	openOtherClient(t, store)("BEGIN IMMEDIATE")
	reader, err := Open(store.path, Options{ReadOnly: true})
	require.NoError(t, err)
	defer reader.Close()
	assert.Equal(t, []string{"1"}, contract.QueryLines(t, reader, "SELECT id FROM t"))

	missing := filepath.Join(t.TempDir(), "missing.db")
	_, err = Open(missing, Options{ReadOnly: true})
	assert.ErrorIs(t, err, os.ErrNotExist)
	for _, statement := range []string{"VACUUM INTO '" + missing + "'", "ATTACH 'file:" + missing + "?mode=rwc' AS other"} {
		assert.Error(t, reader.Query(t.Context(), "PRAGMA query_only = 0; "+statement, nil))
	}
	assert.NoFileExists(t, missing)
}

func TestOpenRefusesWhatIsNotADatabase(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.txt")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("not a database\n", 100)), 0o600))
	_, err := Open(path, Options{})
	assert.ErrorContains(t, err, "not a database")
	_, err = Open(t.TempDir(), Options{})
	assert.Error(t, err)
}

func BenchmarkWrite(b *testing.B) { contract.Benchmark(b, openTemp(b), 1000) }
