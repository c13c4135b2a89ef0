package bolts_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// keySpellings lists the JSON values that are each key.
var keySpellings = [][]string{
	{`"42"`, `42`, `42.0`, `4.2e1`}, {`"7"`, `7`}, {`"007"`}, {`"2.1"`, `2.1`, `2.10`}, {`"2.10"`}, {`"-3"`, `-3`}, {`"true"`, `true`},
	{`"1234567890123456"`, `1234567890123456`, `1234567890123456.0`}, {`"123456789012345678901234567890"`, `123456789012345678901234567890`},
	{`"ada"`}, {`"Ada"`},
}

func TestEveryBoltAgreesWithOneModelOfValues(t *testing.T) {
	const topology = `bolts:
  sales:  {use: map, from: orders, with: {set: {cost: line.price * line.qty}}}
  count:  {use: count, from: orders, with: {table: counts, key: shop, names: shop}}
  window: {use: window, from: sales, with: {key: shop, time: at, size: 24h, values: {total: sum(cost)}}}
  dedupe: {use: dedupe, from: orders, with: {key: shop}}
  join:   {use: join, from: [orders, shops], with: {key: shop, latest: shops}}
  lookup: {use: lookup, from: orders, with: {table: shops, key: shop, select: [city], miss: keep}}
  save_shops:  {use: write, from: shops, with: {table: shops, key: shop}}
  save_window: {use: write, from: window, with: {table: totals, key: [shop, start]}}
  save_dedupe: {use: write, from: dedupe, with: {table: firsts, key: n, columns: {n: n, shop: shop}}}
  save_join:   {use: write, from: join, with: {table: joined, key: n, columns: {n: left.n, city: right.city}}}
  save_lookup: {use: write, from: lookup, with: {table: found, key: n, columns: {n: n, city: city}}}
`
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			spellKey := func(index int) string { return keySpellings[index][random.IntN(len(keySpellings[index]))] }
			spellName := func(name string) string {
				return []string{name, strings.ToUpper(name), strings.ToUpper(name[:1]) + name[1:]}[random.IntN(3)]
			}
			g := startFromFiles(t, t.TempDir(), orderRoute+"  - {path: /shops, handler: json, stream: shops}\n", topology)
			for _, index := range random.Perm(len(keySpellings))[1:] {
				g.Post("/shops", fmt.Sprintf(`{%q:%s,%q:"city %d"}`, spellName("shop"), spellKey(index), spellName("city"), index))
			}
			knownShops := queryPairs(g, "shop", "city", "shops")
			require.Len(t, knownShops, len(keySpellings)-1)

			counts, totals := map[string]int{}, map[string]*big.Rat{}
			firsts, joined, found := map[string]string{}, map[string]string{}, map[string]string{}
			var orders []string
			for n := range 200 {
				index, cents, quantity := random.IntN(len(keySpellings)), random.Int64N(5000), 1+random.Int64N(9)
				orders = append(orders, fmt.Sprintf(`{%q:%d,%q:%s,%q:"2020-01-02T00:00:00Z",%q:{%q:%d.%02d,%q:%d}}`, spellName("n"), n, spellName("shop"), spellKey(index),
					spellName("at"), spellName("line"), spellName("price"), cents/100, cents%100, spellName("qty"), quantity))
				shop, id := strings.Trim(keySpellings[index][0], `"`), fmt.Sprint(n)
				if counts[shop]++; counts[shop] == 1 {
					firsts[id], totals[shop] = id, new(big.Rat)
				}
				totals[shop].Add(totals[shop], big.NewRat(cents*quantity, 100))
				if found[id] = "none"; knownShops[shop] != "" {
					joined[id], found[id] = fmt.Sprint("city ", index), fmt.Sprint("city ", index)
				}
			}
			g.Post("/orders", "["+strings.Join(orders[:100], ",")+"]")
			g.Restart()
			g.Post("/orders", "["+strings.Join(orders[100:], ",")+"]")
			assert.Equal(t, firsts, queryPairs(g, "n", "n", "firsts"))
			assert.Equal(t, joined, queryPairs(g, "n", "city", "joined"))
			assert.Equal(t, found, queryPairs(g, "n", "coalesce(city, 'none')", "found"))
			actualCounts := queryPairs(g, "key", "sum(value)", "counts GROUP BY key")

			g.Post("/orders", `{"n":-1,"shop":"later","at":"2020-01-09T00:00:00Z"}`)
			actualTotals := queryPairs(g, "shop", "total", "totals")
			require.Len(t, actualCounts, len(counts))
			require.Len(t, actualTotals, len(totals))
			for shop, total := range totals {
				actual, _ := new(big.Rat).SetString(actualTotals[shop])
				assert.Equal(t, total.String(), actual.String(), shop)
				assert.Equal(t, fmt.Sprint(counts[shop]), actualCounts[shop], shop)
			}
			assert.Empty(t, g.DeadLetters())
		})
	}
}
