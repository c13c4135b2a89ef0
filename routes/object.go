package routes

import (
	"encoding/json/jsontext"
	"fmt"
	"strings"

	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/httpserver/jsonscan"
)

// Object is one item of a body: a JSON object that is known to be valid.
type Object struct {
	// JSON is the object as it was sent.
	JSON jsontext.Value

	objectHandle
}

type objectHandle = handle.Handle[[]jsonscan.Member]

// Field returns the value of the member with this ASCII name, ignoring letter case, or nil if there is none. It returns
// an error if several members match.
func (o *Object) Field(name string) (jsontext.Value, error) {
	var found *jsonscan.Member
	members := handle.Get(&o.objectHandle)
	for i := range members {
		m := &members[i]
		if len(m.Name) != len(name) || jsonscan.ByteAt(m.Name, 0)|0x20 != name[0]|0x20 {
			continue
		}
		if string(m.Name) == name || strings.EqualFold(string(m.Name), name) {
			if found != nil {
				return nil, fmt.Errorf("is given twice, as %q and %q", found.Name, m.Name)
			}
			found = m
		}
	}
	if found == nil {
		return nil, nil
	}
	return found.Value, nil
}
