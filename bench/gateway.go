package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"example.com/headgate/internal/testserver"
)

// startTimeout is how long a system has to come up.
const startTimeout = 30 * time.Second

// gateway is a running gateway binary, with default settings.
type gateway struct {
	*testserver.Process
	binary, dir   string
	ingest, admin string        // URLs
	ready         time.Duration // how long its start took
}

// startGateway runs the binary in dir, with these configuration files by path, and any more flags.
func startGateway(ctx context.Context, b *bench, dir string, files map[string]string, flags ...string) (g *gateway, err error) {
	g = &gateway{binary: b.gateway, dir: dir}
	if g.binary == "" {
		if g.binary, err = b.build(ctx, "..", "./cmd/gateway"); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(writeFiles(dir, map[string]string{"headgate.yaml": ""}), writeFiles(dir, files)); err != nil {
		return nil, err
	}
	addresses, err := findFreeAddresses(2)
	if err != nil {
		return nil, err
	}
	g.ingest, g.admin = "http://"+addresses[0], "http://"+addresses[1]

	// The shell writes its pid to a file, and then execs the gateway under the same pid.
	args := []string{"-c", `echo $$ >"$0"; exec "$@"`, filepath.Join(dir, "pid"), g.binary, "run", "--listen", addresses[0], "--admin", addresses[1]}
	args = append(append(args, g.getPathFlags()...), flags...)
	startTime := time.Now()
	g.Process, err = startAndWait(ctx, filepath.Join(dir, "gateway.log"), "/bin/sh", args, func() error {
		_, err := sendRequest(ctx, http.MethodGet, g.ingest+"/readyz", "")
		return err
	})
	g.ready = time.Since(startTime)
	return g, err
}

// startWithRoute runs the binary with one route for any JSON, whose path, stream and topology are all called name.
// settings is appended to headgate.yaml directly after the route, so it may start with more keys of the route.
func startWithRoute(ctx context.Context, b *bench, dir, name, settings, topology string) (*gateway, error) {
	return startGateway(ctx, b, dir, map[string]string{
		"headgate.yaml":                fmt.Sprintf("routes:\n  - path: /%s\n    handler: json\n    stream: %[1]s\n%s", name, settings),
		"topologies/" + name + ".yaml": topology,
	})
}

// query returns what `gateway query` prints.
func (g *gateway) query(ctx context.Context, statement string, flags ...string) (string, error) {
	return runProgram(ctx, g.binary, slices.Concat([]string{"query"}, g.getPathFlags(), flags, []string{statement})...)
}

// getPathFlags tell a command where this gateway keeps its files.
func (g *gateway) getPathFlags() []string {
	return []string{"--config", filepath.Join(g.dir, "headgate.yaml"), "--data", filepath.Join(g.dir, "data")}
}

// readBacklog returns a topology's backlog in "entries" or "seconds".
func (g *gateway) readBacklog(ctx context.Context, topology, unit string) (float64, error) {
	return g.readMetric(ctx, fmt.Sprintf("headgate_backlog_%s{topology=%q}", unit, topology))
}

// readMetric reads one line of /metrics, by its name and labels.
func (g *gateway) readMetric(ctx context.Context, name string) (float64, error) {
	metrics, err := sendRequest(ctx, http.MethodGet, g.admin+"/metrics", "")
	if err != nil {
		return 0, err
	}
	return parseNumberAfter(name, metrics)
}

// waitForValue polls read for up to a minute, until it returns expected.
func (g *gateway) waitForValue(ctx context.Context, description string, expected int, read func() (float64, error)) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return g.Await(ctx, func() error {
		actual, err := read()
		if err == nil && int(actual) != expected {
			err = fmt.Errorf("%s is %.0f, and should be %d", description, actual, expected)
		}
		return err
	})
}

// readPeakMemory returns the gateway's peak resident memory in MiB.
func (g *gateway) readPeakMemory() (float64, error) {
	text, err := os.ReadFile(filepath.Join(g.dir, "pid"))
	if err != nil {
		return 0, err
	}
	pid, err := parseNumberAfter("", string(text))
	if err != nil {
		return 0, err
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%.0f/status", pid))
	if err != nil {
		return 0, err
	}
	kibibytes, err := parseNumberAfter("VmHWM:", string(status))
	return kibibytes / 1024, err
}

func parseNumberAfter(label, text string) (float64, error) {
	match := regexp.MustCompile(regexp.QuoteMeta(label) + `\s*(\d[\d.e+-]*)`).FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("found no number after %q in %.200q", label, text)
	}
	return strconv.ParseFloat(match[1], 64)
}

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// startAndWait runs a program and waits until ready succeeds.
func startAndWait(ctx context.Context, log, program string, args []string, ready func() error) (*testserver.Process, error) {
	process, err := testserver.StartProcess(log, program, args...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := process.Await(ctx, ready); err != nil {
		process.Kill()
		return nil, err
	}
	return process, nil
}

func findFreeAddresses(n int) (addresses []string, err error) {
	ports, err := testserver.FindFreePorts(n)
	for _, port := range ports {
		addresses = append(addresses, "127.0.0.1:"+strconv.Itoa(port))
	}
	return addresses, err
}
