package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const activitySize = 233

// generateActivities returns n activities of activitySize bytes. They vary like real events, because the log
// compresses, and identical events would inflate the results.
func generateActivities(seed uint64, n int) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	verbs := []string{"view", "click", "like", "share", "follow", "purchase"}
	published := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
	events := make([]string, n)
	for i := range events {
		published = published.Add(time.Duration(random.IntN(2000)) * time.Millisecond)
		start := fmt.Sprintf(`{"actor":"user:%d","verb":%q,"object":"product:%d","target":"shop:%d","published":%q,`+
			`"context":{"ip":"10.%d.%d.%d","amount":%d.%02d,"page":"/p/%d","session":"`,
			random.IntN(1e6), verbs[random.IntN(len(verbs))], random.IntN(1e7), random.IntN(1e4), published.Format("2006-01-02T15:04:05.000Z"),
			random.IntN(256), random.IntN(256), random.IntN(256), random.IntN(500), random.IntN(100), random.IntN(1e5))
		session := fmt.Sprintf("%016x%016x%016x%016x", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
		const end = `"}}`
		events[i] = start + session[:activitySize-len(start)-len(end)] + end
	}
	return events
}

// joinLines puts one event on each line.
func joinLines(events []string) string { return strings.Join(events, "\n") }
