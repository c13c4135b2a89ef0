package sinks

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"example.com/headgate/internal/resource"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks/internal/convert"
)

const (
	// defaultCounterName is the counter's name for a tuple that has no name fields.
	defaultCounterName = "count"
	// maxCounterBytes limits a counter's key and name, well below Cassandra's 64 KiB key limit.
	maxCounterBytes = 16 << 10
)

// CountBolt keeps totals that stay exact through crashes, as rows of (key, name, writer, value). Each gateway is one
// writer, so a reader sums the values.
type CountBolt struct {
	_ pipeline.About `label:"Count" help:"Keeps exact totals in a table." in:"tuples with the key" dryrun:"run"`

	Store     string         `json:"store,omitempty" default:"default" help:"The store that holds the table."`
	Table     string         `json:"table" validate:"required" help:"The table, which is created if it is missing."`
	Key       string         `json:"key" validate:"required" help:"The field whose value is the key."`
	Increment string         `json:"increment,omitempty" help:"The field with the whole number to add; 1 is added if not given."`
	Names     pipeline.Names `json:"names,omitempty" help:"The fields whose values name the counters; all the other fields if not given."`
	Native    bool           `json:"native,omitzero" help:"Add to the store's own counter columns instead. After a crash or a timeout they may count twice."`
}

// Count returns a bolt that counts by a key field, in a table of the default store.
func Count(table, key string) *CountBolt { return &CountBolt{Table: table, Key: key} }

// In names the store that holds the table.
func (b *CountBolt) In(store string) *CountBolt {
	b.Store = store
	return b
}

// By names the field to add, instead of 1.
func (b *CountBolt) By(increment string) *CountBolt {
	b.Increment = increment
	return b
}

// Named lists the fields whose values name the counters.
func (b *CountBolt) Named(fields ...string) *CountBolt {
	b.Names = fields
	return b
}

// counterRow is a row of a count bolt's table.
type counterRow struct {
	Key    string      `json:"key"`
	Name   string      `json:"name"`
	Writer pipeline.ID `json:"writer"`
	Value  int64       `json:"value"`
}

var totals = pipeline.NewState[int64]("")

// Declare implements [pipeline.Bolt].
func (b *CountBolt) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	var errs []error
	for _, field := range append([]string{b.Key, b.Increment}, b.Names...) {
		if _, err := d.CheckField(field); field != "" {
			errs = append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	} else if b.Native {
		return b.declareNative(d)
	}
	store, err := findStore(d, b.Store)
	d.Needs(resource.TableNeed[Definition]{Store: b.Store, Definition: tokenTable})
	d.OnReplay(pipeline.Rewrite)
	d.Emits(pipeline.NewStream[counterRow](""))
	d.Then("write", &WriteBolt{Store: b.Store, Table: b.Table, Key: pipeline.Names{"key", "name", "writer"}, checkTable: checkTextKeyColumns})
	return pipeline.Stateful{
		Shape: fmt.Sprintf("table %s, by %q, increment %q, names [%s]", b.Table, b.Key, b.Increment, strings.Join(b.Names, ", ")),
		Fence: &fence{store: store}, Merges: true,
		KeyOf: func(t *pipeline.Tuple) ([]any, error) {
			key, err := b.getKey(t)
			return []any{key}, err
		},
		Alike: b.appendCombinerKey,
		Tuple: func(_ context.Context, t *pipeline.Tuple, key *pipeline.Key, _ *pipeline.Output) error {
			return b.forEachCounter(t, func(name string, increment int64) (err error) {
				counter := totals.At(name)
				value, _ := counter.Get(key)
				value, err = addChecked(value, increment*int64(key.Count()))
				counter.Set(key, value)
				return err
			})
		},
		Changed: func(_ context.Context, name string, key *pipeline.Key, out *pipeline.Output) error {
			value, _ := totals.At(name).Get(key)
			out.Emit(counterRow{key.Values()[0].(string), name, key.Writer(), value})
			return nil
		},
	}, err
}

// checkTextKeyColumns rejects a table whose key or name column would map two counters to one row, as a numeric column
// does with "1" and "1.0".
func checkTextKeyColumns(t *Table) error {
	for _, name := range []string{"key", "name"} {
		one, err := t.Cell(t.Index(name), "1")
		if other, _ := t.Cell(t.Index(name), "1.0"); err != nil || reflect.DeepEqual(one, other) {
			return fmt.Errorf("column %q of table %s must be text", name, t.Name)
		}
	}
	return nil
}

// getKey returns t's key field as text, so that 1 and "1" are one key, as they are one row in the table.
func (b *CountBolt) getKey(t *pipeline.Tuple) (string, error) {
	value, _ := t.Field(b.Key)
	text, err := toCounterText(b.Key, value)
	if err == nil && text == "" {
		err = pipeline.Permanent(fmt.Errorf("key field %q is empty", b.Key))
	}
	return text, err
}

// appendCombinerKey implements [pipeline.Stateful.Alike] by appending t's key and counter names. Tuples with an
// increment are never combined: a total may overflow, and their order decides which tuple fails.
func (b *CountBolt) appendCombinerKey(dst []byte, t *pipeline.Tuple) ([]byte, bool) {
	if b.Increment != "" {
		return dst, false
	}
	appendText := func(text string, _ int64) error {
		dst = append(binary.AppendUvarint(dst, uint64(len(text))), text...)
		return nil
	}
	key, err := b.getKey(t)
	ok := err == nil && appendText(key, 0) == nil && b.forEachCounter(t, appendText) == nil
	return dst, ok
}

// forEachCounter calls each with the name of every counter that the tuple adds to.
func (b *CountBolt) forEachCounter(t *pipeline.Tuple, each func(name string, increment int64) error) (err error) {
	increment := int64(1)
	if b.Increment != "" {
		value, _ := t.Field(b.Increment)
		if increment, err = convert.Int[int64](value); err != nil {
			return pipeline.Permanent(fmt.Errorf("increment field %q is %s: %w", b.Increment, formatValue(value), err))
		}
	}
	hasName := false
	count := func(field string, value any) error {
		name, err := toCounterText(field, value)
		if hasName = true; err != nil {
			return err
		}
		return each(name, increment)
	}
	for _, field := range b.Names {
		value, _ := t.Field(field)
		if err := count(field, value); err != nil {
			return err
		}
	}
	if len(b.Names) == 0 {
		for field, value := range t.Fields() {
			if value == nil || selectsField(t, b.Key, field) || selectsField(t, b.Increment, field) {
				continue
			}
			if err := count(field, value); err != nil {
				return err
			}
		}
	}
	if !hasName {
		return each(defaultCounterName, increment)
	}
	return nil
}

func toCounterText(field string, value any) (string, error) {
	text, err := convert.Text(value)
	switch {
	case value == nil:
		err = errors.New("the value is missing or null")
	case len(text) > maxCounterBytes:
		err = fmt.Errorf("the value is longer than the limit of %d KiB", maxCounterBytes>>10)
	}
	if err != nil {
		return "", pipeline.Permanent(fmt.Errorf("field %q cannot name a counter: %w", field, err))
	}
	return text, nil
}

func addChecked(a, b int64) (int64, error) {
	if sum := a + b; sum > a == (b > 0) {
		return sum, nil
	}
	return a, pipeline.Permanent(errors.New("the total would not fit 64 bits"))
}
