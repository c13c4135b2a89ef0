package sqlite

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/sinks"
	"example.com/headgate/sinks/internal/contract"
)

func TestAFractionComparesAsANumberAndAWholeNumberKeepsItsDigits(t *testing.T) {
	store := openTemp(t)
	openOtherClient(t, store)("CREATE TABLE own (id TEXT PRIMARY KEY, n)")
	for _, table := range []string{"managed", "own"} {
		contract.Start(t, store, sinks.Write(table, "id")).Store(
			`{"id":"small","n":20.30000000000000004}`, `{"id":"large","n":500}`, `{"id":"whole","n":18446744073709551617}`)
		assert.Equal(t, []string{"20.3", "500", "18446744073709551617"}, contract.QueryLines(t, store, "SELECT n FROM "+table+" ORDER BY n"))
		assert.Equal(t, []string{"small"}, contract.QueryLines(t, store, "SELECT id FROM "+table+" WHERE n < 100"))
	}
}

func TestRowsOfAnEarlierReleaseKeepTheirKeys(t *testing.T) {
	store := openTemp(t)
	openOtherClient(t, store)(`CREATE TABLE t ( /* managed by Headgate */ "id", "s" TEXT, _version INTEGER, _cell_versions TEXT, PRIMARY KEY ("id"));
		INSERT INTO t (id, s, _version) VALUES (42, 'old', 1), (2.5, 'old', 1), ('0.1234567890123456789012', 'old', 1), ('18446744073709551617', 'old', 1)`)
	contract.Start(t, store, sinks.Write("t", "id")).Store(
		`{"id":"42","s":"new"}`, `{"id":"2.5","s":"new"}`, `{"id":0.1234567890123456789012,"s":"new"}`, `{"id":18446744073709551617,"s":"new"}`)
	assert.Equal(t, []string{"new|4"}, contract.QueryLines(t, store, "SELECT s, count(*) FROM t GROUP BY s"))
}

func TestAFailedIndexExpressionIsOneDeadLetter(t *testing.T) {
	store := openTemp(t)
	fixture := contract.Start(t, store, sinks.Write("t", "id"))
	fixture.Store(`{"id":1,"body":{"a":1},"other":1}`)
	openOtherClient(t, store)(`CREATE INDEX by_a ON t (json_extract(body, '$.a'))`)
	dead := fixture.Send(`{"id":2,"body":"plain"}`, `{"id":1,"body":"plain"}`, `{"id":3,"body":{"a":3}}`)
	require.Len(t, dead, 2)
	assert.Contains(t, dead[0], "malformed JSON")
	assert.Equal(t, []string{`1|{"a":1}`, `3|{"a":3}`}, contract.QueryLines(t, store, "SELECT id, body FROM t ORDER BY id"))
}

func TestABrokenTriggerIsAnOutage(t *testing.T) {
	store := openTemp(t)
	exec := openOtherClient(t, store)
	exec(`CREATE TABLE t (id TEXT PRIMARY KEY); CREATE TRIGGER copy AFTER INSERT ON t BEGIN INSERT INTO audit VALUES (new.id); END`)
	fixture := contract.Start(t, store, sinks.Write("t", "id"))
	assert.Contains(t, fixture.SendUntilOutage(`{"id":"a"}`), "no such table")
	exec(`CREATE TABLE audit (id TEXT)`)
	fixture.Store()
	assert.Equal(t, []string{"a"}, contract.QueryLines(t, store, "SELECT id FROM audit"))
}

func TestAForeignKeyViolationIsOneDeadLetter(t *testing.T) {
	for _, mode := range []string{"", "DEFERRABLE INITIALLY DEFERRED"} {
		store := openTemp(t)
		openOtherClient(t, store)(`CREATE TABLE shops (id TEXT PRIMARY KEY); INSERT INTO shops VALUES ('north');
			CREATE TABLE t (id INTEGER PRIMARY KEY, shop TEXT REFERENCES shops ` + mode + `)`)
		dead := contract.Start(t, store, sinks.Write("t", "id")).Send(`{"id":1,"shop":"north"}`, `{"id":2,"shop":"south"}`, `{"id":3,"shop":"north"}`)
		require.Len(t, dead, 1, mode)
		assert.Contains(t, dead[0], "FOREIGN KEY")
		assert.Equal(t, []string{"1", "3"}, contract.QueryLines(t, store, "SELECT id FROM t ORDER BY id"))
	}
}
