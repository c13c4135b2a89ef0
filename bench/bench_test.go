package main

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestActivitiesAreValidDistinctAndRepeatable(t *testing.T) {
	events := generateActivities(1, distinctEvents)
	for _, event := range events {
		require.True(t, len(event) == activitySize && json.Valid([]byte(event)), event)
	}
	assert.Equal(t, events[:10], generateActivities(1, 10))
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(events))), distinctEvents)
}

func TestARoundWithAnyRefusalFails(t *testing.T) {
	result, err := parseWrk("Running\nresult 500 2000000 1500 0 0\n", load{100, 16})
	require.NoError(t, err)
	assert.Equal(t, throughput{rate: 25_000, p99: 1.5, requests: 500}, result)
	for _, stdout := range []string{"\nresult 500 2000000 1500 1 0\n", "\nresult 500 2000000 1500 0 1\n", "\nresult 0 2000000 0 0 0\n", "no script"} {
		_, err := parseWrk(stdout, load{1, 1})
		assert.Error(t, err, stdout)
	}
}

func TestTargetsAreJudgedOnMediansAndWorstRounds(t *testing.T) {
	at := func(rate, memory float64) round { return round{throughput: throughput{rate: rate}, memory: memory} }
	var v targetReport
	results{headgate: {at(900, 100), at(140, 301), at(10, 100)}, redis: {at(90, 0), at(110, 0)}}.checkTargets(&v, load{100, 16})
	require.Len(t, v.rows, 3)
	assert.Equal(t, []string{"1.40x", "at least 1.50x", "**missed**"}, v.rows[0][1:])
	assert.Equal(t, []string{"301 MiB", "at most 300 MiB", "**missed**"}, v.rows[1][1:])
	assert.Equal(t, "met", v.rows[2][3])
}
