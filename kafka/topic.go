package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/headgate/internal/resource"
	"example.com/headgate/pipeline"
)

const (
	// defaultPartitions can be shared evenly by 1, 2, 3, 4, 6 or 12 workers.
	defaultPartitions = 12
	// Brokers acknowledge before they sync, so only replicas make a record safe.
	replicas, replicasInSync = 3, "2"
	// adminTimeout limits an admin request about a topic.
	adminTimeout = 10 * time.Second
)

var topicName = regexp.MustCompile(`^[\w.-]{1,249}$`)

// checkTopic returns an error if name is not a valid Kafka topic name.
func checkTopic(name string) error {
	if !topicName.MatchString(name) || name == "." || name == ".." {
		return fmt.Errorf("topic %q must be 1 to 249 letters, digits, dots, dashes or underscores", name)
	}
	return nil
}

// ensureTopic returns how many partitions a topic has. One that is missing is created with the given partitions and
// configs. Every error is an outage.
func ensureTopic(ctx context.Context, c *resource.Cluster, client *kgo.Client, name string, partitions int32, configs map[string]*string) (int32, error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	actual, err := describeTopic(ctx, client, name)
	if isUnknownTopic(err) && c.NoCreate {
		err = errors.New("the topic does not exist, and the cluster has `create: false`")
	} else if isUnknownTopic(err) {
		if err = createTopic(ctx, client, name, partitions, actual.brokers, configs); err == nil {
			// The new topic's metadata takes a moment to reach all brokers.
			err = retryTransient(ctx, func() (err error) { actual, err = describeTopic(ctx, client, name); return err })
		}
	}
	if err != nil {
		return 0, newTopicOutageError(name, err)
	}
	return actual.partitions, nil
}

func newTopicOutageError(name string, err error) error {
	return pipeline.Outage(fmt.Errorf("Kafka topic %q: %w", name, addHint(err))) //nolint:staticcheck // Kafka is a proper noun
}

// getTopicConfigs returns a topic's settings, by name. Every error is an outage.
func getTopicConfigs(ctx context.Context, client *kgo.Client, name string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	configs := map[string]string{}
	described, err := kadm.NewClient(client).DescribeTopicConfigs(ctx, name)
	for _, topic := range described {
		for _, config := range topic.Configs {
			configs[config.Key] = config.MaybeValue()
		}
		err = cmp.Or(err, topic.Err)
	}
	if err != nil {
		return nil, newTopicOutageError(name, fmt.Errorf("reading the topic's configuration, which needs the DescribeConfigs permission: %w", err))
	}
	return configs, nil
}

// parseMaxMessageBytes returns the record size limit in a topic's configs, capped at maxBatchBytes.
func parseMaxMessageBytes(configs map[string]string) (int, error) {
	limit, err := strconv.Atoi(configs["max.message.bytes"])
	if err != nil {
		return 0, pipeline.Outage(errors.New("the broker did not return the topic's max.message.bytes"))
	}
	return min(limit, maxBatchBytes), nil
}

// getMaxMessageBytes fetches the record size limit of the topic name.
func getMaxMessageBytes(ctx context.Context, client *kgo.Client, name string) (int, error) {
	configs, err := getTopicConfigs(ctx, client, name)
	if err != nil {
		return 0, err
	}
	return parseMaxMessageBytes(configs)
}

func isUnknownTopic(err error) bool { return errors.Is(err, kerr.UnknownTopicOrPartition) }

// topicDescription is a broker's metadata for one topic.
type topicDescription struct {
	id         pipeline.ID
	partitions int32
	brokers    int // the cluster's broker count, set even if the topic is missing
}

// describeTopic sends a metadata request, because kadm would answer from the client's cache.
func describeTopic(ctx context.Context, client *kgo.Client, name string) (topicDescription, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	reply, err := request.RequestWith(ctx, client)
	if err != nil {
		return topicDescription{}, err
	} else if len(reply.Topics) != 1 {
		return topicDescription{}, errors.New("the broker's metadata response omits the topic")
	}
	t := reply.Topics[0]
	return topicDescription{t.TopicID, int32(len(t.Partitions)), len(reply.Brokers)}, kerr.ErrorForCode(t.ErrorCode)
}

func createTopic(ctx context.Context, client *kgo.Client, name string, partitions int32, brokers int, configs map[string]*string) error {
	all := map[string]*string{}
	if brokers >= replicas {
		all["min.insync.replicas"] = new(replicasInSync)
	}
	maps.Copy(all, configs)
	created, err := kadm.NewClient(client).CreateTopic(ctx, partitions, int16(min(brokers, replicas)), all, name)
	if err == nil || errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	} else if created.ErrMessage != "" {
		err = fmt.Errorf("%w %s", err, created.ErrMessage)
	}
	return fmt.Errorf("creating the topic: %w", err)
}
