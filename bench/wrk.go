package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
)

//go:embed wrk.lua
var wrkScript []byte

// load is a traffic pattern: events per request, and connections. Each connection sends its next request as soon as it
// has a response.
type load struct{ events, connections int }

func (l load) String() string { return fmt.Sprintf("%dx%d", l.events, l.connections) }

func (l load) title() string {
	return english.Plural(l.events, "event", "") + " a request, " + english.Plural(l.connections, "connection", "")
}

// wrk sends a list of events over and over.
type wrk struct {
	script, events string // files
	seconds        int
	headers        []string
}

func newWrk(b *bench, events []string) (wrk, error) {
	w := wrk{filepath.Join(b.dir, "wrk.lua"), filepath.Join(b.dir, "events.ndjson"), b.seconds, nil}
	return w, errors.Join(checkInstalled("wrk"), os.WriteFile(w.script, wrkScript, 0o600), os.WriteFile(w.events, []byte(joinLines(events)), 0o600))
}

// throughput is what the senders saw in one round.
type throughput struct {
	rate     float64 // events a second
	p99      float64 // milliseconds
	requests float64
}

func (w wrk) run(ctx context.Context, url string, l load) (throughput, error) {
	args := []string{"-t1", "-c" + strconv.Itoa(l.connections), "-d" + strconv.Itoa(w.seconds), "--timeout", "30s", "-s", w.script}
	for _, header := range w.headers {
		args = append(args, "-H", header)
	}
	stdout, err := runProgram(ctx, "wrk", append(args, url, "--", w.events, strconv.Itoa(l.events))...)
	if err != nil {
		return throughput{}, err
	}
	return parseWrk(stdout, l)
}

func parseWrk(stdout string, l load) (throughput, error) {
	var requests, micros, p99, errorResponses, socketErrors float64
	_, line, _ := strings.Cut(stdout, "\nresult ")
	if _, err := fmt.Sscan(line, &requests, &micros, &p99, &errorResponses, &socketErrors); err != nil {
		return throughput{}, fmt.Errorf("wrk printed no result: %w\n%s", err, stdout)
	}
	if requests == 0 || errorResponses > 0 || socketErrors > 0 {
		return throughput{}, fmt.Errorf("%.0f of %.0f replies were refusals, and there were %.0f socket errors", errorResponses, requests, socketErrors)
	}
	return throughput{rate: requests * float64(l.events) / micros * 1e6, p99: p99 / 1e3, requests: requests}, nil
}

var client = &http.Client{
	Timeout:       30 * time.Second,
	Transport:     &http.Transport{MaxIdleConnsPerHost: 64},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// sendRequest returns the text of a 2xx reply. Any other is an error. Headers are given as name, value.
func sendRequest(ctx context.Context, method, url, body string, headers ...string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %s", method, url, reply.Status, text)
	}
	return string(text), err
}
