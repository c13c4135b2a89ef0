package cassandra

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"time"
	"uuid"

	"github.com/gocql/gocql"
	"gopkg.in/inf.v0"

	"example.com/headgate/internal/value"
	"example.com/headgate/sinks/internal/convert"
)

// decodedCell decodes any CQL value to one of the types that [sinks.Store.Query] lists. The driver's own decoding would
// turn null into a zero value.
type decodedCell struct{ value any }

// UnmarshalCQL implements [gocql.Unmarshaler].
func (v *decodedCell) UnmarshalCQL(info gocql.TypeInfo, data []byte) (err error) {
	v.value = nil
	if data != nil {
		v.value, err = decode(info, data)
	}
	return err
}

// udtFields reads a user-defined type.
type udtFields map[string]any

// UnmarshalUDT implements [gocql.UDTUnmarshaler].
func (f udtFields) UnmarshalUDT(name string, info gocql.TypeInfo, data []byte) error {
	var v decodedCell
	err := v.UnmarshalCQL(info, data)
	f[name] = v.value
	return err
}

func decode(info gocql.TypeInfo, data []byte) (any, error) {
	switch info.Type() {
	case gocql.TypeList, gocql.TypeSet:
		var elements []decodedCell
		err := gocql.Unmarshal(info, data, &elements)
		return getValues(elements), err
	case gocql.TypeTuple:
		elements := make([]decodedCell, getScanWidth(info))
		dest := make([]any, len(elements))
		for i := range elements {
			dest[i] = &elements[i]
		}
		err := gocql.Unmarshal(info, data, dest)
		return getValues(elements), err
	case gocql.TypeMap:
		var entries map[*decodedCell]decodedCell
		err := gocql.Unmarshal(info, data, &entries)
		object := make(map[string]any, len(entries))
		for key, v := range entries {
			object[formatMapKey(key.value)] = v.value
		}
		return object, err
	case gocql.TypeUDT:
		object := udtFields{}
		err := gocql.Unmarshal(info, data, object)
		return map[string]any(object), err
	case gocql.TypeCustom:
		if element, n, ok := vectorOf(info); ok && len(data) >= n {
			var vector []any
			for part := range slices.Chunk(data, len(data)/n) {
				number, err := decode(element, part)
				if vector = append(vector, number); err != nil {
					return nil, err
				}
			}
			return vector, nil
		}
		fallthrough
	case gocql.TypeBlob:
		return append([]byte{}, data...), nil
	}
	target, err := info.NewWithError()
	if err == nil {
		err = gocql.Unmarshal(info, data, target)
	}
	if err != nil {
		return nil, err
	}
	return normalizeScalar(info.Type(), reflect.ValueOf(target).Elem().Interface())
}

func formatMapKey(key any) string {
	text, _ := convert.Text(value.Normalize(key, value.Any)) // every decoded value converts to text
	return text
}

func normalizeScalar(cqlType gocql.Type, decoded any) (any, error) {
	switch v := decoded.(type) {
	case int, int16, int8:
		return reflect.ValueOf(v).Int(), nil
	case float32: // convert through decimal text, or 0.1 would become 0.10000000149
		return strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
	case *big.Int:
		return json.Number(v.String()), nil
	case *inf.Dec:
		if scale := int64(v.Scale()); scale > 100 || scale < -100 {
			return json.Number(fmt.Sprintf("%se%d", v.UnscaledBig(), -scale)), nil
		}
		return json.Number(v.String()), nil
	case gocql.UUID:
		return uuid.UUID(v), nil
	case time.Time:
		if cqlType == gocql.TypeDate {
			return v.Format(time.DateOnly), nil
		}
	case time.Duration: // a time of day
		return time.Time{}.Add(v).Format("15:04:05.999999999"), nil
	case gocql.Duration:
		return formatDuration(v), nil
	}
	return decoded, nil
}
