package cassandra

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gocql/gocql"

	"example.com/headgate/sinks"
	"example.com/headgate/sinks/internal/convert"
)

// cell is a value as it goes on the wire. Encoding it early gives its size, and leaves the
// driver no conversion of its own to make.
type cell struct {
	info gocql.TypeInfo
	data []byte // nil for null
}

// MarshalCQL implements [gocql.Marshaler].
func (c cell) MarshalCQL(info gocql.TypeInfo) ([]byte, error) {
	if info.Type() != c.info.Type() {
		return nil, fmt.Errorf("a column has changed from %s to %s", c.info.Type(), info.Type())
	}
	return c.data, nil
}

func newColumn(name, cqlType string, info gocql.TypeInfo) sinks.Column {
	encode := encoderOf(info)
	isText := info.Type() == gocql.TypeVarchar || info.Type() == gocql.TypeText || info.Type() == gocql.TypeAscii
	return sinks.Column{Name: name, Type: cqlType, IsText: isText, Convert: func(value any) (any, error) {
		data, err := encode(value)
		return cell{info, data}, err
	}}
}

// encoder turns a field's value, other than nil, into one CQL type's bytes.
type encoder func(value any) ([]byte, error)

func encoderOf(info gocql.TypeInfo) encoder {
	switch info.Type() {
	case gocql.TypeVarchar, gocql.TypeText:
		return marshal(info, toUTF8Text)
	case gocql.TypeAscii:
		return marshal(info, toASCIIText)
	case gocql.TypeBlob:
		return convert.Bytes
	case gocql.TypeBoolean:
		return marshal(info, convert.Bool)
	case gocql.TypeTinyInt:
		return marshal(info, convert.Int[int8])
	case gocql.TypeSmallInt:
		return marshal(info, convert.Int[int16])
	case gocql.TypeInt:
		return marshal(info, convert.Int[int32])
	case gocql.TypeBigInt, gocql.TypeCounter:
		return marshal(info, convert.Int[int64])
	case gocql.TypeVarint:
		return marshal(info, convert.BigInt)
	case gocql.TypeFloat:
		return marshal(info, convert.Float32)
	case gocql.TypeDouble:
		return marshal(info, convert.Float64)
	case gocql.TypeDecimal:
		return marshal(info, convert.Decimal)
	case gocql.TypeTimestamp:
		return marshal(info, toMilliseconds)
	case gocql.TypeDate:
		return encodeDate
	case gocql.TypeTime:
		return marshal(info, toTimeOfDay)
	case gocql.TypeDuration:
		return marshal(info, toDuration)
	case gocql.TypeUUID:
		return marshal(info, func(value any) (gocql.UUID, error) { id, err := convert.UUID(value); return gocql.UUID(id), err })
	case gocql.TypeTimeUUID:
		return marshal(info, toTimeUUID)
	case gocql.TypeInet:
		return encodeInet
	}
	return nestedEncoderOf(info)
}

func marshal[T any](info gocql.TypeInfo, first func(any) (T, error)) encoder {
	return func(value any) ([]byte, error) {
		converted, err := first(value)
		if err != nil {
			return nil, err
		}
		return gocql.Marshal(info, converted)
	}
}

func toUTF8Text(value any) (string, error) {
	text, err := convert.Text(value)
	if !utf8.ValidString(text) {
		return "", errors.New("the value is not valid UTF-8")
	}
	return text, err
}

func toASCIIText(value any) (string, error) {
	text, err := convert.Text(value)
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return "", errors.New("the value is not ASCII")
	}
	return text, err
}

func encodeInet(value any) ([]byte, error) {
	text, _ := value.(string)
	address, err := netip.ParseAddr(text)
	if err != nil || address.Zone() != "" {
		return nil, errors.New("the value is not an IP address")
	}
	return net.IP(address.Unmap().AsSlice()), nil
}

// toTimeUUID converts a version 1 UUID, or a version 7 UUID such as an entry id. A version 7 UUID maps one-to-one to a
// version 1 UUID with the same time.
func toTimeUUID(value any) (gocql.UUID, error) {
	const ticksBefore1970 = 122192928000000000
	id, err := convert.UUID(value)
	switch version := gocql.UUID(id).Version(); {
	case err != nil || version == 1:
		return gocql.UUID(id), err
	case version != 7:
		return gocql.UUID{}, errors.New("the value is not a UUID that holds a time")
	}
	high := binary.BigEndian.Uint64(id[:8])
	converted := gocql.TimeUUIDWith(int64(high>>16*10_000+high&0xfff)+ticksBefore1970, 0, nil)
	copy(converted[8:], id[8:])
	return converted, nil
}
