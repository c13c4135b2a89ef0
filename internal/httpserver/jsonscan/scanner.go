// Package jsonscan validates JSON and lists the members of an object in a single pass.
package jsonscan

import (
	"bytes"
	"encoding/binary"
	"encoding/json/jsontext"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// The errors that a Scanner's methods return instead of an offset.
const (
	Malformed = -1
	TooDeep   = -2
)

// Scanner accepts exactly the JSON that jsontext accepts: valid UTF-8, with no duplicate names in an object. In the
// same pass it limits the nesting depth and records an object's members, which would take two more passes with
// jsontext. It reports only whether the text is valid; use jsontext to get an error message.
//
// Each method takes the offset at which a value starts, and returns the offset just past it, [Malformed] or [TooDeep].
type Scanner struct {
	Members  []Member // during a scan, of all open objects; after ScanObject, of the outermost object
	unquoted []byte   // the last string that had an escape
}

// Member is one name and value of an object.
type Member struct {
	Name  []byte // unquoted
	Value jsontext.Value
}

// ScanValue validates the value at b[i], which may be nested depth levels deep.
func (s *Scanner) ScanValue(b []byte, i, depth int) int {
	if i >= len(b) {
		return Malformed
	}
	switch b[i] {
	case '"':
		end, _ := s.scanString(b, i)
		return end
	case '{':
		outer := len(s.Members)
		end := s.ScanObject(b, i, depth)
		s.Members = s.Members[:outer]
		return end
	case '[':
		return s.scanArray(b, i, depth)
	case 't':
		return skipLiteral(b, i, "true")
	case 'f':
		return skipLiteral(b, i, "false")
	case 'n':
		return skipLiteral(b, i, "null")
	}
	return skipNumber(b, i)
}

// ScanObject validates the object at b[i], which may be nested depth levels deep, and appends its members to s.Members.
func (s *Scanner) ScanObject(b []byte, i, depth int) int {
	if depth == 0 {
		return TooDeep
	}
	if i = SkipSpace(b, i+1); ByteAt(b, i) == '}' {
		return i + 1
	}
	first := len(s.Members)
	for ByteAt(b, i) == '"' {
		end, escaped := s.scanString(b, i)
		if end < 0 {
			return end
		}
		name := b[i+1 : end-1]
		if escaped {
			name = bytes.Clone(s.unquoted)
		}
		if i = SkipSpace(b, end); ByteAt(b, i) != ':' {
			return Malformed
		}
		i = SkipSpace(b, i+1)
		if end = s.ScanValue(b, i, depth-1); end < 0 {
			return end
		}
		s.Members = append(s.Members, Member{name, b[i:end]})
		if i = SkipSpace(b, end); ByteAt(b, i) != ',' {
			if ByteAt(b, i) != '}' || hasDuplicateName(s.Members[first:]) {
				return Malformed
			}
			return i + 1
		}
		i = SkipSpace(b, i+1)
	}
	return Malformed
}

// hasDuplicateName reports whether two members have the same name. It may reorder members.
func hasDuplicateName(members []Member) bool {
	if len(members) > 32 { // above this count, sorting is faster than comparing each pair
		slices.SortFunc(members, func(a, b Member) int { return bytes.Compare(a.Name, b.Name) })
		for i := 1; i < len(members); i++ {
			if bytes.Equal(members[i-1].Name, members[i].Name) {
				return true
			}
		}
		return false
	}
	for i := range members {
		name := members[i].Name
		for j := range i {
			if other := members[j].Name; len(name) == len(other) && ByteAt(name, 0) == ByteAt(other, 0) && bytes.Equal(name, other) {
				return true
			}
		}
	}
	return false
}

func (s *Scanner) scanArray(b []byte, i, depth int) int {
	if depth == 0 {
		return TooDeep
	}
	if i = SkipSpace(b, i+1); ByteAt(b, i) == ']' {
		return i + 1
	}
	for {
		if i = s.ScanValue(b, i, depth-1); i < 0 {
			return i
		}
		switch i = SkipSpace(b, i); ByteAt(b, i) {
		case ',':
			i = SkipSpace(b, i+1)
		case ']':
			return i + 1
		default:
			return Malformed
		}
	}
}

func (s *Scanner) scanString(b []byte, start int) (end int, escaped bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	var allBits uint64 // has a high bit set if any byte was not ASCII
	for i := start + 1; i < len(b); i++ {
		// Skip, eight bytes at a time, to the next quote, backslash or control character.
		for ; i+8 < len(b); i += 8 {
			w := binary.LittleEndian.Uint64(b[i:])
			allBits |= w
			if specialBytes := (((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones) | (w - ' '*ones)) &^ w & highs; specialBytes != 0 {
				i += bits.TrailingZeros64(specialBytes) / 8
				break
			}
		}
		switch c := b[i]; {
		case c == '"' && escaped:
			var err error
			if s.unquoted, err = jsontext.AppendUnquote(s.unquoted[:0], b[start:i+1]); err != nil {
				return Malformed, false
			}
			return i + 1, true
		case c == '"':
			if allBits&highs != 0 && !utf8.Valid(b[start:i]) {
				return Malformed, false
			}
			return i + 1, false
		case c == '\\':
			escaped = true
			i++
		case c < ' ':
			return Malformed, false
		default:
			allBits |= uint64(c)
		}
	}
	return Malformed, false
}

func skipNumber(b []byte, i int) int {
	if ByteAt(b, i) == '-' {
		i++
	}
	if ByteAt(b, i) == '0' {
		i++
	} else {
		i = skipDigits(b, i)
	}
	if ByteAt(b, i) == '.' {
		i = skipDigits(b, i+1)
	}
	if c := ByteAt(b, i); c == 'e' || c == 'E' {
		if c = ByteAt(b, i+1); c == '+' || c == '-' {
			i++
		}
		i = skipDigits(b, i+1)
	}
	return i
}

// skipDigits returns the offset after the digits at b[start], or Malformed if there are none.
func skipDigits(b []byte, start int) int {
	i := start
	for ByteAt(b, i)-'0' <= 9 {
		i++
	}
	if i == start {
		return Malformed
	}
	return i
}

func skipLiteral(b []byte, i int, word string) int {
	if !bytes.HasPrefix(b[i:], []byte(word)) {
		return Malformed
	}
	return i + len(word)
}

// SkipSpace returns the offset of the first byte from b[i] on that is not JSON white space.
func SkipSpace(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' && (b[i] == ' ' || b[i] == '\n' || b[i] == '\r' || b[i] == '\t') {
		i++
	}
	return i
}

// ByteAt returns b[i], or 0 if i is out of range. Valid JSON never contains a 0 byte.
func ByteAt(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return 0
}
