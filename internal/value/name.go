package value

import (
	"strings"
	"unicode/utf8"
)

// nameMatcher finds the field that a name refers to, among candidates that are given in any order. An exact match
// wins. Otherwise a name in another letter case matches, and of several such names the first in byte order.
type nameMatcher struct {
	name  string // the name to find
	match string // the best candidate so far
	found bool
}

// matchCandidate reports whether candidate is the best match so far.
func (m *nameMatcher) matchCandidate(candidate string) bool {
	isBetter := !m.found || m.match != m.name && (candidate == m.name || candidate < m.match)
	if !isBetter || !strings.EqualFold(candidate, m.name) {
		return false
	}
	m.match, m.found = candidate, true
	return true
}

// FindName returns the index of the element of names that name refers to, or -1. It matches exactly, or else in any
// letter case.
func FindName(names []string, name string) int {
	return FindNameFunc(names, name, func(candidate *string) string { return *candidate })
}

// FindNameFunc is [FindName] for elements whose names getName returns.
func FindNameFunc[E any](elements []E, name string, getName func(*E) string) int {
	index, matcher := -1, nameMatcher{name: name}
	for i := range elements {
		if candidate := getName(&elements[i]); candidate == name {
			return i
		} else if matcher.matchCandidate(candidate) {
			index = i
		}
	}
	return index
}

// FindInMap returns the member of object that name refers to, or nil.
func FindInMap(object map[string]any, name string) any {
	if member, ok := object[name]; ok {
		return member
	}
	matcher := nameMatcher{name: name}
	for candidate := range object {
		matcher.matchCandidate(candidate)
	}
	if !matcher.found {
		return nil
	}
	return object[matcher.match]
}

// mayHaveMember returns false only if no object in the JSON text raw has a member that name refers to. It is several
// times faster than parsing raw, which keeps reading an absent field cheap.
func mayHaveMember(raw, name string) bool {
	if name == "" || strings.Contains(raw, `\`) || strings.ContainsFunc(name, func(c rune) bool { return c >= utf8.RuneSelf }) {
		return true // the name may be escaped, or have another length in another letter case
	}
	for start, end := 1, 1+len(name); end < len(raw); start, end = start+1, end+1 {
		if raw[start]|0x20 == name[0]|0x20 && raw[start-1] == '"' && strings.EqualFold(raw[start:end], name) {
			return true
		}
	}
	return false
}
