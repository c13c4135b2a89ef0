package dryrun

import (
	"cmp"
	"reflect"

	"example.com/headgate/pipeline"
	"example.com/headgate/sinks"
)

// A ready bolt declares how it behaves in a dry run with a `dryrun` tag on its [pipeline.About] field. A bolt without
// the tag runs, unless the dry run is live and the bolt is not pure.
const (
	modeRun     = "run"     // always runs, because its only side effects are in a store, which the dry run replaces
	modeStub    = "stub"    // never runs, because it calls an external service
	modeDiscard = "discard" // is neither run nor declared, because its Declare would reject the scratch store
)

// A bolt with modeRun may also have a `dryrun` tag on a property.
const (
	propertyClear     = "clear"      // set to zero, such as a TTL that replayed events may have outlived
	propertyReadStore = "read-store" // names a store that the bolt only reads, so a live dry run uses the real one
)

// getMode returns the `dryrun` tag of bolt's [pipeline.About] field, or "".
func getMode(bolt pipeline.Bolt) string {
	if properties := reflect.Indirect(reflect.ValueOf(bolt)); properties.Kind() == reflect.Struct {
		for field := range properties.Type().Fields() {
			if field.Type == reflect.TypeFor[pipeline.About]() {
				return field.Tag.Get("dryrun")
			}
		}
	}
	return ""
}

// adaptProperties returns a copy of bolt, which must be a struct or a pointer to one, with its properties' `dryrun` tags
// applied.
func adaptProperties(bolt pipeline.Bolt, isLive bool) pipeline.Bolt {
	original := reflect.Indirect(reflect.ValueOf(bolt))
	adapted := reflect.New(original.Type())
	adapted.Elem().Set(original)
	for field, property := range adapted.Elem().Fields() {
		switch tag := field.Tag.Get("dryrun"); {
		case tag == propertyClear:
			property.SetZero()
		case tag == propertyReadStore && isLive:
			property.SetString(realStorePrefix + cmp.Or(property.String(), sinks.DefaultStore))
		}
	}
	return adapted.Interface().(pipeline.Bolt)
}
