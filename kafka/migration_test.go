package kafka

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/value"
)

func TestRecordsReachTheStateThatFormat1SavedUnderANumber(t *testing.T) {
	w := newSpoutFixture(t)
	w.produce(plainRecord("42", `{"k":"42"}`))
	w.process(t.TempDir())

	// Append what format 1 would have committed for a total of 5 under the number 42.
	worker := w.join(t.TempDir(), false)
	_, err := worker.Load()
	require.NoError(t, err)
	var bolt map[string]any
	var saved position
	require.NoError(t, state.GetJSON(worker.cache, state.BoltKey("total"), &bolt))
	require.NoError(t, state.GetJSON(worker.cache, positionKey, &saved))
	delete(bolt, "text_keys")
	saved.Format = 1
	topic, values := worker.stateTopic(), string(itemKind)+state.ValuePrefix("total")
	worker.leave()
	w.produce(
		&kgo.Record{Topic: topic, Key: []byte(values + `"42"` + "\x00")},
		&kgo.Record{Topic: topic, Key: []byte(values + "42\x00"), Value: []byte("\x005")},
		&kgo.Record{Topic: topic, Key: []byte(string(itemKind) + state.BoltKey("total")), Value: value.MustEncode(bolt)},
		&kgo.Record{Topic: topic, Key: []byte{progressKind}, Value: value.MustEncode(saved.progress)},
	)

	for _, expected := range []int{6, 7} { // the second worker reads the migrated state from the topic
		w.produce(plainRecord("42", `{"k":"42"}`))
		assert.Empty(t, w.process(t.TempDir()))
		assert.Equal(t, map[string]int{"42": expected}, w.totals)
	}
}
