package httpserver

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/headgate/internal/httpserver/jsonscan"
	"example.com/headgate/routes"
)

// addRules adds a rule for each path in redaction.
func (r *redactor) addRules(redaction routes.Redaction) error {
	var errs []error
	if len(redaction.HMAC) > 0 && redaction.Key == "" {
		errs = append(errs, errors.New("redact: hmac needs a key"))
	}
	for i, path := range slices.Concat(redaction.Drop, redaction.HMAC) {
		next := redactionRule{path: string(appendNormalizedName(nil, strings.NewReplacer("[]", "", "[*]", "").Replace(strings.TrimSpace(path))))}
		if i >= len(redaction.Drop) {
			next.hmacKey = redaction.Key
		}
		if slices.Contains(strings.Split(next.path, "."), "") || strings.ContainsAny(next.path, "[]") || strings.HasPrefix(next.path, "$.") {
			errs = append(errs, fmt.Errorf("redact: %q is not a path such as user.email", path))
		}
		r.rules = append(r.rules, next)
	}
	return errors.Join(errs...)
}

type redactor struct{ rules []redactionRule }

// redactionRule is the unmatched remainder of a normalized path. The field is hashed with hmacKey, or dropped if that
// is empty.
type redactionRule struct{ path, hmacKey string }

// appendNormalizedName appends name to dst, case-folded and without "_" and "-".
func appendNormalizedName[Text string | []byte](dst []byte, name Text) []byte {
	for _, c := range string(name) {
		if c != '_' && c != '-' {
			dst = utf8.AppendRune(dst, unicode.ToLower(unicode.ToUpper(c)))
		}
	}
	return dst
}

// matchMember matches the first segment of each rule against a member's name. It returns the rule, if any, that targets
// the member itself (preferring drop over hash), and the remainders of the rules that target fields inside it.
func matchMember(rules []redactionRule, name []byte) (matched *redactionRule, inner []redactionRule) {
	name = appendNormalizedName(make([]byte, 0, 64), name)
	for i, r := range rules {
		rest, ok := strings.CutPrefix(r.path, "*")
		if !ok && len(name) <= len(r.path) {
			rest, ok = r.path[len(name):], r.path[:len(name)] == string(name)
		}
		switch {
		case !ok:
		case rest == "" && (matched == nil || r.hmacKey == ""):
			matched = &rules[i]
		case strings.HasPrefix(rest, "."):
			inner = append(inner, redactionRule{rest[1:], r.hmacKey})
		}
	}
	return matched, inner
}

// matchesAny reports whether any rule targets one of members, or a field inside one.
func (r *redactor) matchesAny(members []jsonscan.Member) bool {
	return slices.ContainsFunc(members, func(m jsonscan.Member) bool {
		matched, inner := matchMember(r.rules, m.Name)
		return matched != nil || inner != nil
	})
}

// apply returns a redacted copy of text, which lenientJSON must accept. A nil redactor returns text itself.
func (r *redactor) apply(text []byte) []byte {
	if r == nil {
		return text
	}
	c := redactingCopier{jsontext.NewDecoder(bytes.NewBuffer(text), lenientJSON...), make([]byte, 0, len(text))}
	_ = c.copyValue(r.rules) // the caller has already parsed text
	return c.out
}

type redactingCopier struct {
	*jsontext.Decoder
	out []byte
}

func (c *redactingCopier) copyValue(rules []redactionRule) error {
	kind := c.PeekKind()
	if len(rules) == 0 || kind != '{' && kind != '[' {
		value, err := c.ReadValue()
		c.out = append(c.out, value...)
		return err
	}
	_, err := c.ReadToken()
	c.out = append(c.out, byte(kind))
	end := byte(kind) + '}' - '{' // also maps '[' to ']'
	for start := len(c.out); err == nil && c.PeekKind() != jsontext.Kind(end); {
		before := len(c.out)
		if before > start {
			c.out = append(c.out, ',')
		}
		if kind == '[' {
			err = c.copyValue(rules)
		} else {
			err = c.copyMember(rules, before)
		}
	}
	if c.out = append(c.out, end); err == nil {
		_, err = c.ReadToken()
	}
	return err
}

// copyMember copies, hashes or drops the next member. To drop it, it truncates c.out to the length before.
func (c *redactingCopier) copyMember(rules []redactionRule, before int) error {
	quoted, err := c.ReadValue()
	if err != nil {
		return err
	}
	c.out = append(append(c.out, quoted...), ':')
	name, _ := jsontext.AppendUnquote(make([]byte, 0, 64), quoted) // invalid UTF-8 is replaced
	matched, inner := matchMember(rules, name)
	switch {
	case matched == nil:
		return c.copyValue(inner)
	case matched.hmacKey == "":
		c.out = c.out[:before]
		return c.SkipValue()
	case c.PeekKind() == 'n':
		return c.copyValue(nil)
	}
	value, err := c.ReadValue()
	if value.Kind() == '"' {
		value, _ = jsontext.AppendUnquote(nil, value)
	}
	mac := hmac.New(sha256.New, []byte(matched.hmacKey))
	mac.Write(value)
	c.out = append(hex.AppendEncode(append(c.out, '"'), mac.Sum(nil)), '"')
	return err
}

// getRedactedBody returns the concatenated redacted items of the body, up to the first that cannot be parsed.
func (x *exchange) getRedactedBody() (body []byte) {
	if text, _, err := x.unwrap(); err == nil {
		s := itemSplitter{text: text}
		for i := s.skipSeparators(0); i < len(text); i = s.skipSeparators(i) {
			d := jsontext.NewDecoder(bytes.NewBuffer(text[i:]), lenientJSON...)
			c := redactingCopier{d, body}
			if c.copyValue(x.route.redactor.rules) != nil {
				break
			}
			body, i = c.out, i+int(d.InputOffset())
		}
	}
	return body
}
