package value

import "fmt"

// Record is an object as parallel lists of names and values, which keep their order.
type Record struct {
	Names  []string
	Values []any
}

func (r Record) appendObject(dst []byte) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, name := range r.Names {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = AppendJSON(dst, name); err == nil {
			dst, err = AppendJSON(append(dst, ':'), r.Values[i])
		}
		if err != nil {
			return dst, fmt.Errorf("field %q: %w", name, err)
		}
	}
	return append(dst, '}'), nil
}

// MarshalJSON writes the record as an object.
func (r Record) MarshalJSON() ([]byte, error) { return r.appendObject(nil) }
