// Command server runs one node of Apache Cassandra, or one broker of Apache Kafka, on loopback until it is interrupted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"example.com/headgate/internal/testserver"
)

// server is a kind of server. Its start also returns how to use it.
type server struct {
	title string
	port  int
	start func(ctx context.Context, dir string, port int) (_ *testserver.Process, usage string, _ error)
}

var servers = map[string]server{
	"cassandra": {"Cassandra", 9042, func(ctx context.Context, dir string, port int) (*testserver.Process, string, error) {
		node, err := testserver.StartCassandra(ctx, testserver.CassandraConfig{Dir: dir, Port: port})
		if err != nil {
			return nil, "", err
		}
		return node.Process, "In another terminal:\n\n  gateway run --store " + node.URL("headgate"), nil
	}},
	"kafka": {"Kafka", 9092, func(ctx context.Context, dir string, port int) (*testserver.Process, string, error) {
		broker, err := testserver.StartKafka(ctx, testserver.KafkaConfig{Dir: dir, Port: port})
		if err != nil {
			return nil, "", err
		}
		return broker.Process, fmt.Sprintf("In headgate.yaml:\n\n  kafka: {default: {brokers: [%q]}}", broker.Addr()), nil
	}},
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 || servers[args[0]].start == nil {
		return errors.New("usage: server cassandra|kafka [-data DIR] [-port PORT]")
	}
	s, flags := servers[args[0]], flag.NewFlagSet(args[0], flag.ExitOnError)
	dir := flags.String("data", ".cache/"+args[0], "the `directory` for the server's data and log")
	port := flags.Int("port", s.port, "the loopback `port` for clients; 0 picks a free one")
	_ = flags.Parse(args[1:]) // it exits on an error
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	fmt.Fprintf(os.Stderr, "Starting Apache %s in %s. The first run downloads it with Maven.\n", s.title, *dir)
	process, usage, err := s.start(ctx, *dir, *port)
	if err != nil {
		return err
	}
	fmt.Printf("%s is ready; Ctrl-C stops it. %s\n\n", s.title, usage)

	select {
	case <-process.Exited():
		return fmt.Errorf("%s exited with status %d; its log ends:\n%s", s.title, process.ExitCode(), process.LogTail())
	case <-ctx.Done():
		stop() // a second Ctrl-C ends us, and so the server, at once
		process.Shutdown()
		return nil
	}
}
