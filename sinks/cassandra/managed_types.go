package cassandra

import (
	"crypto/sha256"
	"errors"
	"math/big"

	"github.com/gocql/gocql"
	"gopkg.in/inf.v0"

	"example.com/headgate/sinks"
	"example.com/headgate/sinks/internal/convert"
)

// surrogateScale is the scale of a surrogate key. No number that [convert.Decimal] accepts is as close to zero.
const surrogateScale = 10_000

var errOtherType = errors.New("the value has another type")

// newManagedColumn returns a column of a table that the store created. It rejects a value whose conversion would lose
// its spelling or its type, so that the value goes to the sibling column instead.
func newManagedColumn(name, cqlType string, info gocql.TypeInfo, inKey bool) sinks.Column {
	c := newColumn(name, cqlType, info)
	strict := c.Convert
	switch info.Type() {
	case gocql.TypeDecimal, gocql.TypeBigInt, gocql.TypeDouble:
		c.Convert = func(value any) (any, error) {
			if inKey {
				value = convert.KeyValue(value)
			}
			if _, isText := value.(string); isText {
				return nil, errOtherType
			}
			return strict(value)
		}
	case gocql.TypeBoolean:
		c.Convert = func(value any) (any, error) {
			if _, isBool := value.(bool); isBool || inKey && (value == "true" || value == "false") {
				return strict(value)
			}
			return nil, errOtherType
		}
	case gocql.TypeBlob:
		c.Convert = func(value any) (any, error) {
			if _, isBytes := value.([]byte); isBytes || inKey {
				return strict(value)
			}
			return nil, errOtherType
		}
	}
	if inKey && info.Type() == gocql.TypeDecimal {
		// A primary key cannot be altered, and a text key would not sort numbers.
		c.Surrogate = func(text string) any {
			digest := sha256.Sum256([]byte(text))
			data, _ := gocql.Marshal(info, inf.NewDecBig(new(big.Int).SetBytes(digest[:]), surrogateScale)) // every decimal encodes
			return cell{info, data}
		}
	}
	return c
}
