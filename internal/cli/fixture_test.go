package cli_test

import (
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The fixture was written by the release of format 1, and must never be regenerated. It has day 1's window in the outbox, a
// timer for day 2, a dead letter with the key "bad", and a backlog of one entry in a segment that a crash left open.
const fixture = "testdata/format-1"

const fixtureTopology = `bolts:
  check: {use: picky, from: in}
  tally: {use: count, from: check, with: {table: totals, key: k, names: k}}
  pane:  {use: window, from: check, with: {key: k, time: at, size: 24h, values: {n: count()}}}
  valve: {use: valve, from: pane}
  save:  {use: write, from: valve, with: {table: panes, key: [k, start]}}
`

func formatEventOnDay(k string, day int) string {
	return fmt.Sprintf(`{"k":%q,"at":%q}`, k, time.Date(2020, 1, day, 12, 0, 0, 0, time.UTC).Format(time.RFC3339))
}

func TestADirectoryOfFormat1OpensWhole(t *testing.T) {
	s := newTestGateway(t, fixtureTopology)
	s.writeFile("headgate.yaml", inRoute+"retain: 876000h\n")
	s.app.Bolt("picky", newFailingBolt(new(atomic.Bool)))
	s.app.Bolt("valve", newFailingBolt(new(atomic.Bool)))
	require.NoError(t, os.CopyFS(s.path("data"), os.DirFS(fixture)))
	assert.Equal(t, "5 of the log's 5 entries are readable\n", s.mustRun("log", "verify"))
	s.start()
	status := s.getStatus()
	assert.Equal(t, []any{"paused", uint64(1), int64(1)}, []any{status.State, status.Backlog, status.DeadLetters})
	const panes = "SELECT group_concat(k || substr(start, 10, 1) || '=' || n, ' ') FROM (SELECT * FROM panes ORDER BY k, start)"
	s.mustRun("resume", "t")
	s.waitForValue(panes, "a1=2")
	s.mustRun("dead", "redrive")
	s.waitForValue(total, "5")
	s.post(formatEventOnDay("c", 3))
	s.waitForValue(panes, "a1=2 a2=1 b2=1 bad2=1")
}

// numberKeyFixture was also written by the release of format 1. Its state has these orders of 2 January 2020, as key,
// amount and user: 7 1000 a, "42" 10 a, 42 1 a, 42 100 b and 9 9000 a. It also has a payment with the key "9".
const numberKeyFixture = "testdata/format-1-number-keys"

const numberKeyTopology = `bolts:
  orders:   {use: filter, from: in, with: {where: kind == "order"}}
  payments: {use: filter, from: in, with: {where: kind == "payment"}}
  days:     {use: window, from: orders, with: {key: k, time: at, size: 48h, slide: 24h, values: {total: sum(v), users: distinct(user)}}}
  visits:   {use: window, from: orders, with: {key: k, time: at, gap: 24h, values: {total: sum(v)}}}
  first:    {use: dedupe, from: orders, with: {key: k, for: 876000h}}
  paid:     {use: join, from: [orders, payments], with: {key: k, time: at, within: 24h, kind: left}}
  latest:   {use: join, from: [payments, orders], with: {key: k, time: at, latest: orders}}
  save_days:   {use: write, from: days, with: {table: days, key: [k, start]}}
  save_visits: {use: write, from: visits, with: {table: visits, key: [k, start]}}
  save_first:  {use: write, from: first, with: {table: firsts, key: v}}
  save_paid:   {use: write, from: paid, with: {table: paid, key: v, columns: {v: left.v, paid: right != null}}}
  save_latest: {use: write, from: latest, with: {table: latest, key: v, columns: {v: right.v}}}
`

func TestStateOfFormat1IsFoundByEitherSpellingOfItsKey(t *testing.T) {
	s := newTestGateway(t, numberKeyTopology)
	s.writeFile("headgate.yaml", inRoute+"retain: 876000h\n")
	require.NoError(t, os.CopyFS(s.path("data"), os.DirFS(numberKeyFixture)))
	s.start()
	s.post(`[{"kind":"payment","k":"7","at":"2020-01-02T05:00:00Z"}, {"kind":"payment","k":42,"at":"2020-01-02T05:00:00Z"},
		{"kind":"order","k":"7","v":2000,"user":"a","at":"2020-01-02T06:00:00Z"},
		{"kind":"order","k":42,"v":3,"user":"b","at":"2020-01-02T06:00:00Z"},
		{"kind":"order","k":"z","v":0,"at":"2020-01-20T00:00:00Z"}]`)
	listValues := func(column, table string) string {
		return fmt.Sprintf("SELECT group_concat(x, ' ') FROM (SELECT %s AS x FROM %s ORDER BY x)", column, table)
	}
	s.waitForValue(listValues("k || '=' || total || '/' || users", "days"), "42=114/2 42=114/2 7=3000/1 7=3000/1 9=9000/1 9=9000/1")
	s.waitForValue(listValues("k || '=' || total", "visits"), "42=101 42=13 7=3000 9=9000") // open sessions are not merged
	s.waitForValue(listValues("v", "firsts"), "0 1 10 1000 9000")
	s.waitForValue(listValues("v", "paid WHERE paid"), "1 3 10 100 1000 2000 9000")
	s.waitForValue(listValues("v", "latest"), "100 1000")
	assert.Zero(t, s.getStatus().DeadLetters)
}
