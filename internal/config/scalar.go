package config

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/headgate/internal/timeparse"
	"example.com/headgate/routes"
)

// newScalarOptions returns the unmarshalers for strings, durations, sizes, variable references and file contents.
func (d *document) newScalarOptions() json.Options {
	return json.WithUnmarshalers(json.JoinUnmarshalers(
		newScalarUnmarshaler(func(text string) (string, error) { return text, nil }), // a number or boolean is accepted as a string
		newScalarUnmarshaler(timeparse.Duration),
		newScalarUnmarshaler(parseSize),
		newScalarUnmarshaler(d.expand),
		newScalarUnmarshaler(d.readFileText),
	))
}

func newScalarUnmarshaler[T any](parse func(text string) (T, error)) *json.Unmarshalers {
	return json.UnmarshalFunc(func(raw []byte, value *T) (err error) {
		text := string(raw)
		switch raw[0] {
		case 'n':
			return nil
		case '{', '[':
			return errors.New("expected one value, not a list or a mapping")
		case '"':
			if err := json.Unmarshal(raw, &text); err != nil {
				return err
			}
		}
		*value, err = parse(text)
		return err
	})
}

// byteSize is a number of bytes, written as 8 MiB or 10GB.
type byteSize int64

func parseSize(text string) (byteSize, error) {
	n, err := humanize.ParseBytes(text)
	if err != nil || n > math.MaxInt64 {
		return 0, fmt.Errorf("%q is not a size, such as 512 KiB or 10 GiB", text)
	}
	return byteSize(n), nil
}

// expandedString is a string in which ${NAME} is replaced by an environment variable, and ${file:PATH} by a file's
// content, which each reload reads again. Only headgate.yaml has such values.
type expandedString string

var variableReference = regexp.MustCompile(`\$\{(?:\w+|file:[^}]+)\}`)

func (d *document) expand(text string) (_ expandedString, err error) {
	text = variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		value, valueErr := d.resolveReference(reference)
		err = cmp.Or(err, valueErr)
		return value
	})
	return expandedString(text), err
}

func (d *document) resolveReference(reference string) (value string, err error) {
	name := reference[2 : len(reference)-1]
	path, isFile := strings.CutPrefix(name, "file:")
	if !isFile {
		if value = os.Getenv(name); value == "" {
			err = fmt.Errorf("the environment variable %s is not set", name)
		}
		return value, err
	}
	content, err := d.readReferencedFile(expandedString(path))
	if value = strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF")); err == nil && value == "" {
		err = fmt.Errorf("the file %s is empty", path)
	}
	return value, err
}

func (d *document) readFileText(path string) (routes.FileText, error) {
	content, err := d.readReferencedFile(expandedString(path))
	if err == nil && len(content) == 0 {
		err = fmt.Errorf("the file %s is empty", path)
	}
	return routes.FileText(content), err
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64, reflect.Uint, reflect.Uint64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a mapping of keys to values"
	}
	return "a " + t.String()
}
