package httpserver

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"net/http"
	"slices"

	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// Rejection is an invalid item from a route with [routes.Route.DeadLetterInvalid].
type Rejection struct {
	Route  string `json:"route"`
	Reason string `json:"reason"`
	// Item is the item as sent, after redaction. An item that is not strictly valid JSON is stored as a JSON string.
	Item jsontext.Value `json:"item"`
}

// Rejections is the stream of invalid items. A built-in topology of the same name turns each into a dead letter.
var Rejections = pipeline.NewStream[Rejection]("invalid_items")

// itemState is the result of applying a route's item options to one item.
type itemState struct {
	json              jsontext.Value // redacted
	faults            []routes.Fault // not nil if the item is invalid
	stream            string         // the stream that selectStream chose, if any
	key               requestmeta.Digest
	format1Key        requestmeta.Digest // the digest under which format 1 stored the key, or zero if that is key
	hasKey, duplicate bool
	emissionCount     int
}

// hasItemOptions reports whether the route has an option that is evaluated for each item.
func (r *compiledRoute) hasItemOptions() bool {
	return r.deadLetterInvalid || r.dedupeKey != nil || r.schema != nil || r.redactor != nil || r.selectStream != nil
}

// applyItemOptions validates o against the schema, redacts it, and computes its dedupe key and stream. It records the
// results in x.items[number-1], and returns the redacted object. Only the schema sees the unredacted item.
func (x *exchange) applyItemOptions(number int, o routes.Object) (_ routes.Object, err error) {
	r, state := x.route, &x.items[number-1]
	if r.schema != nil {
		err = r.schema.validate(o.JSON, r.redactor == nil)
	}
	if r.redactor != nil && r.redactor.matchesAny(x.scanner.Members) {
		o.JSON, x.scanner.Members = r.redactor.apply(o.JSON), x.scanner.Members[:0]
		x.scanner.ScanObject(o.JSON, 0, x.server.options.Limits.Depth)
		o = x.newObject(o.JSON)
	}
	if state.json = o.JSON; err != nil {
		return o, err
	}
	x.optionRequest.Item, x.optionRequest.Body = number, o
	if r.dedupeKey != nil {
		key, err := r.dedupeKey(&x.optionRequest)
		if err == nil && len(key) > 0 {
			err = x.setItemKey(state, key)
		}
		if err != nil {
			return o, routes.Invalid(routes.Fault{Cause: "evaluate the dedupe key: " + err.Error()})
		}
	}
	if r.selectStream != nil {
		if state.stream, err = r.selectStream(&x.optionRequest); err != nil {
			return o, routes.Invalid(routes.Fault{Cause: err.Error()})
		}
	}
	return o, nil
}

// setItemKey records the digest of an item's dedupe key. An expression's value, and each element of a list, is
// identified by its text, so 42 and "42" are one key.
func (x *exchange) setItemKey(state *itemState, key []byte) error {
	canonical := key
	if x.route.dedupeIsJSON && key[0] != '"' {
		var encoder value.KeyEncoder
		for _, element := range value.Parse(key).Array() { // Array gives a value that is not a list as one element
			if err := encoder.Add(value.FromResult(element, value.Any)); err != nil {
				return err
			}
		}
		if canonical = encoder.Bytes; key[0] == '[' {
			canonical = slices.Concat([]byte("["), canonical, []byte("]"))
		}
	}
	if state.hasKey, state.key = true, x.digestKey("item", canonical); !bytes.Equal(canonical, key) {
		state.format1Key = x.digestKey("item", key)
	}
	return nil
}

// deadLetterItem marks the item as a dead letter if err is a 422 and the route has DeadLetterInvalid, and reports
// whether it did.
func (x *exchange) deadLetterItem(number int, err error) bool {
	p, ok := errors.AsType[*routes.Problem](attributeToItem(err, number))
	if !x.route.deadLetterInvalid || !ok || p.Status != http.StatusUnprocessableEntity {
		return false
	}
	// Key the dead letter by the item's content. A corrected item can then use the dedupe key, and a retry of the
	// invalid item makes no second dead letter.
	state := &x.items[number-1]
	state.faults, state.hasKey, state.key = p.Faults, x.route.dedupeKey != nil, x.digestKey("rejected", state.json)
	state.format1Key = requestmeta.Digest{}
	return true
}

// lenientJSON accepts well-formed JSON that has duplicate names or invalid Unicode, which some client libraries write.
var lenientJSON = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// deadLetterMalformedItem makes a dead letter, as a JSON string, of the item at the start of text, which the scanner
// rejected. It returns the item's size in bytes, or false if even lenientJSON cannot parse it.
func (x *exchange) deadLetterMalformedItem(number int, text []byte, cause string) (size int, ok bool) {
	d := jsontext.NewDecoder(bytes.NewBuffer(text), lenientJSON...)
	item, err := d.ReadValue()
	if err != nil {
		return 0, false
	}
	x.items[number-1].json, _ = jsontext.AppendQuote(nil, x.route.redactor.apply(item)) // invalid UTF-8 is replaced
	return int(d.InputOffset()), x.deadLetterItem(number, routes.Invalid(routes.Fault{Cause: cause}))
}

// checkOptions returns an error if the route's options conflict.
func (r *compiledRoute) checkOptions() error {
	switch {
	case r.hasItemOptions() && !r.hasJSONItems:
		return errors.New("schema, dedupe, redact, invalid and a chosen stream need a route whose body is items of JSON")
	case r.isQuery() && (r.deadLetterInvalid || r.dedupeKey != nil || r.selectStream != nil || r.keptHeaders != nil || r.reply.Status != 0 || r.reply.Body != nil):
		return errors.New("a query stores nothing, so it takes no dedupe, invalid, keep_headers, reply or chosen stream")
	case r.dedupePath != "" && r.redactor != nil && slices.Contains(r.redactor.rules, redactionRule{path: string(appendNormalizedName(nil, r.dedupePath))}):
		return errors.New("redact drops the key that dedupe needs; hash it instead")
	}
	return nil
}
