package expression

import "encoding/json/jsontext"

const (
	// maxCost limits one evaluation's time and memory. Cost is the total size in bytes of the operands of all its
	// operations.
	maxCost = 256 << 20
	// valueCost is the fixed cost of each value, in addition to its size.
	valueCost = 32
)

// evaluation is the state of one evaluation of an expression.
type evaluation struct {
	fields Fields
	slots  []any // variables, loop elements, and fields cached for loops
	cost   int
}

func (r *evaluation) addCost(cost int) {
	if r.cost += cost; r.cost > maxCost {
		fail("the evaluation processes more than the limit of %d MiB of values", maxCost>>20)
	}
}

// chargeValue adds the size of value to the evaluation's cost, and returns value.
func (r *evaluation) chargeValue(value any) any {
	size := 0
	switch v := value.(type) {
	case string:
		size = len(v)
	case []byte:
		size = len(v)
	case jsontext.Value:
		size = len(v)
	case []any:
		for _, element := range v {
			r.chargeValue(element)
		}
	case map[string]any:
		for name, member := range v {
			size += len(name)
			r.chargeValue(member)
		}
	}
	r.addCost(valueCost + size)
	return value
}
