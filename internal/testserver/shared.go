package testserver

import (
	"context"
	"os"
	"sync"
	"testing"
)

// SharedCassandra is one node for all the tests of a package. It starts when the first of them
// asks for it; TestMain closes it. The zero value is ready to use.
type SharedCassandra struct {
	// Secure and Settings are those of [CassandraConfig].
	Secure   bool
	Settings string

	shared[*Cassandra]
}

// Node returns the running node, or ends the test as [Require] does. A test that stops the node starts it again.
func (s *SharedCassandra) Node(t testing.TB) *Cassandra {
	t.Helper()
	return s.get(t, func(dir string, fastStart bool) (*Cassandra, error) {
		return StartCassandra(context.Background(), CassandraConfig{Dir: dir, FastStart: fastStart, Secure: s.Secure, Settings: s.Settings})
	})
}

// SharedKafka is one broker for all the tests of a package, like [SharedCassandra]. The broker also has a secure port.
type SharedKafka struct{ shared[*Kafka] }

// Broker returns the running broker, or ends the test as [Require] does. A test that stops it starts it again.
func (s *SharedKafka) Broker(t testing.TB) *Kafka {
	t.Helper()
	return s.get(t, func(dir string, fastStart bool) (*Kafka, error) {
		return StartKafka(context.Background(), KafkaConfig{Dir: dir, FastStart: fastStart, Secure: true})
	})
}

type shared[S interface{ Kill() }] struct {
	once   sync.Once
	dir    string
	server S
	err    error
}

func (s *shared[S]) get(t testing.TB, start func(dir string, fastStart bool) (S, error)) S {
	t.Helper()
	SkipIfShort(t)
	s.once.Do(func() {
		if s.dir, s.err = os.MkdirTemp("", "headgate-server-"); s.err == nil {
			_, benchmark := t.(*testing.B)
			s.server, s.err = start(s.dir, !benchmark)
		}
	})
	Require(t, s.err)
	return s.server
}

// Close kills the server, if one was started, and removes its data.
func (s *shared[S]) Close() {
	if s.dir != "" && s.err == nil {
		s.server.Kill()
	}
	os.RemoveAll(s.dir)
}
