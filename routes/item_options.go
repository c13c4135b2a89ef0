package routes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/headgate/expression"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

const defaultDedupe = 72 * time.Hour

// DeadLetterInvalid stores a body's valid items, makes each invalid item a dead letter, and lists those in the
// response.
func (r *Route) DeadLetterInvalid() *Route {
	r.spec().DeadLetterInvalid = true
	return r
}

// Dedupe drops an item if another with the same value of the expression key was stored within period (72 hours if 0).
// An item whose key is null or empty is always stored. If key is "", Dedupe only sets the period of the handler's own
// key.
func (r *Route) Dedupe(key string, period time.Duration) *Route {
	if key == "" && r.spec().DedupeKey != nil {
		return r.setDedupe(r.spec().DedupeKey, r.spec().DedupeIsJSON, cmp.Or(period, r.spec().DedupePeriod))
	}
	compiled, err := expression.Compile(key)
	if err != nil {
		return r.addError(fmt.Errorf("dedupe: key: %w", err))
	}
	r.spec().DedupePath, _ = compiled.Path()
	return r.setDedupe(func(item *Request[Object]) ([]byte, error) {
		v, err := compiled.Eval(itemFields{item})
		if err != nil || v == nil || v == "" {
			return nil, err
		}
		return value.AppendJSON(nil, v)
	}, true, period)
}

// DedupeFunc is [Route.Dedupe] with a function that computes the key. An error from the function makes the item
// invalid.
func (r *Route) DedupeFunc(key func(item *Request[Object]) ([]byte, error), period time.Duration) *Route {
	return r.setDedupe(key, false, period)
}

func (r *Route) setDedupe(key func(item *Request[Object]) ([]byte, error), isJSON bool, period time.Duration) *Route {
	r.spec().DedupeIsJSON = isJSON
	if r.spec().DedupeKey, r.spec().DedupePeriod = key, cmp.Or(period, defaultDedupe); period < 0 {
		r.addError(errors.New("dedupe: the period cannot be negative"))
	}
	return r
}

// StreamBy evaluates the expression name for each item, and sends the item's emissions to the stream of that name
// instead of the route's declared stream. The item is invalid if the result is not in streamNames.
func (r *Route) StreamBy(name string, streamNames ...string) *Route {
	compiled, err := expression.Compile(name)
	if err != nil {
		return r.addError(fmt.Errorf("stream: by: %w", err))
	} else if len(r.spec().Streams) != 1 || len(streamNames) == 0 {
		return r.addError(errors.New("to choose a stream, a route must declare one, and list those to choose among"))
	}
	r.spec().SelectableStreams = streamNames
	r.spec().SelectStream = func(item *Request[Object]) (string, error) {
		result, err := compiled.Eval(itemFields{item})
		if err != nil {
			return "", fmt.Errorf("evaluate the stream expression: %w", err)
		}
		stream, _ := result.(string)
		if !slices.Contains(streamNames, stream) {
			return "", fmt.Errorf("`%s` must be one of %s", compiled, strings.Join(streamNames, ", "))
		}
		return stream, nil
	}
	return r
}

// FileText is the type of a handler's property that holds a file's content. YAML gives the path, relative to
// headgate.yaml.
type FileText string

// Schema validates each item against a JSON Schema, including its formats. The schema may not refer to other documents.
func (r *Route) Schema(schema string) *Route {
	r.spec().JSONSchema = &schema
	return r
}

// Redaction names the fields that must not be stored, by paths such as user.email. A path applies to each element of an
// array, "*" matches any key, and keys are compared ignoring letter case, "_" and "-".
type Redaction struct {
	// Drop has the fields to remove.
	Drop []string
	// HMAC has the fields to replace by their HMAC-SHA256 under Key, in hexadecimal. Equal values stay equal.
	HMAC []string
	Key  string
}

// Redact removes or hashes fields of each item before the handler sees it. Several calls accumulate.
func (r *Route) Redact(redaction Redaction) *Route {
	r.spec().Redactions = append(r.spec().Redactions, redaction)
	return r
}

// itemFields gives a route's expressions the item's fields and, under "meta.", the request's headers, parameters and
// caller.
type itemFields struct{ *Request[Object] }

func (f itemFields) Field(path string) (any, bool) {
	if name, ok := strings.CutPrefix(path, "meta.headers."); ok {
		if values := f.Header.Values(name); len(values) > 0 {
			return strings.Join(values, ", "), true
		}
		return nil, false
	} else if name, ok := strings.CutPrefix(path, "meta.params."); ok && f.Param(name) != "" {
		return f.Param(name), true
	} else if path == "meta.caller" {
		if name := f.Caller().Name; name != "" {
			return name, true
		}
		return nil, false
	}
	return pipeline.Object(f.Body.JSON).Field(path)
}
