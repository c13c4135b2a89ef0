package schemagen

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	numberKeywords = map[string][]string{
		"min": {"minimum"}, "gte": {"minimum"}, "gt": {"exclusiveMinimum"},
		"max": {"maximum"}, "lte": {"maximum"}, "lt": {"exclusiveMaximum"},
	}
	sizeKeywords = map[string][]string{"min": {"min"}, "gte": {"min"}, "max": {"max"}, "lte": {"max"}, "len": {"min", "max"}}
	sizeUnits    = map[string]string{"string": "Length", "array": "Items", "object": "Properties"}
	textFormats  = map[string]string{"email": "email", "url": "uri", "uri": "uri", "uuid": "uuid", "ipv4": "ipv4", "ipv6": "ipv6"}
	oneOfValue   = regexp.MustCompile(`'[^']*'|\S+`)
)

// addConstraint adds to schema the keywords for one rule of a validate tag, if JSON Schema has any.
func addConstraint(schema Node, kind, rule string) {
	name, param, _ := strings.Cut(rule, "=")
	unit, sized := sizeUnits[kind]
	keywords := numberKeywords[name]
	if sized {
		keywords = sizeKeywords[name]
	}
	if limit, ok := ParseNumber(param); ok && kind != "" {
		for _, keyword := range keywords {
			schema[keyword+unit] = limit
		}
	}
	switch {
	case textFormats[name] != "":
		schema["format"] = textFormats[name]
	case name == "required" && kind == "string" && schema["minLength"] == nil:
		schema["minLength"] = 1
	case name == "oneof" && !strings.Contains(param, "|"):
		var values []any
		for _, word := range oneOfValue.FindAllString(param, -1) {
			if n, ok := ParseNumber(word); ok && kind != "string" {
				values = append(values, n)
			} else {
				values = append(values, strings.Trim(word, "'"))
			}
		}
		schema["enum"] = values
	}
}

// ParseNumber returns text as an int64 if it is an integer, or else as a float64, and reports whether it is a number.
func ParseNumber(text string) (any, bool) {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole, true
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil
}
