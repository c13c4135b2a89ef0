package value

import (
	"strconv"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// Parse reads JSON that is known to be valid, without copying it.
func Parse(raw []byte) gjson.Result {
	return gjson.Parse(unsafe.String(unsafe.SliceData(raw), len(raw)))
}

// Object is valid JSON whose fields can be read by path.
type Object []byte

// Field returns a field by name, or by a dotted path into nested values. Each name matches exactly, or else in any
// letter case.
func (o Object) Field(path string) (value any, present bool) {
	r := Parse(o)
	if r.IsObject() && isSimplePath(path) { // a single search scans each byte once
		if exact := gjson.Get(r.Raw, path); exact.Exists() {
			return FromResult(exact, Any), true
		} else if !mayHaveMember(r.Raw, path[strings.LastIndexByte(path, '.')+1:]) {
			return nil, false
		}
	}
	for name := range strings.SplitSeq(path, ".") {
		if r, present = FindMember(r, name); !present {
			return nil, false
		}
	}
	return FromResult(r, Any), true
}

// isSimplePath reports whether path consists of identifiers and dots, so that gjson reads no part of it as a query.
func isSimplePath(path string) bool {
	first := true
	for _, c := range []byte(path) {
		letter := 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_'
		if !letter && (first || c != '.' && (c < '0' || c > '9')) {
			return false
		}
		first = c == '.'
	}
	return !first
}

// FindMember returns the member of the object r that name refers to; see [FindName]. If r is a list, name is an
// index.
func FindMember(r gjson.Result, name string) (gjson.Result, bool) {
	member, found := FindExactMember(r, name)
	if found || !r.IsObject() || !mayHaveMember(r.Raw, name) {
		return member, found
	}
	matcher := nameMatcher{name: name}
	for key, candidate := range r.ForEach {
		if matcher.matchCandidate(key.Str) {
			member = candidate
		}
	}
	return member, matcher.found
}

// FindExactMember is [FindMember] without the match in another letter case.
func FindExactMember(r gjson.Result, name string) (gjson.Result, bool) {
	switch {
	case r.IsArray():
		if index, err := strconv.Atoi(name); err != nil || index < 0 || strconv.Itoa(index) != name {
			return gjson.Result{}, false
		}
	case !r.IsObject():
		return gjson.Result{}, false
	case strings.Contains(name, ".") && !strings.Contains(r.Raw, name) && !strings.Contains(r.Raw, `\`):
		return gjson.Result{}, false // callers try a path as one name first, and this check is faster than the search
	}
	value := gjson.Get(r.Raw, gjson.Escape(name))
	return value, value.Exists()
}
