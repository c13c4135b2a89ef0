package kafka

import (
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/internal/resource"
	"example.com/headgate/internal/testserver"
)

var (
	sharedKafka testserver.SharedKafka
	topicCount  atomic.Int64
)

func TestMain(m *testing.M) {
	code := m.Run()
	sharedKafka.Close()
	os.Exit(code)
}

// testCluster is the shared broker, at its plain port.
func testCluster(t testing.TB) *resource.Cluster {
	return &resource.Cluster{Brokers: []string{sharedKafka.Broker(t).Addr()}}
}

func testClient(t testing.TB, c *resource.Cluster, options ...kgo.Opt) *kgo.Client {
	client, err := newClient(c, slog.New(slog.DiscardHandler), options...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// newTopicName names a topic that no test has used.
func newTopicName() string { return fmt.Sprint("topic-", topicCount.Add(1)) }
