package cassandra

import (
	"bytes"
	"encoding/binary"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/gocql/gocql"

	"example.com/headgate/internal/ident"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// nestedEncoderOf returns the encoder for a collection, tuple, user-defined or vector type.
func nestedEncoderOf(info gocql.TypeInfo) encoder {
	switch t := info.(type) {
	case gocql.CollectionType:
		if t.Type() == gocql.TypeMap {
			return mapEncoder(t)
		}
		return listEncoder(t)
	case gocql.TupleTypeInfo:
		return tupleEncoder(t)
	case gocql.UDTTypeInfo:
		return userTypeEncoder(t)
	}
	if element, n, ok := vectorOf(info); ok {
		return vectorEncoder(element, n)
	}
	return func(any) ([]byte, error) { return nil, errors.New("write does not support this type") }
}

// decodeNested decodes value, which may be JSON text, as a list or object T. kind names T in the error.
func decodeNested[T any](value any, kind string) (T, error) {
	if text, ok := value.(string); ok && jsontext.Value(text).IsValid() {
		value = jsontext.Value(text)
	}
	inner, ok := pipeline.DecodeValue(value).(T)
	if !ok {
		return inner, errors.New("the value is not " + kind)
	}
	return inner, nil
}

// encodeElement encodes v, the element at position in a nested value. nullable is true only in tuples and user-defined
// types.
func (encode encoder) encodeElement(position, v any, nullable bool) (data []byte, err error) {
	if v != nil {
		data, err = encode(value.Normalize(v, value.Any))
	} else if !nullable {
		err = errors.New("the element is null")
	}
	if err != nil {
		return nil, fmt.Errorf("at %.40v, %w", position, err)
	}
	return data, nil
}

// encodeElements encodes each element of the list value. If n is not negative, the list must have exactly n elements.
func encodeElements(value any, n int, nullable bool, encoderAt func(i int) encoder) ([][]byte, error) {
	list, err := decodeNested[[]any](value, "a list")
	if err == nil && n >= 0 && len(list) != n {
		err = fmt.Errorf("the list has %d elements instead of %d", len(list), n)
	}
	parts := make([][]byte, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		parts[i], err = encoderAt(i).encodeElement(strconv.Itoa(i), list[i], nullable)
	}
	return parts, err
}

// appendLengthPrefixed appends each part after its 32-bit length, which is -1 for a nil part.
func appendLengthPrefixed(data []byte, parts ...[]byte) []byte {
	for _, part := range parts {
		if part == nil {
			data = append(data, 0xff, 0xff, 0xff, 0xff)
		} else {
			data = append(binary.BigEndian.AppendUint32(data, uint32(len(part))), part...)
		}
	}
	return data
}

// cutLengthPrefixed returns the first length-prefixed part of data, and the remaining bytes.
func cutLengthPrefixed(data []byte) (part, rest []byte) {
	if n := int32(binary.BigEndian.Uint32(data)); n >= 0 {
		return data[4 : 4+n], data[4+n:]
	}
	return nil, data[4:]
}

func encodeCount(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }

func listEncoder(t gocql.CollectionType) encoder {
	encode := encoderOf(t.Elem)
	return func(value any) ([]byte, error) {
		parts, err := encodeElements(value, -1, false, func(int) encoder { return encode })
		if t.Type() == gocql.TypeSet && err == nil {
			slices.SortFunc(parts, getComparator(t.Elem))
			parts = slices.CompactFunc(parts, bytes.Equal)
		}
		return appendLengthPrefixed(encodeCount(len(parts)), parts...), err
	}
}

func mapEncoder(t gocql.CollectionType) encoder {
	encodeKey, encodeValue, compare := encoderOf(t.Key), encoderOf(t.Elem), getComparator(t.Key)
	return func(value any) ([]byte, error) {
		object, err := decodeNested[map[string]any](value, "an object")
		var pairs [][2][]byte
		for _, name := range slices.Sorted(maps.Keys(object)) {
			key, keyErr := encodeKey.encodeElement(name, name, false)
			member, memberErr := encodeValue.encodeElement(name, object[name], false)
			if err := errors.Join(keyErr, memberErr); err != nil {
				return nil, err
			}
			pairs = append(pairs, [2][]byte{key, member})
		}
		slices.SortFunc(pairs, func(a, b [2][]byte) int { return compare(a[0], b[0]) })
		data := encodeCount(len(pairs))
		for i, pair := range pairs {
			if data = appendLengthPrefixed(data, pair[:]...); i > 0 && bytes.Equal(pair[0], pairs[i-1][0]) {
				return nil, errors.New("two of the map's keys convert to the same value")
			}
		}
		return data, err
	}
}

// getComparator returns Cassandra's ordering of encoded values. It is exact for text, times and fixed-size integers.
// The server sorts a top-level set or map, but stores a nested one in the order given.
func getComparator(info gocql.TypeInfo) func(a, b []byte) int {
	switch info.Type() {
	case gocql.TypeTinyInt, gocql.TypeSmallInt, gocql.TypeInt, gocql.TypeBigInt, gocql.TypeTimestamp:
		return func(a, b []byte) int {
			if a[0] != b[0] {
				return int(int8(a[0])) - int(int8(b[0]))
			}
			return bytes.Compare(a, b)
		}
	}
	return bytes.Compare
}

func tupleEncoder(t gocql.TupleTypeInfo) encoder {
	var encoders []encoder
	for _, element := range t.Elems {
		encoders = append(encoders, encoderOf(element))
	}
	return func(value any) ([]byte, error) {
		parts, err := encodeElements(value, len(encoders), true, func(i int) encoder { return encoders[i] })
		return appendLengthPrefixed(nil, parts...), err
	}
}

func userTypeEncoder(t gocql.UDTTypeInfo) encoder {
	var encoders []encoder
	fieldIndexes := map[string]int{}
	for i, field := range t.Elements {
		encoders, fieldIndexes[ident.FoldCase(field.Name)] = append(encoders, encoderOf(field.Type)), i
	}
	for i, field := range t.Elements {
		fieldIndexes[field.Name] = i
	}
	return func(value any) ([]byte, error) {
		object, err := decodeNested[map[string]any](value, "an object")
		parts := make([][]byte, len(encoders))
		for _, name := range slices.Sorted(maps.Keys(object)) {
			i, ok := fieldIndexes[name]
			if !ok {
				i, ok = fieldIndexes[ident.FoldCase(name)]
			}
			if !ok || parts[i] != nil {
				return nil, fmt.Errorf("type %s has no field for %.40q", t.Name, name)
			}
			if parts[i], err = encoders[i].encodeElement(name, object[name], true); err != nil {
				return nil, err
			}
		}
		return appendLengthPrefixed(nil, parts...), err
	}
}

// The driver exposes a vector type only as a Java class name. A numeric vector is encoded as its concatenated elements.
var (
	vectorClass    = regexp.MustCompile(`\.VectorType\([\w.]*\.(\w+) ?, ?(\d+)\)$`)
	vectorElements = map[string]gocql.Type{"FloatType": gocql.TypeFloat, "DoubleType": gocql.TypeDouble, "Int32Type": gocql.TypeInt, "LongType": gocql.TypeBigInt}
)

func vectorOf(info gocql.TypeInfo) (element gocql.TypeInfo, n int, ok bool) {
	match := vectorClass.FindStringSubmatch(info.Custom())
	if match == nil {
		return nil, 0, false
	}
	n, _ = strconv.Atoi(match[2])
	elementType, ok := vectorElements[match[1]]
	return gocql.NewNativeType(info.Version(), elementType, ""), n, ok
}

func vectorEncoder(element gocql.TypeInfo, n int) encoder {
	encode := encoderOf(element)
	return func(value any) ([]byte, error) {
		parts, err := encodeElements(value, n, false, func(int) encoder { return encode })
		return slices.Concat(parts...), err
	}
}
