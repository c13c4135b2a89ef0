package kafka

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/headgate/pipeline"
)

func TestAMissingTopicIsCreatedAndAnExistingOneIsLeftAsItIs(t *testing.T) {
	c, topic := testCluster(t), newTopicName()
	client := testClient(t, c)
	for _, asked := range []int32{3, 5} {
		partitions, err := ensureTopic(t.Context(), c, client, topic, asked, map[string]*string{"cleanup.policy": new("compact")})
		require.NoError(t, err)
		assert.EqualValues(t, 3, partitions)
	}
	described, err := kadm.NewClient(client).DescribeTopicConfigs(t.Context(), topic)
	require.NoError(t, err)
	configs := map[string]string{}
	for _, config := range described[0].Configs {
		configs[config.Key] = config.MaybeValue()
	}
	assert.Equal(t, "compact", configs["cleanup.policy"])
	assert.Equal(t, "1", configs["min.insync.replicas"])
}

func TestAMissingTopicIsAnOutageWhereNoneMayBeCreated(t *testing.T) {
	c := testCluster(t)
	c.NoCreate = true
	_, err := ensureTopic(t.Context(), c, testClient(t, c), newTopicName(), 1, nil)
	require.ErrorContains(t, err, "the topic does not exist, and the cluster has `create: false`")
	assert.True(t, pipeline.IsOutage(err))
}
