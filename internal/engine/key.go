package engine

import (
	"time"

	"github.com/tidwall/gjson"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// storedKey is a key of a stateful bolt, as a [value.KeyEncoder] gives it. Only text identifies the key.
type storedKey struct {
	text  string
	types value.KeyTypes
}

func (k storedKey) Values() []any { return value.DecodeKey(k.text, k.types) }

// hasText reports whether one of the key's values has this text.
func (k storedKey) hasText(text string) bool {
	for _, v := range value.Parse([]byte("[" + k.text + "]")).ForEach {
		if v.Str == text && v.Type == gjson.String || v.Raw == text {
			return true
		}
	}
	return false
}

// formatJSON returns the key's values as a JSON array.
func (k storedKey) formatJSON() []byte { return value.MustEncode(k.Values()) }

// keyContext implements [pipeline.Key] for the current call of a keyed operator.
type keyContext struct {
	storedKey
	operator *keyedOperator
	time     int64
}

func (k *keyContext) Count() int           { return 1 + int(k.operator.current[0].combinedCount) }
func (k *keyContext) Time() time.Time      { return time.UnixMicro(k.time).UTC() }
func (k *keyContext) Watermark() time.Time { return time.UnixMicro(k.operator.watermark).UTC() }
func (k *keyContext) Writer() pipeline.ID  { return k.operator.bolt.Writer }

func (k *keyContext) ChangeTimer(at time.Time, tag string, set bool) {
	k.operator.timers.Change(state.TimerKey(k.operator.task.node.Name, at.UnixMicro(), k.text+"\x00"+tag), k.types, set)
}

func (k *keyContext) GetState(name string) (decoded any, encoded []byte) {
	if v := k.operator.cache.Get(k.text, name); v.IsPresent(k.operator.watermark) {
		return v.Decoded, v.Encoded
	}
	return nil, nil
}

func (k *keyContext) CacheState(name string, decoded any) {
	k.operator.cache.Get(k.text, name).Decoded = decoded
}

func (k *keyContext) SetState(name string, decoded any, encoded []byte, expires int64) {
	next := state.Value{Decoded: decoded, Encoded: encoded, Expires: expires}
	if k.operator.task.node.state.Changed != nil { // no other call gets its key from a value
		next.KeyTypes = k.types
	}
	k.operator.cache.Set(k.text, name, next)
}
