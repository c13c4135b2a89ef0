// Command bench measures the gateway binary against its peers, on loopback, and prints Markdown tables.
// It runs on Linux, from its own directory. Progress goes to standard error. The exit status is 1 if a round
// fails or a target is missed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// suite is one set of measurements, which prints its own tables.
type suite struct {
	name string
	run  func(ctx context.Context, b *bench) error
}

var suites = []suite{
	{"ingest", runIngest},
	{"flow", runFlow},
	{"rows", runRows},
	{"idle", runIdle},
	{"shapes", runShapes},
	{"commands", runCommands},
	{"calls", runCalls},
	{"cassandra", runCassandra},
	{"wordcount", runWordCount},
	{"bolts", runBolts},
	{"keys", runKeys},
	{"kafka", runKafka},
}

// bench is the settings and the scratch directory that the suites share.
type bench struct {
	gateway, dir                   string
	rounds, seconds, events, lines int
	keys                           int
	seed                           uint64
	suites, loads, systems, stores string
	bolts, kafka, shapes, samples  string
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.gateway, "gateway", "", "the gateway binary (default: build ../cmd/gateway)")
	flag.StringVar(&b.dir, "dir", "/var/tmp", "a directory on the disk to measure")
	flag.IntVar(&b.rounds, "rounds", 3, "rounds for each measurement")
	flag.IntVar(&b.seconds, "seconds", 10, "ingest, flow, idle, keys: the length of a round")
	flag.IntVar(&b.events, "events", 200_000, "rows, bolts: the events in a round; cassandra takes half, and kafka five times as many")
	flag.IntVar(&b.lines, "lines", 400_000, "wordcount: the lines of text in a round")
	flag.IntVar(&b.keys, "keys", 20_000_000, "keys: how many the index starts with")
	flag.Uint64Var(&b.seed, "seed", 1, "picks the events")
	flag.StringVar(&b.suites, "suites", joinNames(suites), "the suites to run")
	flag.StringVar(&b.loads, "loads", joinNames(loads), "ingest: the loads, as EVENTSxCONNECTIONS")
	flag.StringVar(&b.systems, "systems", joinNames(systems), "ingest: the systems")
	flag.StringVar(&b.stores, "stores", joinNames(rowsCases), "rows: the stores")
	flag.StringVar(&b.bolts, "bolts", joinNames(boltCases), "bolts: the bolts")
	flag.StringVar(&b.kafka, "kafka", joinNames(kafkaParts), "kafka: the measurements")
	flag.StringVar(&b.shapes, "shapes", joinNames(shapes), "shapes: the inputs")
	flag.StringVar(&b.samples, "samples", "../../shared/samples/github", "shapes: a directory of webhook payloads, from octokit/webhooks")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx)
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func (b *bench) run(ctx context.Context) error {
	chosen, err := selectByName(suites, b.suites)
	if err != nil {
		return err
	}
	if b.rounds < 1 || b.seconds < 1 || b.lines < 1 || b.events < rowsBatch {
		return fmt.Errorf("-rounds, -seconds and -lines must be at least 1, and -events at least %d", rowsBatch)
	}
	if b.dir, err = makeTempDir(b.dir); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)

	fmt.Printf("Medians of %d rounds on %d cores, which the load generator shares (%s, %s/%s, seed %d).\n",
		b.rounds, runtime.NumCPU(), runtime.Version(), runtime.GOOS, runtime.GOARCH, b.seed)
	var errs []error
	for _, s := range chosen {
		if err := s.run(ctx, b); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s, err))
		}
	}
	return errors.Join(errs...)
}

// makeTempDir creates a directory in parent. It rejects tmpfs, where syncs cost nothing.
func makeTempDir(parent string) (string, error) {
	const tmpfs = 0x01021994
	var fs syscall.Statfs_t
	if err := syscall.Statfs(parent, &fs); err != nil {
		return "", fmt.Errorf("-dir %s: %w", parent, err)
	}
	if fs.Type == tmpfs {
		return "", fmt.Errorf("%s is in memory; name a directory on a disk with -dir", parent)
	}
	parent, err := filepath.Abs(parent)
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "headgate-bench-")
}

// runInTempDir runs one round in a directory of its own, with no writes of an earlier round still pending.
func runInTempDir[T any](b *bench, round func(dir string) (T, error)) (result T, err error) {
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	syscall.Sync()
	return round(dir)
}

// withTempDir is [runInTempDir] for work that returns only an error.
func (b *bench) withTempDir(work func(dir string) error) error {
	_, err := runInTempDir(b, func(dir string) (struct{}, error) { return struct{}{}, work(dir) })
	return err
}

// runInterleaved runs the candidates in turn in each round, and returns each candidate's series. An extra first round,
// which warms up the JVM, is discarded.
func (b *bench) runInterleaved(name string, candidates ...func() (float64, error)) (all []series, err error) {
	rounds := make([][]float64, b.rounds+1)
	for n := range rounds {
		for _, run := range candidates {
			rate, err := run()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			rounds[n] = append(rounds[n], rate)
		}
		log.Printf("%s, round %d: %.0f a second", name, n, rounds[n])
	}
	for i := range candidates {
		all = append(all, collectSeries(rounds[1:], func(rates []float64) float64 { return rates[i] }))
	}
	return all, nil
}

// build compiles the command in pkg, of the module in moduleDir, once.
func (b *bench) build(ctx context.Context, moduleDir, pkg string) (string, error) {
	binary := filepath.Join(b.dir, filepath.Base(pkg))
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	log.Printf("building %s", pkg)
	_, err := runProgram(ctx, "go", "build", "-C", moduleDir, "-o", binary, pkg)
	return binary, err
}

// runProgram runs a program to its end and returns what it printed.
func runProgram(ctx context.Context, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", program, err, stdout, &stderr)
	}
	return string(stdout), nil
}

// checkInstalled checks for a program whose Debian package has the same name.
func checkInstalled(program string) error {
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("%s is not installed; on Debian, run: apt-get install %[1]s", program)
	}
	return nil
}

func (s suite) String() string { return s.name }

func joinNames[T fmt.Stringer](all []T) string {
	var list []string
	for _, item := range all {
		list = append(list, item.String())
	}
	return strings.Join(list, ",")
}

// selectByName returns the items that a flag's comma-separated list names.
func selectByName[T fmt.Stringer](all []T, list string) (chosen []T, err error) {
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(all, func(item T) bool { return item.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("%q is not one of %s", name, joinNames(all))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
