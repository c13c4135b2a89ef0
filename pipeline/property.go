package pipeline

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// Names is a property that holds one name or a list of them.
type Names []string

// UnmarshalJSONFrom reads either form.
func (n *Names) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	return (*List[string])(n).UnmarshalJSONFrom(d)
}

// List is a property that holds one T or a list of them.
type List[T any] []T

// UnmarshalJSONFrom reads either form.
func (l *List[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if kind := d.PeekKind(); kind == '[' || kind == 'n' {
		return json.UnmarshalDecode(d, (*[]T)(l))
	}
	*l = make(List[T], 1)
	return json.UnmarshalDecode(d, &(*l)[0])
}

// Pairs is a property that maps names to values, in the order in which they were written.
type Pairs[T any] []Pair[T]

// Pair is one name and its value.
type Pair[T any] struct {
	Name  string
	Value T
}

// UnmarshalJSONFrom reads an object.
func (p *Pairs[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if d.PeekKind() != '{' {
		return json.UnmarshalDecode(d, new(map[string]T)) // for null, or the usual error
	}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' {
		var pair Pair[T]
		if err = json.UnmarshalDecode(d, &pair.Name); err == nil {
			err = json.UnmarshalDecode(d, &pair.Value)
		}
		*p = append(*p, pair)
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}
