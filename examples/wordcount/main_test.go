package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/headgatetest"
)

func TestEveryWordIsCountedOnceAcrossARestart(t *testing.T) {
	ticks := make(chan time.Time)
	g := headgatetest.Start(t, newApp(ticks))
	for _, expected := range []int64{500, 1000} {
		for range 500 {
			ticks <- time.Now()
		}
		g.AwaitEntries(expected)
		rows := g.Rows("SELECT sum(count) AS total, count(*) AS words FROM words")
		require.Equal(t, expected, rows[0]["total"])
		assert.EqualValues(t, len(vocabulary), rows[0]["words"])
		g.Restart()
	}
}
