package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

const callsSettings = `  - {path: /words, method: post, handler: query, stream: texts}
consumers: {bench: {from: in, token: a-token-for-the-benchmark}}
`

const wordsQuery = `bolts:
  split: {use: split, from: texts, with: {list: 'split(text, " ")', as: word}}
  total: {use: gather, from: split, with: {values: {words: count(), different: distinct(word)}}}
`

// runCalls times the routes that store nothing: a consumer's, and a query's.
func runCalls(ctx context.Context, b *bench) error {
	return b.withTempDir(func(dir string) error { return timeCalls(ctx, b, dir) })
}

func timeCalls(ctx context.Context, b *bench, dir string) error {
	if err := writeFiles(dir, map[string]string{"topologies/words.yaml": wordsQuery}); err != nil {
		return err
	}
	g, err := startWithRoute(ctx, b, dir, "in", callsSettings, "bolts: {drop: {use: discard, from: in}}")
	if err != nil {
		return err
	}
	defer g.Kill()
	printTableHeader("Consumers and queries: one round each", "what", "a second")
	for _, c := range []struct{ batch, entries int }{{1, 5_000}, {100, 200_000}, {1000, 200_000}} {
		if err := g.post(ctx, "/in", generateActivities(b.seed, c.entries), load{rowsBatch, rowsSenders}); err != nil {
			return err
		}
		startTime := time.Now()
		if err := g.consume(ctx, c.batch, c.entries); err != nil {
			return err
		}
		printRow(fmt.Sprintf("entries that one client opens and acks, %s at a time", formatInteger(float64(c.batch))), formatInteger(float64(c.entries)/time.Since(startTime).Seconds()))
	}
	var queries []string
	for _, line := range newCorpus(b.seed, 10_000).lines {
		queries = append(queries, `{"text":"`+line+`"}`)
	}
	w, err := newWrk(b, queries)
	if err != nil {
		return err
	}
	w.seconds = min(b.seconds, handlerSeconds)
	result, err := w.run(ctx, g.ingest+"/words", load{1, 16})
	if err == nil {
		printRow("queries that split and count a line of words, on 16 connections", formatInteger(result.rate))
	}
	return err
}

// consume leases and acks the given number of entries, batch at a time.
func (g *gateway) consume(ctx context.Context, batch, entries int) error {
	callConsumer := func(request, body string) (string, error) {
		return sendRequest(ctx, http.MethodPost, g.ingest+"/consumers/bench/"+request, body, "Authorization", "Bearer a-token-for-the-benchmark")
	}
	for entries > 0 {
		var opened struct{ Entries []struct{ ID string } }
		reply, err := callConsumer("open", fmt.Sprintf(`{"client":"bench","max":%d,"wait":10}`, batch))
		if err == nil {
			err = json.Unmarshal([]byte(reply), &opened)
		}
		if err != nil || len(opened.Entries) == 0 {
			return fmt.Errorf("%d entries never came: %w", entries, err)
		}
		var ids []string
		for _, e := range opened.Entries {
			ids = append(ids, e.ID)
		}
		body, _ := json.Marshal(map[string]any{"ids": ids}) // text always encodes
		if _, err := callConsumer("ack", string(body)); err != nil {
			return err
		}
		entries -= len(ids)
	}
	return nil
}
