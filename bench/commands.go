package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// commandEvents is the usual size of the commands suite's directory. One event in ten is a dead letter.
const commandEvents = 50_000

const commandBolts = `bolts:
  save: {use: write, from: in, with: {table: rows, key: entry, columns: {entry: meta.id}}}
  fail: {use: map, from: in, with: {fields: {n: 'context.amount < 50 ? int(verb) : 0'}}}
`

// commands are in the order in which they run. One that starts with a slash is what the console asks of the admin API.
var commands = []string{
	"check", "status", "/status", "/inspect", "/dead/list", "query SELECT count(*) FROM rows", "dead list", "reload",
	"backup DIR", "replay in --since 1h", "dead redrive", "drain", "dead drop --yes", "log verify", "log dump",
}

// runCommands times what operators do, on a directory of the usual size and on one of ten times that.
func runCommands(ctx context.Context, b *bench) error {
	var columns [][]string
	for _, n := range []int{commandEvents, 10 * commandEvents} {
		column, err := runInTempDir(b, func(dir string) ([]string, error) { return timeCommands(ctx, b, dir, n) })
		if columns = append(columns, column); err != nil {
			return err
		}
	}
	printTableHeader("Commands, and the console's calls: one round each, with a tenth of the events dead letters",
		"command", formatInteger(commandEvents)+" events, ms", formatInteger(10*commandEvents)+" events, ms")
	for i, command := range commands {
		printRow("`"+command+"`", columns[0][i], columns[1][i])
	}
	return nil
}

func timeCommands(ctx context.Context, b *bench, dir string, n int) (times []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, rowsTimeout)
	defer cancel()
	g, err := startWithRoute(ctx, b, dir, "in", "", commandBolts)
	if err != nil {
		return nil, err
	}
	defer g.Kill()
	if err := g.deliverTo(ctx, "/in", "in", generateActivities(b.seed, n), load{rowsBatch, rowsSenders}); err != nil {
		return nil, err
	}
	token, err := os.ReadFile(filepath.Join(dir, "data", "admin.token"))
	for _, command := range commands {
		startTime, words := time.Now(), strings.Fields(strings.Replace(command, "DIR", filepath.Join(dir, "backup"), 1))
		switch statement, isQuery := strings.CutPrefix(command, "query "); {
		case err != nil:
			return nil, err
		case command[0] == '/':
			_, err = sendRequest(ctx, http.MethodPost, g.admin+"/api"+command, "{}", "Authorization", "Bearer "+strings.TrimSpace(string(token)))
		case isQuery:
			_, err = g.query(ctx, statement)
		default:
			_, err = runProgram(ctx, g.binary, slices.Concat(words, g.getPathFlags())...)
		}
		if times = append(times, formatInteger(float64(time.Since(startTime).Milliseconds()))); err != nil {
			err = fmt.Errorf("%s: %w", command, err)
		} else if command == "drain" {
			g.Shutdown() // it is exiting
		}
	}
	return times, err
}
