package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"example.com/headgate/internal/retry"
)

// retryTransient calls attempt every 20 ms while its error is a retriable Kafka error or one of alsoRetriable, until
// ctx ends. It returns the last error.
func retryTransient(ctx context.Context, attempt func() error, alsoRetriable ...error) error {
	for {
		err := attempt()
		if !kerr.IsRetriable(err) && !slices.ContainsFunc(alsoRetriable, func(kind error) bool { return errors.Is(err, kind) }) {
			return err
		}
		if !retry.Sleep(ctx, 20*time.Millisecond) {
			return err
		}
	}
}
