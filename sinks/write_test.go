package sinks_test

import (
	"encoding/json/v2"
	"reflect"
	"testing"
	"uuid"

	googleuuid "github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/sqlite"
)

func TestInvalidPropertiesAreRejectedBeforeTheBoltRuns(t *testing.T) {
	orders := pipeline.NewStream[struct{ Shop, ID string }]("orders")
	for expected, bolt := range map[string]*sinks.WriteBolt{
		"1 to 48 letters":                         sinks.Write("shop.orders", "ID"),
		"does not start with sqlite_":             sinks.Write("SQLite_x", "ID"),
		"name the fields that identify a row":     {Table: "t", Key: pipeline.Names{}},
		`key: stream "orders" has no field "Shp"`: sinks.Write("t", "Shp"),
		"picks the partition":                     sinks.Write("t", "Shop desc", "ID"),
		`"ID" and "ID" would share one column`:    sinks.Write("t", "ID", "ID"),
		`would share one column`:                  sinks.Write("t", "ID").Column("at", "meta.id").Column("AT", "meta.id"),
		`has no field "meta.recieved"`:            sinks.Write("t", "ID").Column("at", "meta.recieved"), //nolint:misspell // the typo is the test case
		`fields: stream "orders" has no field`:    {Table: "t", Key: pipeline.Names{"ID"}, Fields: pipeline.Names{"Total"}},
		"cannot name a column":                    sinks.Write("t", "ID").Column("_version", "Shop"),
		"warehouse":                               sinks.Write("t", "ID").In("warehouse"),
	} {
		spec := pipeline.Spec{Name: "test"}
		spec.Bolt("save", bolt, orders)
		_, err := engine.Compile(spec, engine.Environment{
			Streams:   []pipeline.Schema{orders.Describe()},
			Resources: []engine.NamedResource{{Name: "default", Value: new(sqlite.Store)}},
		})
		assert.ErrorContains(t, err, expected)
	}
}

func TestPropertiesAndGoMakeTheSameBolt(t *testing.T) {
	var bolt sinks.WriteBolt
	require.NoError(t, json.Unmarshal([]byte(`{"store":"s","table":"events","key":"id","columns":{"id":"meta.id"}}`), &bolt))
	assert.Equal(t, sinks.Write("events", "id").In("s").Column("id", "meta.id"), &bolt)
}

func TestAGoogleUUIDIsAUUIDFieldLikeTheStandardOne(t *testing.T) {
	type order struct {
		Standard uuid.UUID
		Google   googleuuid.UUID
		Optional *googleuuid.UUID
	}
	assert.Equal(t,
		[]pipeline.Field{{Name: "Standard", Type: pipeline.UUID}, {Name: "Google", Type: pipeline.UUID}, {Name: "Optional", Type: pipeline.UUID}},
		value.FieldsOf(reflect.TypeFor[order]()))
	assert.Equal(t, uuid.UUID{1, 2}, value.Normalize(googleuuid.UUID{1, 2}, value.Any))
}
